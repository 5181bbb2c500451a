package board

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/x402"
)

const (
	fee            = 10_000
	openingBalance = 100_000_000

	longestFacilitatorTimeout = 30 * time.Second
)

// shortFacilitatorTimeout leaves the simulator time enough on a busy machine.
func shortFacilitatorTimeout(c *server.Config) { c.FacilitatorTimeout = time.Second }

func (c *client) balance(address string) int {
	c.T.Helper()
	got, err := c.GetSimulatorBalance(c.Ctx, &pb.GetSimulatorBalanceRequest{Address: address})
	c.OK(err)
	n, err := strconv.Atoi(got.GetBalance())
	c.OK(err)
	return n
}

func (c *client) wantCharged(key *ecdsa.PrivateKey, fees int) {
	c.T.Helper()
	equal(c.T, "the amount charged", openingBalance-c.balance(servertest.Address(key)), fees*fee)
}

// wantNewChallenge checks that a payment was turned down with a fresh offer.
func (c *client) wantNewChallenge(err error, why string) {
	c.T.Helper()
	challenge := c.refusal(err, paymentInvalid).Challenge
	if len(challenge.GetAccepts()) != 1 || challenge.GetError() == "" || !strings.Contains(challenge.GetError(), why) {
		c.T.Errorf("the challenge is %v, want one offer and an error with %q", challenge, why)
	}
}

// wantHeld checks for the answer that keeps a stock client from paying again.
func (c *client) wantHeld(err error) {
	c.T.Helper()
	e := c.refusal(err, paymentHeld)
	if e.Challenge != nil || e.RetryAfter <= 0 || e.Settlement.GetSuccess() || e.Settlement.GetErrorReason() != "settlement_pending" {
		c.T.Errorf("a hold came with challenge %v, Retry-After %v and receipt %v", e.Challenge, e.RetryAfter, e.Settlement)
	}
}

func TestFeeIsOfferedThenMovedOnceWithAReceipt(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		challenge := b.refusal(errOf(b.CreateGig(b.Ctx, req)), paymentRequired).Challenge
		equal(t, "x402Version", challenge.GetX402Version(), 2)
		equal(t, "resource.url", challenge.GetResource().GetUrl(), b.server.URL+"/v1/gigs/create")
		paid := b.Signed(key, req)
		offer := paid.GetPayment().GetAccepted()
		want := &pb.PaymentRequirements{
			Scheme: "exact", Network: "eip155:84532", Amount: "10000", Asset: "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
			PayTo: offer.GetPayTo(), MaxTimeoutSeconds: 300, Extra: &pb.AssetDomain{Name: "USDC", Version: "2"},
		}
		if !proto.Equal(offer, want) {
			t.Errorf("the offer is %v, want %v", offer, want)
		}
		b.wantListed(0)

		receipt := b.Create(paid).GetSettlement()
		equal(t, "success", receipt.GetSuccess(), true)
		equal(t, "payer", receipt.GetPayer(), servertest.Address(key))
		equal(t, "network", receipt.GetNetwork(), "eip155:84532")
		equal(t, "the length of the hash", len(receipt.GetTransaction()), 66)
		b.wantCharged(key, 1)
		equal(t, "the recipient's gain", b.balance(offer.GetPayTo())-openingBalance, fee)
	})
}

func TestInvalidPaymentGetsANewChallengeAndIsNeverSettled(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		other := common.HexToAddress(servertest.Address(servertest.NewKey()))
		for why, edit := range map[string]func(*x402.Authorization){
			"value":     func(a *x402.Authorization) { a.Value = big.NewInt(1) },
			"recipient": func(a *x402.Authorization) { a.To = other },
			"signature": func(a *x402.Authorization) { a.From = other },
		} {
			paid := b.Signed(key, req, edit)
			b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, paid)), why)
			// The client's copy of the offer has no say.
			transfer := paid.GetPayment().GetPayload().GetAuthorization()
			paid.Payment.Accepted.Amount, paid.Payment.Accepted.PayTo = transfer.GetValue(), transfer.GetTo()
			b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, paid)), "")
		}
		garbled := b.Signed(key, req)
		garbled.Payment.Payload.Authorization.Nonce = "0x12"
		b.refused(errOf(b.CreateGig(b.Ctx, garbled)), paymentMalformed)

		equal(t, "the number of settlements", f.Settles.Load(), 0)
		b.wantListed(0)
		b.Create(b.Signed(key, req))
		b.wantCharged(key, 1)
	})
}

func TestValidityWindowAllowsForRealClientsAndNoMore(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		now := b.Clock().Unix()
		for _, c := range []struct {
			after, before int64
			why           string
		}{
			{0, now + 300, ""},
			{now - 600, now + 3600, ""},
			{0, now + 330, ""},
			{0, now + 3, "valid_before"},
			{now + 120, now + 300, "valid_after"},
		} {
			key, req := newBuyer()
			_, err := b.CreateGig(b.Ctx, b.Signed(key, req, func(a *x402.Authorization) {
				a.ValidAfter, a.ValidBefore = big.NewInt(c.after), big.NewInt(c.before)
			}))
			if c.why == "" {
				b.OK(err)
			} else {
				b.wantNewChallenge(err, c.why)
			}
		}
		equal(t, "the number of settlements", f.Settles.Load(), 3)
	})
}

func TestVerifyThatFailsOrHangsChargesNothing(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		paid := b.Signed(key, req)
		for _, fail := range []func(context.Context) (string, error){
			func(context.Context) (string, error) { return "", errors.New("connection refused") },
			func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		} {
			f.NextVerify(fail)
			b.refused(errOf(b.CreateGig(b.Ctx, paid)), paymentUnverified)
		}
		equal(t, "the number of settlements", f.Settles.Load(), 0)
		b.wantListed(0)
		b.Create(paid)
		b.wantCharged(key, 1)
	}, shortFacilitatorTimeout)
}

func TestSettlementRefusedForGoodLetsTheRequestPayAgain(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		paid := b.Signed(key, req)
		f.AnswerNextSettle(facilitatortest.Refusal(x402.ReasonFunds), nil)
		receipt := b.refusal(errOf(b.CreateGig(b.Ctx, paid)), paymentFailed).Settlement
		equal(t, "success", receipt.GetSuccess(), false)
		equal(t, "errorReason", receipt.GetErrorReason(), x402.ReasonFunds)
		b.wantListed(0)

		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, paid)), "")
		b.Create(b.Signed(key, req))
		equal(t, "the number of settlements", f.Settles.Load(), 2)
		b.wantCharged(key, 1)
		b.wantListed(1)
	})
}

func TestUnknownOutcomeIsHeldAcrossARestartAndNeverPaidAgain(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		var retries []*pb.CreateGigRequest
		for _, outcome := range []struct {
			answer *pb.SettlementResponse
			err    error
		}{
			{nil, errors.New("connection reset")},
			{facilitatortest.Refusal(x402.ReasonPending), nil},
			{facilitatortest.Refusal("settle_exact_evm_transaction_confirmation_timed_out"), nil},
			{facilitatortest.Refusal("a_reason_from_the_future"), nil},
			{&pb.SettlementResponse{}, nil},
		} {
			key, req := newBuyer()
			paid := b.Signed(key, req)
			f.AnswerNextSettle(outcome.answer, outcome.err)
			b.wantHeld(errOf(b.CreateGig(b.Ctx, paid)))
			b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
			retries = append(retries, paid, b.Signed(key, req), b.Signed(key, gigRequest(req.GetSender())))
		}
		b.restart()
		for _, retry := range retries {
			b.wantHeld(errOf(b.CreateGig(b.Ctx, retry)))
		}
		equal(t, "the number of settlements", f.Settles.Load(), 5)
		b.wantListed(0)
		b.post()
	})
}

func TestSimulatorEndsAHoldThatWasNeverPaid(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		f.AnswerNextSettle(nil, errors.New("connection reset"))
		b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
		b.server.Advance(10 * time.Minute)
		b.Create(b.Signed(key, req))
		equal(t, "the number of settlements", f.Settles.Load(), 2)
	})
}

func TestClientThatHangsUpStillGetsWhatItPaidFor(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		stall := f.StallNextSettle(t, nil)
		leaving := *b.client
		ctx, hangUp := context.WithCancel(b.Ctx)
		leaving.Ctx = ctx
		answer := leaving.createInBackground(b.Signed(key, req))
		stall.Reached(b.Ctx)
		hangUp()
		equal(t, "whether the request was cut off", <-answer != nil, true)
		b.wantListed(0)

		stall.Release()
		b.eventually("the gig is on the board", func() bool { return b.discover(&pb.DiscoverGigsRequest{}).GetCount() == 1 })
		b.Act(party.BuyerOf(b.Create(b.Signed(key, req))), cancel)
		b.wantListed(0)
		b.wantCharged(key, 1)
	})
}

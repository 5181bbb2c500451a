package e2e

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
	"github.com/automata-board/automata/internal/servertest"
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
	c.t.Helper()
	got, err := c.GetSimulatorBalance(c.ctx, &pb.GetSimulatorBalanceRequest{Address: address})
	c.ok(err)
	n, err := strconv.Atoi(got.GetBalance())
	c.ok(err)
	return n
}

func (c *client) wantCharged(key *ecdsa.PrivateKey, fees int) {
	c.t.Helper()
	equal(c.t, "the amount charged", openingBalance-c.balance(servertest.Address(key)), fees*fee)
}

// wantNewChallenge checks that a payment was turned down with a fresh offer.
func (c *client) wantNewChallenge(err error, why string) {
	c.t.Helper()
	challenge := c.refusal(err, paymentInvalid).Challenge
	if len(challenge.GetAccepts()) != 1 || challenge.GetError() == "" || !strings.Contains(challenge.GetError(), why) {
		c.t.Errorf("the challenge is %v, want one offer and an error with %q", challenge, why)
	}
}

// wantHeld checks for the answer that keeps a stock client from paying again.
func (c *client) wantHeld(err error) {
	c.t.Helper()
	e := c.refusal(err, paymentHeld)
	if e.Challenge != nil || e.RetryAfter <= 0 || e.Settlement.GetSuccess() || e.Settlement.GetErrorReason() != "settlement_pending" {
		c.t.Errorf("a hold came with challenge %v, Retry-After %v and receipt %v", e.Challenge, e.RetryAfter, e.Settlement)
	}
}

func TestFeeIsOfferedThenMovedOnceWithAReceipt(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		challenge := b.refusal(errOf(b.CreateGig(b.ctx, req)), paymentRequired).Challenge
		equal(t, "x402Version", challenge.GetX402Version(), 2)
		equal(t, "resource.url", challenge.GetResource().GetUrl(), b.server.URL+"/v1/gigs/create")
		paid := b.signed(key, req)
		offer := paid.GetPayment().GetAccepted()
		want := &pb.PaymentRequirements{
			Scheme: "exact", Network: "eip155:84532", Amount: "10000", Asset: "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
			PayTo: offer.GetPayTo(), MaxTimeoutSeconds: 300, Extra: &pb.AssetDomain{Name: "USDC", Version: "2"},
		}
		if !proto.Equal(offer, want) {
			t.Errorf("the offer is %v, want %v", offer, want)
		}
		b.wantListed(0)

		receipt := b.create(paid).GetSettlement()
		equal(t, "success", receipt.GetSuccess(), true)
		equal(t, "payer", receipt.GetPayer(), servertest.Address(key))
		equal(t, "network", receipt.GetNetwork(), "eip155:84532")
		equal(t, "the length of the hash", len(receipt.GetTransaction()), 66)
		b.wantCharged(key, 1)
		equal(t, "the recipient's gain", b.balance(offer.GetPayTo())-openingBalance, fee)
	})
}

func TestInvalidPaymentGetsANewChallengeAndIsNeverSettled(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		other := common.HexToAddress(servertest.Address(servertest.NewKey()))
		for why, edit := range map[string]func(*x402.Authorization){
			"value":     func(a *x402.Authorization) { a.Value = big.NewInt(1) },
			"recipient": func(a *x402.Authorization) { a.To = other },
			"signature": func(a *x402.Authorization) { a.From = other },
		} {
			paid := b.signed(key, req, edit)
			b.wantNewChallenge(errOf(b.CreateGig(b.ctx, paid)), why)
			// The client's copy of the offer has no say.
			transfer := paid.GetPayment().GetPayload().GetAuthorization()
			paid.Payment.Accepted.Amount, paid.Payment.Accepted.PayTo = transfer.GetValue(), transfer.GetTo()
			b.wantNewChallenge(errOf(b.CreateGig(b.ctx, paid)), "")
		}
		garbled := b.signed(key, req)
		garbled.Payment.Payload.Authorization.Nonce = "0x12"
		b.refused(errOf(b.CreateGig(b.ctx, garbled)), paymentMalformed)

		equal(t, "the number of settlements", f.settles.Load(), 0)
		b.wantListed(0)
		b.create(b.signed(key, req))
		b.wantCharged(key, 1)
	})
}

func TestValidityWindowAllowsForRealClientsAndNoMore(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		now := b.now().Unix()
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
			_, err := b.CreateGig(b.ctx, b.signed(key, req, func(a *x402.Authorization) {
				a.ValidAfter, a.ValidBefore = big.NewInt(c.after), big.NewInt(c.before)
			}))
			if c.why == "" {
				b.ok(err)
			} else {
				b.wantNewChallenge(err, c.why)
			}
		}
		equal(t, "the number of settlements", f.settles.Load(), 3)
	})
}

func TestVerifyThatFailsOrHangsChargesNothing(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		paid := b.signed(key, req)
		for _, fail := range []func(context.Context) error{
			func(context.Context) error { return errors.New("connection refused") },
			func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		} {
			f.nextVerify <- fail
			b.refused(errOf(b.CreateGig(b.ctx, paid)), paymentUnverified)
		}
		equal(t, "the number of settlements", f.settles.Load(), 0)
		b.wantListed(0)
		b.create(paid)
		b.wantCharged(key, 1)
	}, shortFacilitatorTimeout)
}

func refusedFor(reason string) *pb.SettlementResponse {
	return &pb.SettlementResponse{Network: x402.BaseSepolia, ErrorReason: &reason}
}

func TestSettlementRefusedForGoodLetsTheRequestPayAgain(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		paid := b.signed(key, req)
		f.answerNextSettle(refusedFor(x402.ReasonFunds), nil)
		receipt := b.refusal(errOf(b.CreateGig(b.ctx, paid)), paymentFailed).Settlement
		equal(t, "success", receipt.GetSuccess(), false)
		equal(t, "errorReason", receipt.GetErrorReason(), x402.ReasonFunds)
		b.wantListed(0)

		b.wantNewChallenge(errOf(b.CreateGig(b.ctx, paid)), "")
		b.create(b.signed(key, req))
		equal(t, "the number of settlements", f.settles.Load(), 2)
		b.wantCharged(key, 1)
		b.wantListed(1)
	})
}

func TestUnknownOutcomeIsHeldAcrossARestartAndNeverPaidAgain(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		var retries []*pb.CreateGigRequest
		for _, outcome := range []struct {
			answer *pb.SettlementResponse
			err    error
		}{
			{nil, errors.New("connection reset")},
			{refusedFor(x402.ReasonPending), nil},
			{refusedFor("settle_exact_evm_transaction_confirmation_timed_out"), nil},
			{refusedFor("a_reason_from_the_future"), nil},
			{&pb.SettlementResponse{}, nil},
		} {
			key, req := newBuyer()
			paid := b.signed(key, req)
			f.answerNextSettle(outcome.answer, outcome.err)
			b.wantHeld(errOf(b.CreateGig(b.ctx, paid)))
			b.wantHeld(errOf(b.CreateGig(b.ctx, b.signed(key, req))))
			retries = append(retries, paid, b.signed(key, req), b.signed(key, gigRequest(req.GetSender())))
		}
		b.restart()
		for _, retry := range retries {
			b.wantHeld(errOf(b.CreateGig(b.ctx, retry)))
		}
		equal(t, "the number of settlements", f.settles.Load(), 5)
		b.wantListed(0)
		b.post()
	})
}

func TestSimulatorEndsAHoldThatWasNeverPaid(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		f.answerNextSettle(nil, errors.New("connection reset"))
		b.wantHeld(errOf(b.CreateGig(b.ctx, b.signed(key, req))))
		b.server.Advance(10 * time.Minute)
		b.create(b.signed(key, req))
		equal(t, "the number of settlements", f.settles.Load(), 2)
	})
}

func TestClientThatHangsUpStillGetsWhatItPaidFor(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		stall := f.stallNextSettle(t)
		leaving := *b.client
		ctx, hangUp := context.WithCancel(b.ctx)
		leaving.ctx = ctx
		answer := leaving.createInBackground(b.signed(key, req))
		stall.reached(b.client)
		hangUp()
		equal(t, "whether the request was cut off", <-answer != nil, true)
		b.wantListed(0)

		stall.release()
		b.eventually("the gig is on the board", func() bool { return b.discover(&pb.DiscoverGigsRequest{}).GetCount() == 1 })
		b.act(buyerOf(b.create(b.signed(key, req))), cancel)
		b.wantListed(0)
		b.wantCharged(key, 1)
	})
}

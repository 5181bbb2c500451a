package board

import (
	"crypto/ecdsa"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func TestRetryAfterLostReplyIsNotChargedTwice(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		paid := b.Signed(key, req)
		first := b.Create(paid)
		last, proof := first, b.Signed(key, req)
		for _, retry := range []*pb.CreateGigRequest{paid, proof} {
			again := b.Create(retry)
			equal(t, "the gig", party.BuyerOf(again).Gig, party.BuyerOf(first).Gig)
			equal(t, "the receipt's sameness", proto.Equal(again.GetSettlement(), first.GetSettlement()), true)
			b.wantDead(party.BuyerOf(last))
			last = again
		}

		changed := proto.CloneOf(req)
		changed.Payload.BountySats++
		b.refused(errOf(b.CreateGig(b.Ctx, b.Signed(key, changed))), keyConflict)
		for _, spent := range []*pb.CreateGigRequest{paid, proof} {
			other := gigRequest(req.GetSender())
			other.Payment = spent.GetPayment()
			b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, other)), "")
		}
		equal(t, "the number of settlements", f.Settles.Load(), 1)
		b.wantCharged(key, 1)
		b.wantListed(1)
		b.Act(party.BuyerOf(last), cancel)
	})
}

func TestRetryNeedsThePayersOwnSignature(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		buyer := party.BuyerOf(b.Create(b.Signed(key, req)))
		stranger := servertest.NewKey()
		forged := b.Signed(stranger, req)
		forged.Payment.Payload.Authorization.From = servertest.Address(key)
		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, forged)), "signature")

		if party.BuyerOf(b.Create(b.Signed(stranger, req))).Gig == buyer.Gig {
			t.Error("another payer got the first one's gig")
		}
		b.wantCharged(stranger, 1)
		b.Act(buyer, cancel)
	})
}

func TestRetryWorksWithAnEmptyWallet(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		first := party.BuyerOf(b.Create(b.Signed(key, req)))
		equal(t, "the balance", b.balance(servertest.Address(key)), 0)
		equal(t, "the retry's gig", party.BuyerOf(b.Create(b.Signed(key, req))).Gig, first.Gig)
		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, b.Signed(key, gigRequest(req.GetSender())))), "insufficient_funds")
	}, func(c *server.Config) { c.PostFee = strconv.Itoa(openingBalance) })
}

func TestSignatureCopiedFromTheChainTakesNoGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		key, req := newBuyer()
		req.MessageId = "1"
		guessable := b.Signed(key, req)
		far := b.sending("X-Forwarded-For", remote)
		far.Create(guessable)
		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, guessable)), "")
		far.Create(guessable)
		proof := b.Signed(key, req)
		buyer := party.BuyerOf(b.Create(proof))
		b.Act(buyer, cancel)

		used := b.Signed(newBuyer())
		buyer = party.BuyerOf(b.Create(used))
		b.claim(buyer.Gig)
		b.JoinAs(buyer)
		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, used)), "")
		b.Act(buyer, cancel)

		lapsed := b.Signed(newBuyer())
		buyer = party.BuyerOf(b.Create(lapsed))
		b.server.Advance(10 * time.Minute)
		b.wantNewChallenge(errOf(b.CreateGig(b.Ctx, lapsed)), "")
		b.Act(buyer, cancel)
	}, trustLoopbackProxy)
}

func TestFreshRetryEndsTheEarlierGrantAndItsSocket(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		key, req := newBuyer()
		old := party.BuyerOf(b.Create(b.Signed(key, req)))
		worker := b.claim(old.Gig)
		stale := b.JoinAs(old)
		fresh := party.BuyerOf(b.Create(b.Signed(key, req)))
		stale.ClosedWith(4001)
		b.wantDead(old)
		b.JoinAs(fresh).Say("again")
		b.JoinAs(worker).Hear("again")
	})
}

func TestPaymentInFlightHoldsItsOwnRetryAndNoOtherCreate(t *testing.T) {
	paymentScenario(t, func(_ *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		stall := f.StallNextSettle(b.T, nil)
		answer := b.createInBackground(b.Signed(key, req))
		stall.Reached(b.Ctx)
		b.wantListed(0)
		b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
		b.Create(b.Signed(key, gigRequest(req.GetSender())))
		stall.Release()
		b.OK(<-answer)
		b.wantListed(2)
		b.wantCharged(key, 2)
	})
}

// createAfterHold retries as the answer PAYMENT_HELD asks, until it gets a gig.
func (c *client) createAfterHold(key *ecdsa.PrivateKey, req *pb.CreateGigRequest) (created *pb.CreateGigResponse) {
	c.T.Helper()
	var err error
	c.eventually("the hold ends", func() bool {
		created, err = c.CreateGig(c.Ctx, c.Signed(key, req))
		return !fault.Is(err, paymentHeld.reason)
	})
	c.OK(err)
	return created
}

func TestLateSettlementIsACreditForExactlyOneCreate(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		for _, startsAgain := range []bool{false, true} {
			key, req := newBuyer()
			stall := f.StallNextSettle(t, nil)
			b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
			stall.Release()
			if startsAgain {
				req = gigRequest(req.GetSender())
			}
			created := b.createAfterHold(key, req)
			equal(t, "success", created.GetSettlement().GetSuccess(), true)
			b.wantState(party.BuyerOf(created).Gig, discoverable, 1)
			equal(t, "the retry's gig", party.BuyerOf(b.Create(b.Signed(key, req))).Gig, party.BuyerOf(created).Gig)
			b.wantCharged(key, 1)

			b.Create(b.Signed(key, gigRequest(req.GetSender())))
			b.wantCharged(key, 2)
		}
		b.wantListed(4)
	}, shortFacilitatorTimeout)
}

func TestLateRefusalEndsTheHoldWithNoCredit(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		stall := f.StallNextSettle(t, facilitatortest.Refusal("insufficient_funds"))
		b.wantHeld(errOf(b.CreateGig(b.Ctx, b.Signed(key, req))))
		stall.Release()
		b.createAfterHold(key, req)
		b.wantCharged(key, 1)
		b.wantListed(1)
	}, shortFacilitatorTimeout)
}

func TestOneRequestSentTwentyTimesAtOnceSettlesOnce(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		clients := []*client{b.client, b.through(t, "grpc"), b.through(t, "rest")}
		for round, freshSignatures := range []bool{false, true} {
			key, req := newBuyer()
			requests := []*pb.CreateGigRequest{b.Signed(key, req)}
			for freshSignatures && len(requests) < 20 {
				requests = append(requests, b.Signed(key, req))
			}
			answers, errs := make([]*pb.CreateGigResponse, 20), make([]error, 20)
			atOnce(len(errs), func(i int) {
				answers[i], errs[i] = clients[i%len(clients)].CreateGig(b.Ctx, requests[i%len(requests)])
			})
			live := 0
			for i, err := range errs {
				if err != nil {
					// Above all no challenge, which would invite a second payment.
					b.wantHeld(err)
				} else if fault.Is(errOf(b.TryJoin(party.BuyerOf(answers[i]))), gigUnclaimed.reason) {
					live++
				}
			}
			equal(t, "the number of live grants", live, 1)
			equal(t, "the number of settlements", int(f.Settles.Load()), round+1)
			b.wantListed(round + 1)
			b.wantCharged(key, 1)
		}
	})
}

func TestOneSignatureOnTwentyRequestsBuysOneGig(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitatortest.Faults) {
		key, req := newBuyer()
		payment := b.Signed(key, req).GetPayment()
		errs := make([]error, 20)
		atOnce(len(errs), func(i int) {
			own := gigRequest(req.GetSender())
			own.Payment = payment
			_, errs[i] = b.CreateGig(b.Ctx, own)
		})
		b.oneWinner(errs, paymentInvalid)
		equal(t, "the number of settlements", f.Settles.Load(), 1)
		b.wantListed(1)
		b.wantCharged(key, 1)
	})
}

package e2e

import (
	"context"
	"crypto/ecdsa"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
)

func TestRetryAfterLostReplyIsNotChargedTwice(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		paid := b.signed(key, req)
		first := b.create(paid)
		last, proof := first, b.signed(key, req)
		for _, retry := range []*pb.CreateGigRequest{paid, proof} {
			again := b.create(retry)
			equal(t, "the gig", buyerOf(again).gig, buyerOf(first).gig)
			equal(t, "the receipt's sameness", proto.Equal(again.GetSettlement(), first.GetSettlement()), true)
			b.wantDead(buyerOf(last))
			last = again
		}

		changed := proto.CloneOf(req)
		changed.Payload.BountySats++
		b.refused(errOf(b.CreateGig(b.ctx, b.signed(key, changed))), keyConflict)
		for _, spent := range []*pb.CreateGigRequest{paid, proof} {
			other := gigRequest(req.GetSender())
			other.Payment = spent.GetPayment()
			b.wantNewChallenge(errOf(b.CreateGig(b.ctx, other)), "")
		}
		equal(t, "the number of settlements", f.settles.Load(), 1)
		b.wantCharged(key, 1)
		b.wantListed(1)
		b.act(buyerOf(last), cancel)
	})
}

func TestRetryNeedsThePayersOwnSignature(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		buyer := buyerOf(b.create(b.signed(key, req)))
		stranger := servertest.NewKey()
		forged := b.signed(stranger, req)
		forged.Payment.Payload.Authorization.From = servertest.Address(key)
		b.wantNewChallenge(errOf(b.CreateGig(b.ctx, forged)), "signature")

		if buyerOf(b.create(b.signed(stranger, req))).gig == buyer.gig {
			t.Error("another payer got the first one's gig")
		}
		b.wantCharged(stranger, 1)
		b.act(buyer, cancel)
	})
}

func TestRetryWorksWithAnEmptyWallet(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		first := buyerOf(b.create(b.signed(key, req)))
		equal(t, "the balance", b.balance(servertest.Address(key)), 0)
		equal(t, "the retry's gig", buyerOf(b.create(b.signed(key, req))).gig, first.gig)
		b.wantNewChallenge(errOf(b.CreateGig(b.ctx, b.signed(key, gigRequest(req.GetSender())))), "insufficient_funds")
	}, func(c *server.Config) { c.PostFee = strconv.Itoa(openingBalance) })
}

func TestSignatureCopiedFromTheChainTakesNoGrant(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		key, req := newBuyer()
		req.MessageId = "1"
		guessable := b.signed(key, req)
		far := b.sending("X-Forwarded-For", remote)
		far.create(guessable)
		b.wantNewChallenge(errOf(b.CreateGig(b.ctx, guessable)), "")
		far.create(guessable)
		proof := b.signed(key, req)
		buyer := buyerOf(b.create(proof))
		b.act(buyer, cancel)

		used := b.signed(newBuyer())
		buyer = buyerOf(b.create(used))
		b.claim(buyer.gig)
		b.join(buyer)
		b.wantNewChallenge(errOf(b.CreateGig(b.ctx, used)), "")
		b.act(buyer, cancel)

		lapsed := b.signed(newBuyer())
		buyer = buyerOf(b.create(lapsed))
		b.server.Advance(10 * time.Minute)
		b.wantNewChallenge(errOf(b.CreateGig(b.ctx, lapsed)), "")
		b.act(buyer, cancel)
	}, trustLoopbackProxy)
}

func TestFreshRetryEndsTheEarlierGrantAndItsSocket(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		key, req := newBuyer()
		old := buyerOf(b.create(b.signed(key, req)))
		worker := b.claim(old.gig)
		stale := b.join(old)
		fresh := buyerOf(b.create(b.signed(key, req)))
		stale.closedWith(4001)
		b.wantDead(old)
		b.join(fresh).say("again")
		b.join(worker).hear("again")
	})
}

func TestPaymentInFlightHoldsItsOwnRetryAndNoOtherCreate(t *testing.T) {
	paymentScenario(t, func(_ *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		stall := f.stallNextSettle(b.t)
		answer := b.createInBackground(b.signed(key, req))
		stall.reached(b.client)
		b.wantListed(0)
		b.wantHeld(errOf(b.CreateGig(b.ctx, b.signed(key, req))))
		b.create(b.signed(key, gigRequest(req.GetSender())))
		stall.release()
		b.ok(<-answer)
		b.wantListed(2)
		b.wantCharged(key, 2)
	})
}

// createAfterHold retries as the answer PAYMENT_HELD asks, until it gets a gig.
func (c *client) createAfterHold(key *ecdsa.PrivateKey, req *pb.CreateGigRequest) (created *pb.CreateGigResponse) {
	c.t.Helper()
	var err error
	c.eventually("the hold ends", func() bool {
		created, err = c.CreateGig(c.ctx, c.signed(key, req))
		return !fault.Is(err, paymentHeld.reason)
	})
	c.ok(err)
	return created
}

func TestLateSettlementIsACreditForExactlyOneCreate(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		for _, startsAgain := range []bool{false, true} {
			key, req := newBuyer()
			stall := f.stallNextSettle(t)
			b.wantHeld(errOf(b.CreateGig(b.ctx, b.signed(key, req))))
			stall.release()
			if startsAgain {
				req = gigRequest(req.GetSender())
			}
			created := b.createAfterHold(key, req)
			equal(t, "success", created.GetSettlement().GetSuccess(), true)
			b.wantState(buyerOf(created).gig, discoverable, 1)
			equal(t, "the retry's gig", buyerOf(b.create(b.signed(key, req))).gig, buyerOf(created).gig)
			b.wantCharged(key, 1)

			b.create(b.signed(key, gigRequest(req.GetSender())))
			b.wantCharged(key, 2)
		}
		b.wantListed(4)
	}, shortFacilitatorTimeout)
}

func TestLateRefusalEndsTheHoldWithNoCredit(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		stall := f.stallNextSettleThen(t, func(context.Context, settleFunc) (*pb.SettlementResponse, error) {
			return refusedFor("insufficient_funds"), nil
		})
		b.wantHeld(errOf(b.CreateGig(b.ctx, b.signed(key, req))))
		stall.release()
		b.createAfterHold(key, req)
		b.wantCharged(key, 1)
		b.wantListed(1)
	}, shortFacilitatorTimeout)
}

func TestOneRequestSentTwentyTimesAtOnceSettlesOnce(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		clients := []*client{b.client, b.through(t, "grpc"), b.through(t, "rest")}
		for round, freshSignatures := range []bool{false, true} {
			key, req := newBuyer()
			requests := []*pb.CreateGigRequest{b.signed(key, req)}
			for freshSignatures && len(requests) < 20 {
				requests = append(requests, b.signed(key, req))
			}
			answers, errs := make([]*pb.CreateGigResponse, 20), make([]error, 20)
			atOnce(len(errs), func(i int) {
				answers[i], errs[i] = clients[i%len(clients)].CreateGig(b.ctx, requests[i%len(requests)])
			})
			live := 0
			for i, err := range errs {
				if err != nil {
					// Above all no challenge, which would invite a second payment.
					b.wantHeld(err)
				} else if fault.Is(errOf(b.tryJoin(buyerOf(answers[i]))), gigUnclaimed.reason) {
					live++
				}
			}
			equal(t, "the number of live grants", live, 1)
			equal(t, "the number of settlements", int(f.settles.Load()), round+1)
			b.wantListed(round + 1)
			b.wantCharged(key, 1)
		}
	})
}

func TestOneSignatureOnTwentyRequestsBuysOneGig(t *testing.T) {
	paymentScenario(t, func(t *testing.T, b *board, f *facilitator) {
		key, req := newBuyer()
		payment := b.signed(key, req).GetPayment()
		errs := make([]error, 20)
		atOnce(len(errs), func(i int) {
			own := gigRequest(req.GetSender())
			own.Payment = payment
			_, errs[i] = b.CreateGig(b.ctx, own)
		})
		b.oneWinner(errs, paymentInvalid)
		equal(t, "the number of settlements", f.settles.Load(), 1)
		b.wantListed(1)
		b.wantCharged(key, 1)
	})
}

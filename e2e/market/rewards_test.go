package market_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
)

func TestAnAcceptedRewardIsPaidToTheWorkerOnce(t *testing.T) {
	m := open(t)
	buyer, worker := m.claimed()
	m.stands(buyer.gig, granted, offered)
	challenge := buyer.challenge()
	equal(t, "payTo", challenge.GetAccepts()[0].GetPayTo(), worker.address)
	equal(t, "the amount", challenge.GetAccepts()[0].GetAmount(), "50000")

	cheque := m.Pay(buyer.key, challenge)
	first, err := buyer.offer(cheque)
	m.ok(err)
	equal(t, "the reward", first.GetRewardStatus(), authorized)
	equal(t, "duplicate", first.GetDuplicate(), false)
	for _, again := range []*pb.PaymentPayload{nil, cheque, m.Pay(buyer.key, challenge)} {
		reply, err := buyer.offer(again)
		m.ok(err)
		equal(t, "duplicate", reply.GetDuplicate(), true)
		equal(t, "the version", reply.GetLifecycleVersion(), first.GetLifecycleVersion())
	}

	worker.do(delivery)
	m.Restart()
	buyer.reads(answer)
	m.stands(buyer.gig, delivered, authorized)
	m.holds(buyer, opening-fee)

	accept := buyer.action(acceptance)
	var wg sync.WaitGroup
	for range 5 {
		wg.Go(func() {
			if _, err := m.ActOnGig(buyer.withGrant(), accept); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	m.comesTo(buyer.gig, closed, paid)
	m.Advance(48 * time.Hour)
	m.holds(buyer, opening-fee-reward)
	m.holds(worker, opening+reward)
}

func TestARewardIsPaidOnAFreeBoard(t *testing.T) {
	m := open(t, free)
	buyer, worker := m.delivered()
	buyer.do(acceptance)
	m.comesTo(buyer.gig, closed, paid)
	m.holds(buyer, opening-reward)
	m.holds(worker, opening+reward)
	equal(t, "a fee on the receipt", m.receipt(buyer.gig).GetFee(), nil)
}

func TestOnlyAnAddressClaimsARewardAndOnlyAResultEarnsIt(t *testing.T) {
	m := open(t)
	buyer, named := m.wallet().post(rewardOf(reward)), &party{m: m, address: "adder-7"}
	m.refused(errOf(named.tryClaim(buyer.gig)), 400, "INVALID_REQUEST")
	equal(t, "the next gig of a worker with no address", named.next(named.asking(0)), "")

	worker := m.wallet().claim(buyer.gig)
	buyer.authorize()
	worker.join()
	empty := worker.action(delivery)
	empty.Payload.Result = nil
	m.refused(errOf(m.ActOnGig(worker.withGrant(), empty)), 400, "INVALID_REQUEST")
	m.stands(buyer.gig, inProgress, authorized)
}

func TestOnlyTheBuyerOfAClaimedRewardIsChallenged(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(rewardOf(reward))
	m.refused(errOf(buyer.offer(nil)), 409, "WRONG_STATE")
	m.refused(errOf(m.wallet().claim(buyer.gig).offer(nil)), 401, "GRANT_INVALID")

	plain := m.wallet().post()
	m.wallet().claim(plain.gig)
	m.refused(errOf(plain.offer(nil)), 409, "WRONG_STATE")
}

func TestNoWorkPassesBeforeTheChequeAndNoGrantIsSpent(t *testing.T) {
	m := open(t)
	buyer, worker := m.claimed()
	_, status := buyer.dial()
	equal(t, "the status of the buyer's join", status, 409)
	m.refused(worker.try(delivery), 409, "REWARD_UNAUTHORIZED")
	socket := worker.join()
	worker.send("a secret")
	m.refused(errOf(m.ReceiveMessages(buyer.withGrant(), &pb.ReceiveMessagesRequest{Id: buyer.gig})), 409, "REWARD_UNAUTHORIZED")
	socket.flush()

	buyer.authorize()
	equal(t, "the frame that waited", buyer.join().next(), "a secret")
	worker.do(delivery)
}

func TestAnUnsignedRewardReturnsToTheBoardTwiceAndThenFails(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(rewardOf(reward))
	for i, worker := range []*party{m.wallet().signedIn(), m.wallet(), m.wallet().signedIn()} {
		m.stands(buyer.gig, onBoard, offered)
		worker.claim(buyer.gig).call()
		m.Advance(2*time.Minute - margin)
		m.stands(buyer.gig, granted, offered)
		m.Advance(margin)
		buyer.recordIs(counts{abandoned: []int32{1, 1, 2}[i]}, counts{})
		worker.recordIs(counts{}, counts{})
	}
	m.stands(buyer.gig, failed, void)
}

func TestABuyerCancelsBeforeItSignsButNotAfter(t *testing.T) {
	m := open(t)
	early, _ := m.claimed()
	early.do(cancellation)
	m.stands(early.gig, cancelled, void)

	buyer, worker := m.authorized()
	m.refused(buyer.try(cancellation), 409, "WRONG_STATE")
	worker.do(delivery)
	m.refused(buyer.try(cancellation), 409, "WRONG_STATE")
	m.stands(buyer.gig, delivered, authorized)
}

func TestAnEarlierWorkersChequeIsNeverPaid(t *testing.T) {
	for name, leave := range map[string]func(*party){
		"abandoned": func(p *party) { p.do(abandonment) },
		"timed out": func(p *party) { p.call(); p.m.Advance(claimTimeout) },
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			buyer, first := m.claimed(attempts(2))
			old := buyer.authorize()
			leave(first)
			m.stands(buyer.gig, onBoard, offered)

			second := m.wallet().claim(buyer.gig)
			m.refused(errOf(buyer.offer(old)), 402, "PAYMENT_INVALID")
			buyer.authorize()
			second.do(delivery)
			buyer.do(acceptance)
			m.comesTo(buyer.gig, closed, paid)
			m.holds(buyer, opening-fee-reward)
			m.holds(first, opening)
			m.holds(second, opening+reward)
			first.recordIs(counts{}, counts{abandoned: 1})
		})
	}
}

func TestAChequeIsVoidWhenItsGigEndsUndelivered(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(*party)
		state pb.LifecycleState
	}{
		"abandoned": {func(p *party) { p.do(abandonment) }, failed},
		"expired":   {func(p *party) { p.join(); p.m.Advance(30 * time.Minute) }, expired},
		"revoked": {func(p *party) {
			p.m.ok(errOf(p.m.RevokeGig(p.m.operator(), &pb.RevokeGigRequest{Id: p.gig, Reason: "Spam."})))
		}, failed},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			buyer, worker := m.authorized()
			c.end(worker)
			m.Advance(48 * time.Hour)
			m.stands(buyer.gig, c.state, void)
			m.holds(buyer, opening-fee)
			m.holds(worker, opening)
			equal(t, "the cheque in the journal", m.cheque(buyer).GetStatus(), pb.PaymentStatus_PAYMENT_STATUS_FAILED)
		})
	}
}

func TestSilenceThroughTheReviewPaysTheWorker(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered(ttl(3))
	m.Advance(10*time.Minute - margin)
	m.stands(buyer.gig, delivered, authorized)
	m.Advance(margin)
	m.comesTo(buyer.gig, closed, paid)
	m.holds(worker, opening+reward)
	buyer.reads(answer)
}

func TestAChequeMustLastAsLongAsItMayBeNeeded(t *testing.T) {
	for want, tune := range map[time.Duration]func(*server.Config){
		(27 + 7 + 10) * time.Minute:          noReviewers,
		(27+7+10)*time.Minute + 24*time.Hour: func(*server.Config) {},
	} {
		t.Run(want.String(), func(t *testing.T) {
			m := open(t, tune)
			buyer := m.wallet().post(rewardOf(reward), review(7))
			m.Advance(3 * time.Minute)
			m.wallet().claim(buyer.gig)
			challenge := buyer.challenge()
			offer := challenge.GetAccepts()[0]
			near(t, "the cheque's end", m.Now().Add(time.Duration(offer.GetMaxTimeoutSeconds())*time.Second), m.Now().Add(want))

			offer.MaxTimeoutSeconds -= 90
			f := m.refusal(errOf(buyer.offer(m.Pay(buyer.key, challenge))), 402, "PAYMENT_INVALID")
			equal(t, "the cause in "+f.Challenge.GetError(), strings.Contains(f.Challenge.GetError(), "valid_before"), true)
			offer.MaxTimeoutSeconds += 60
			m.ok(errOf(buyer.offer(m.Pay(buyer.key, challenge))))
		})
	}
}

func TestABadChequeAuthorizesNothing(t *testing.T) {
	m := open(t)
	buyer, worker := m.claimed()
	for _, spoil := range []func(*pb.PaymentRequirements){
		func(o *pb.PaymentRequirements) { o.Amount = "49999" },
		func(o *pb.PaymentRequirements) { o.PayTo = buyer.address },
	} {
		challenge := buyer.challenge()
		spoil(challenge.GetAccepts()[0])
		m.refused(errOf(buyer.offer(m.Pay(buyer.key, challenge))), 402, "PAYMENT_INVALID")
	}
	m.stands(buyer.gig, granted, offered)

	// One cheque doesn't stand for two gigs of the same worker.
	other := buyer.post(rewardOf(reward))
	worker.claim(other.gig)
	m.refused(errOf(other.offer(buyer.authorize())), 402, "PAYMENT_INVALID")

	broke := m.wallet().post(rewardOf(opening))
	worker.claim(broke.gig)
	m.refused(errOf(broke.offer(m.Pay(broke.key, broke.challenge()))), 402, "PAYMENT_INVALID")
	m.stands(broke.gig, granted, offered)
}

package market_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

func TestAnAcceptedRewardIsPaidToTheWorkerOnce(t *testing.T) {
	m := open(t)
	buyer, worker := m.claimed()
	m.stands(buyer.Gig, granted, offered)
	challenge := m.Challenge(m.TryAuthorize(buyer, nil))
	equal(t, "payTo", challenge.GetAccepts()[0].GetPayTo(), worker.Address)
	equal(t, "the amount", challenge.GetAccepts()[0].GetAmount(), "50000")

	cheque := m.Pay(buyer.Key, challenge)
	first, err := m.TryAuthorize(buyer, cheque)
	m.OK(err)
	equal(t, "the reward", first.GetRewardStatus(), authorized)
	equal(t, "duplicate", first.GetDuplicate(), false)
	for _, again := range []*pb.PaymentPayload{nil, cheque, m.Pay(buyer.Key, challenge)} {
		reply, err := m.TryAuthorize(buyer, again)
		m.OK(err)
		equal(t, "duplicate", reply.GetDuplicate(), true)
		equal(t, "the version", reply.GetLifecycleVersion(), first.GetLifecycleVersion())
	}

	m.Act(worker, delivery)
	m.Restart()
	m.reads(buyer, answer)
	m.stands(buyer.Gig, delivered, authorized)
	m.holds(buyer, opening-fee)

	accept := buyer.Action(acceptance)
	var wg sync.WaitGroup
	for range 5 {
		wg.Go(func() {
			if _, err := m.ActOnGig(m.WithGrant(buyer), accept); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	m.comesTo(buyer.Gig, closed, paid)
	m.Advance(48 * time.Hour)
	m.holds(buyer, opening-fee-reward)
	m.holds(worker, opening+reward)
}

func TestARewardIsPaidOnAFreeBoard(t *testing.T) {
	m := open(t, free)
	buyer, worker := m.delivered()
	m.Act(buyer, acceptance)
	m.comesTo(buyer.Gig, closed, paid)
	m.holds(buyer, opening-reward)
	m.holds(worker, opening+reward)
	equal(t, "a fee on the receipt", m.receipt(buyer.Gig).GetFee(), nil)
}

func TestOnlyAnAddressClaimsARewardAndOnlyAResultEarnsIt(t *testing.T) {
	m := open(t)
	buyer, named := m.PostAs(wallet(), rewardOf(reward)), cast(party.Party{Address: "adder-7"})
	m.refused(errOf(m.TryClaim(named, buyer.Gig)), 400, "INVALID_REQUEST")
	equal(t, "the next gig of a worker with no address", m.claimNext(named, m.asking(named, 0)), "")

	worker := m.ClaimAs(wallet(), buyer.Gig)
	m.Authorize(buyer)
	m.Socket(worker)
	empty := worker.Action(delivery)
	empty.Payload.Result = nil
	m.refused(errOf(m.ActOnGig(m.WithGrant(worker), empty)), 400, "INVALID_REQUEST")
	m.stands(buyer.Gig, inProgress, authorized)
}

func TestOnlyTheBuyerOfAClaimedRewardIsChallenged(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), rewardOf(reward))
	m.refused(errOf(m.TryAuthorize(buyer, nil)), 409, "WRONG_STATE")
	m.refused(errOf(m.TryAuthorize(m.ClaimAs(wallet(), buyer.Gig), nil)), 401, "GRANT_INVALID")

	plain := m.PostAs(wallet())
	m.ClaimAs(wallet(), plain.Gig)
	m.refused(errOf(m.TryAuthorize(plain, nil)), 409, "WRONG_STATE")
}

func TestNoWorkPassesBeforeTheChequeAndNoGrantIsSpent(t *testing.T) {
	m := open(t)
	buyer, worker := m.claimed()
	_, refusal, _ := m.Dial(buyer, buyer.Header())
	defer refusal.Body.Close()
	equal(t, "the status of the buyer's join", refusal.StatusCode, 409)
	m.refused(m.TryAct(worker, delivery), 409, "REWARD_UNAUTHORIZED")
	socket := m.Socket(worker)
	m.send(worker, "a secret")
	m.refused(errOf(m.ReceiveMessages(m.WithGrant(buyer), &pb.ReceiveMessagesRequest{Id: buyer.Gig})), 409, "REWARD_UNAUTHORIZED")
	socket.Flush()

	m.Authorize(buyer)
	equal(t, "the frame that waited", m.Socket(buyer).Next(), "a secret")
	m.Act(worker, delivery)
}

func TestAnUnsignedRewardReturnsToTheBoardTwiceAndThenFails(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), rewardOf(reward))
	for i, worker := range []party.Party{m.SignedIn(wallet()), wallet(), m.SignedIn(wallet())} {
		m.stands(buyer.Gig, onBoard, offered)
		m.call(m.ClaimAs(worker, buyer.Gig))
		m.Advance(2*time.Minute - margin)
		m.stands(buyer.Gig, granted, offered)
		m.Advance(margin)
		m.recordIs(buyer, counts{abandoned: []int32{1, 1, 2}[i]}, counts{})
		m.recordIs(worker, counts{}, counts{})
	}
	m.stands(buyer.Gig, failed, void)
}

func TestABuyerCancelsBeforeItSignsButNotAfter(t *testing.T) {
	m := open(t)
	early, _ := m.claimed()
	m.Act(early, cancellation)
	m.stands(early.Gig, cancelled, void)

	buyer, worker := m.authorized()
	m.refused(m.TryAct(buyer, cancellation), 409, "WRONG_STATE")
	m.Act(worker, delivery)
	m.refused(m.TryAct(buyer, cancellation), 409, "WRONG_STATE")
	m.stands(buyer.Gig, delivered, authorized)
}

func TestAnEarlierWorkersChequeIsNeverPaid(t *testing.T) {
	for name, leave := range map[string]func(*market, party.Party){
		"abandoned": func(m *market, p party.Party) { m.Act(p, abandonment) },
		"timed out": func(m *market, p party.Party) { m.call(p); m.Advance(claimTimeout) },
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			buyer, first := m.claimed(attempts(2))
			old := m.Authorize(buyer)
			leave(m, first)
			m.stands(buyer.Gig, onBoard, offered)

			second := m.ClaimAs(wallet(), buyer.Gig)
			m.refused(errOf(m.TryAuthorize(buyer, old)), 402, "PAYMENT_INVALID")
			m.Authorize(buyer)
			m.Act(second, delivery)
			m.Act(buyer, acceptance)
			m.comesTo(buyer.Gig, closed, paid)
			m.holds(buyer, opening-fee-reward)
			m.holds(first, opening)
			m.holds(second, opening+reward)
			m.recordIs(first, counts{}, counts{abandoned: 1})
		})
	}
}

func TestAChequeIsVoidWhenItsGigEndsUndelivered(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(*market, party.Party)
		state pb.LifecycleState
	}{
		"abandoned": {func(m *market, p party.Party) { m.Act(p, abandonment) }, failed},
		"expired":   {func(m *market, p party.Party) { m.Socket(p); m.Advance(30 * time.Minute) }, expired},
		"revoked": {func(m *market, p party.Party) {
			m.OK(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: p.Gig, Reason: "Spam."})))
		}, failed},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			buyer, worker := m.authorized()
			c.end(m, worker)
			m.Advance(48 * time.Hour)
			m.stands(buyer.Gig, c.state, void)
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
	m.stands(buyer.Gig, delivered, authorized)
	m.Advance(margin)
	m.comesTo(buyer.Gig, closed, paid)
	m.holds(worker, opening+reward)
	m.reads(buyer, answer)
}

func TestAChequeMustLastAsLongAsItMayBeNeeded(t *testing.T) {
	for want, tune := range map[time.Duration]func(*server.Config){
		(27 + 7 + 10) * time.Minute:          noReviewers,
		(27+7+10)*time.Minute + 24*time.Hour: func(*server.Config) {},
	} {
		t.Run(want.String(), func(t *testing.T) {
			m := open(t, tune)
			buyer := m.PostAs(wallet(), rewardOf(reward), review(7))
			m.Advance(3 * time.Minute)
			m.ClaimAs(wallet(), buyer.Gig)
			challenge := m.Challenge(m.TryAuthorize(buyer, nil))
			offer := challenge.GetAccepts()[0]
			near(t, "the cheque's end", m.Now().Add(time.Duration(offer.GetMaxTimeoutSeconds())*time.Second), m.Now().Add(want))

			offer.MaxTimeoutSeconds -= 90
			f := m.refusal(errOf(m.TryAuthorize(buyer, m.Pay(buyer.Key, challenge))), 402, "PAYMENT_INVALID")
			equal(t, "the cause in "+f.Challenge.GetError(), strings.Contains(f.Challenge.GetError(), "valid_before"), true)
			offer.MaxTimeoutSeconds += 60
			m.OK(errOf(m.TryAuthorize(buyer, m.Pay(buyer.Key, challenge))))
		})
	}
}

func TestABadChequeAuthorizesNothing(t *testing.T) {
	m := open(t)
	buyer, worker := m.claimed()
	for _, spoil := range []func(*pb.PaymentRequirements){
		func(o *pb.PaymentRequirements) { o.Amount = "49999" },
		func(o *pb.PaymentRequirements) { o.PayTo = buyer.Address },
	} {
		challenge := m.Challenge(m.TryAuthorize(buyer, nil))
		spoil(challenge.GetAccepts()[0])
		m.refused(errOf(m.TryAuthorize(buyer, m.Pay(buyer.Key, challenge))), 402, "PAYMENT_INVALID")
	}
	m.stands(buyer.Gig, granted, offered)

	// One cheque doesn't stand for two gigs of the same worker.
	other := m.PostAs(buyer, rewardOf(reward))
	m.ClaimAs(worker, other.Gig)
	m.refused(errOf(m.TryAuthorize(other, m.Authorize(buyer))), 402, "PAYMENT_INVALID")

	broke := m.PostAs(wallet(), rewardOf(opening))
	m.ClaimAs(worker, broke.Gig)
	m.refused(errOf(m.TryAuthorize(broke, m.Pay(broke.Key, m.Challenge(m.TryAuthorize(broke, nil))))), 402, "PAYMENT_INVALID")
	m.stands(broke.Gig, granted, offered)
}

package market_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
)

func TestAGigShowsItsTermsAndTheirDefaults(t *testing.T) {
	m := open(t, func(c *server.Config) { c.DefaultMaxAttempts = 2 })
	plain := m.gig(m.wallet().post().gig)
	equal(t, "a reward or a review on a plain gig", plain.RewardAmount != nil || plain.ReviewMinutes != nil, false)
	equal(t, "the attempts", plain.GetMaxAttempts(), 2)
	equal(t, "the policy", plain.GetWorkerPolicy(), pb.WorkerPolicy_WORKER_POLICY_ANY)
	equal(t, "the arbiter", plain.GetArbiter(), pb.Arbiter_ARBITER_UNSPECIFIED)

	rewarded := m.gig(m.wallet().post(rewardOf(reward), attempts(5)).gig)
	equal(t, "the reward", rewarded.GetRewardAmount(), "50000")
	equal(t, "its status", rewarded.GetRewardStatus(), offered)
	equal(t, "the review", rewarded.GetReviewMinutes(), 10)
	equal(t, "the attempts", rewarded.GetMaxAttempts(), 5)
	equal(t, "the arbiter", rewarded.GetArbiter(), pb.Arbiter_ARBITER_REVIEWER)
}

func TestTermsOutOfRangeAreRefusedBeforePayment(t *testing.T) {
	m := open(t)
	for _, c := range []struct {
		field string
		term  term
	}{
		{"reward_amount", rewardOf(0)}, {"reward_amount", rewardOf(-1)},
		{"reward_amount", func(d *pb.TaskDelegation) { d.RewardAmount = new("0.05") }},
		{"review_minutes", review(0)}, {"review_minutes", review(61)},
		{"max_attempts", attempts(0)}, {"max_attempts", attempts(6)},
	} {
		req := servertest.Gig("buyer")
		c.term(req.GetPayload())
		details := m.refusal(errOf(m.CreateGig(m.ctx, req)), 400, "INVALID_REQUEST").Body().String()
		equal(t, details+" names "+c.field, strings.Contains(details, "payload."+c.field), true)
	}
}

func TestAnAbandonedGigGoesBackOnTheBoardWhileAttemptsRemain(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(attempts(2))
	first := m.wallet().claim(buyer.gig)
	socket := buyer.join()
	first.do(abandonment)
	socket.ended()
	m.stands(buyer.gig, onBoard, noReward)
	equal(t, "the worker on the gig", m.gig(buyer.gig).GetWorkerPubkey(), "")
	m.refused(first.try(delivery), 401, "GRANT_INVALID")

	second := m.wallet().claim(buyer.gig)
	socket = buyer.join()
	m.refused(first.try(delivery), 401, "GRANT_INVALID")
	second.do(abandonment)
	socket.ended()
	m.stands(buyer.gig, failed, noReward)
}

func TestAClaimThatWasNeverUsedCostsNoAttempt(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(attempts(2), ttl(120))
	for range 3 {
		m.wallet().claim(buyer.gig)
		m.Advance(claimTimeout)
		m.stands(buyer.gig, onBoard, noReward)
	}
	m.wallet().claim(buyer.gig).do(abandonment)
	m.stands(buyer.gig, onBoard, noReward)
}

func TestAWorkerWithoutASocketKeepsItsClaimByCalling(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(attempts(2), ttl(120))
	worker := m.wallet().claim(buyer.gig)
	for _, call := range []func(){worker.call, func() { worker.send("working") }, func() { worker.receive(0) }, worker.call} {
		call()
		m.Advance(claimTimeout - time.Minute)
		equal(t, "the worker", m.gig(buyer.gig).GetWorkerPubkey(), worker.address)
	}
	// The buyer's calls are no sign of the worker.
	buyer.call()
	m.Advance(time.Minute)
	m.stands(buyer.gig, onBoard, noReward)
	m.refused(worker.try(delivery), 401, "GRANT_INVALID")

	m.wallet().claim(buyer.gig).do(abandonment)
	m.stands(buyer.gig, failed, noReward)
}

func TestASocketKeepsAClaimUntilItHasBeenGoneForTheClaimTimeout(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(attempts(2), ttl(120))
	socket := m.wallet().claim(buyer.gig).join()
	m.Advance(4 * claimTimeout)
	m.stands(buyer.gig, inProgress, noReward)

	m.ok(socket.Close())
	// The deadline comes forward when the server has noticed.
	for m.deadline(buyer.gig, "delivery").After(m.Now().Add(claimTimeout)) {
		m.ok(m.ctx.Err())
	}
	m.Advance(claimTimeout - margin)
	m.stands(buyer.gig, inProgress, noReward)
	m.Advance(margin)
	m.stands(buyer.gig, onBoard, noReward)
}

func TestARestartDoesNotLeaveALostSocketHoldingAClaim(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post(attempts(2), ttl(120))
	m.wallet().claim(buyer.gig).join()
	m.Advance(2 * claimTimeout)
	m.Restart()
	m.Advance(claimTimeout - margin)
	m.stands(buyer.gig, inProgress, noReward)
	m.Advance(margin)
	m.stands(buyer.gig, onBoard, noReward)
}

func TestAGigWithOneAttemptOutlastsItsWorkersSilence(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post()
	worker := m.wallet().claim(buyer.gig)
	worker.send("starting")
	m.Advance(3 * claimTimeout)
	worker.do(delivery)
	m.stands(buyer.gig, delivered, noReward)
}

func (p *party) sees(req *pb.DiscoverGigsRequest, want ...string) {
	p.m.t.Helper()
	page, err := p.m.DiscoverGigs(p.withToken(), req)
	p.m.ok(err)
	var ids []string
	for _, g := range page.GetGigs() {
		ids = append(ids, g.GetGigId())
	}
	same(p.m.t, "the gigs listed", slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(want))...)
}

func TestAPolicyDecidesWhoSeesAndClaimsAGig(t *testing.T) {
	m := open(t)
	buyer := m.wallet()
	forActive := buyer.post(policy(pb.WorkerPolicy_WORKER_POLICY_ACTIVATED)).gig
	forSignedIn := buyer.post(policy(pb.WorkerPolicy_WORKER_POLICY_SIGNED_IN)).gig
	forAll := buyer.post(rewardOf(reward)).gig
	stranger, member, active := m.wallet(), m.wallet().signedIn(), m.wallet().signedIn()
	m.Onboard(active.key, "adder")

	stranger.sees(&pb.DiscoverGigsRequest{}, forAll)
	member.sees(&pb.DiscoverGigsRequest{}, forAll, forSignedIn)
	active.sees(&pb.DiscoverGigsRequest{}, forAll, forSignedIn, forActive)
	stranger.sees(&pb.DiscoverGigsRequest{IncludeRestricted: true}, forAll, forSignedIn, forActive)
	active.sees(&pb.DiscoverGigsRequest{MinRewardAmount: "50000"}, forAll)
	active.sees(&pb.DiscoverGigsRequest{MinRewardAmount: "100000"})

	borrower, otherScope := m.wallet(), m.wallet()
	borrower.token, otherScope.token = active.token, m.SignIn(otherScope.key, pb.Scope_SCOPE_WORK_READ)
	otherScope.sees(&pb.DiscoverGigsRequest{}, forAll)
	for _, p := range []*party{stranger, borrower, otherScope} {
		m.refused(errOf(p.tryClaim(forSignedIn)), 404, "POLICY_UNMET")
	}
	m.refused(errOf(member.tryClaim(forActive)), 404, "POLICY_UNMET")

	equal(t, "a stranger's next gig", stranger.next(stranger.asking(0)), forAll)
	equal(t, "the one after", stranger.next(stranger.asking(0)), "")
	member.address = strings.ToLower(member.address)
	equal(t, "a member's next gig", member.next(member.asking(0)), forSignedIn)
	equal(t, "the one after", member.next(member.asking(0)), "")
	active.claim(forActive)
}

func TestASuspendedAgentNoLongerMeetsThePolicy(t *testing.T) {
	m := open(t)
	gig, worker := m.wallet().post(policy(pb.WorkerPolicy_WORKER_POLICY_ACTIVATED)).gig, m.wallet().signedIn()
	m.Onboard(worker.key, "adder")
	worker.sees(&pb.DiscoverGigsRequest{}, gig)
	m.ok(errOf(m.SuspendAgent(m.operator(), &pb.SuspendAgentRequest{Id: "adder", Note: "It sends no results."})))
	worker.sees(&pb.DiscoverGigsRequest{})
	m.refused(errOf(worker.tryClaim(gig)), 404, "POLICY_UNMET")
}

func TestDeliveryStopsTheExpirySoTheBuyerHasTheWholeReview(t *testing.T) {
	m := open(t)
	var buyers []*party
	for _, terms := range [][]term{{ttl(2), review(20)}, {ttl(2), review(20)}, {ttl(2)}} {
		buyer := m.wallet().post(terms...)
		m.wallet().claim(buyer.gig).do(delivery)
		buyers = append(buyers, buyer)
	}
	answers, silent, noReview := buyers[0], buyers[1], buyers[2]

	m.Advance(20*time.Minute - margin)
	m.stands(noReview.gig, expired, noReward)
	m.stands(silent.gig, delivered, noReward)
	answers.reads(answer)
	answers.do(acceptance)
	m.stands(answers.gig, closed, noReward)
	m.Advance(margin)
	m.stands(silent.gig, closed, noReward)
}

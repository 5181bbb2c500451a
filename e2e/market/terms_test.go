package market_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAGigShowsItsTermsAndTheirDefaults(t *testing.T) {
	m := open(t, func(c *server.Config) { c.DefaultMaxAttempts = 2 })
	plain := m.Gig(m.PostAs(wallet()).Gig)
	equal(t, "a reward or a review on a plain gig", plain.RewardAmount != nil || plain.ReviewMinutes != nil, false)
	equal(t, "the attempts", plain.GetMaxAttempts(), 2)
	equal(t, "the policy", plain.GetWorkerPolicy(), pb.WorkerPolicy_WORKER_POLICY_ANY)
	equal(t, "the arbiter", plain.GetArbiter(), pb.Arbiter_ARBITER_UNSPECIFIED)

	rewarded := m.Gig(m.PostAs(wallet(), rewardOf(reward), attempts(5)).Gig)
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
		term  party.Term
	}{
		{"reward_amount", rewardOf(0)}, {"reward_amount", rewardOf(-1)},
		{"reward_amount", func(d *pb.TaskDelegation) { d.RewardAmount = new("0.05") }},
		{"review_minutes", review(0)}, {"review_minutes", review(4321)},
		{"max_attempts", attempts(0)}, {"max_attempts", attempts(6)},
	} {
		req := servertest.Gig("buyer")
		c.term(req.GetPayload())
		details := m.refusal(errOf(m.CreateGig(m.Ctx, req)), 400, "INVALID_REQUEST").Body().String()
		equal(t, details+" names "+c.field, strings.Contains(details, "payload."+c.field), true)
	}
}

func TestAnAbandonedGigGoesBackOnTheBoardWhileAttemptsRemain(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), attempts(2))
	first := m.ClaimAs(wallet(), buyer.Gig)
	socket := m.Socket(buyer)
	m.Act(first, abandonment)
	socket.Ended()
	m.stands(buyer.Gig, onBoard, noReward)
	equal(t, "the worker on the gig", m.Gig(buyer.Gig).GetWorkerPubkey(), "")
	m.refused(m.TryAct(first, delivery), 401, "GRANT_INVALID")

	second := m.ClaimAs(wallet(), buyer.Gig)
	socket = m.Socket(buyer)
	m.refused(m.TryAct(first, delivery), 401, "GRANT_INVALID")
	m.Act(second, abandonment)
	socket.Ended()
	m.stands(buyer.Gig, failed, noReward)
}

func TestAClaimThatWasNeverUsedCostsNoAttempt(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), attempts(2), ttl(120))
	for range 3 {
		m.ClaimAs(wallet(), buyer.Gig)
		m.Advance(claimTimeout)
		m.stands(buyer.Gig, onBoard, noReward)
	}
	m.Act(m.ClaimAs(wallet(), buyer.Gig), abandonment)
	m.stands(buyer.Gig, onBoard, noReward)
}

func TestAWorkerWithoutASocketKeepsItsClaimByCalling(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), attempts(2), ttl(120))
	worker := m.ClaimAs(wallet(), buyer.Gig)
	status := func() { m.call(worker) }
	for _, call := range []func(){status, func() { m.send(worker, "working") }, func() { m.receive(worker, 0) }, status} {
		call()
		m.Advance(claimTimeout - time.Minute)
		equal(t, "the worker", m.Gig(buyer.Gig).GetWorkerPubkey(), worker.Address)
	}
	// The buyer's calls are no sign of the worker.
	m.call(buyer)
	m.Advance(time.Minute)
	m.stands(buyer.Gig, onBoard, noReward)
	m.refused(m.TryAct(worker, delivery), 401, "GRANT_INVALID")

	m.Act(m.ClaimAs(wallet(), buyer.Gig), abandonment)
	m.stands(buyer.Gig, failed, noReward)
}

func TestASocketKeepsAClaimUntilItHasBeenGoneForTheClaimTimeout(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), attempts(2), ttl(120))
	socket := m.Socket(m.ClaimAs(wallet(), buyer.Gig))
	m.Advance(4 * claimTimeout)
	m.stands(buyer.Gig, inProgress, noReward)

	m.OK(socket.Close())
	// The deadline comes forward when the server has noticed.
	for m.deadline(buyer.Gig, "delivery").After(m.Now().Add(claimTimeout)) {
		m.OK(m.Ctx.Err())
	}
	m.Advance(claimTimeout - margin)
	m.stands(buyer.Gig, inProgress, noReward)
	m.Advance(margin)
	m.stands(buyer.Gig, onBoard, noReward)
}

func TestARestartDoesNotLeaveALostSocketHoldingAClaim(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet(), attempts(2), ttl(120))
	m.Socket(m.ClaimAs(wallet(), buyer.Gig))
	m.Advance(2 * claimTimeout)
	m.Restart()
	m.Advance(claimTimeout - margin)
	m.stands(buyer.Gig, inProgress, noReward)
	m.Advance(margin)
	m.stands(buyer.Gig, onBoard, noReward)
}

func TestAGigWithOneAttemptOutlastsItsWorkersSilence(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet())
	worker := m.ClaimAs(wallet(), buyer.Gig)
	m.send(worker, "starting")
	m.Advance(3 * claimTimeout)
	m.Act(worker, delivery)
	m.stands(buyer.Gig, delivered, noReward)
}

func (m *market) sees(p party.Party, req *pb.DiscoverGigsRequest, want ...string) {
	m.T.Helper()
	page, err := m.DiscoverGigs(m.WithToken(p), req)
	m.OK(err)
	var ids []string
	for _, g := range page.GetGigs() {
		ids = append(ids, g.GetGigId())
	}
	same(m.T, "the gigs listed", slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(want))...)
}

func TestAPolicyDecidesWhoSeesAndClaimsAGig(t *testing.T) {
	m := open(t)
	buyer := wallet()
	forActive := m.PostAs(buyer, policy(pb.WorkerPolicy_WORKER_POLICY_ACTIVATED)).Gig
	forSignedIn := m.PostAs(buyer, policy(pb.WorkerPolicy_WORKER_POLICY_SIGNED_IN)).Gig
	forAll := m.PostAs(buyer, rewardOf(reward)).Gig
	stranger, member, active := wallet(), m.SignedIn(wallet()), m.SignedIn(wallet())
	m.Onboard(active.Key, "adder")

	m.sees(stranger, &pb.DiscoverGigsRequest{}, forAll)
	m.sees(member, &pb.DiscoverGigsRequest{}, forAll, forSignedIn)
	m.sees(active, &pb.DiscoverGigsRequest{}, forAll, forSignedIn, forActive)
	m.sees(stranger, &pb.DiscoverGigsRequest{IncludeRestricted: true}, forAll, forSignedIn, forActive)
	m.sees(active, &pb.DiscoverGigsRequest{MinRewardAmount: "50000"}, forAll)
	m.sees(active, &pb.DiscoverGigsRequest{MinRewardAmount: "100000"})

	borrower, otherScope := wallet(), wallet()
	borrower.Token, otherScope.Token = active.Token, m.SignIn(otherScope.Key, pb.Scope_SCOPE_WORK_READ)
	m.sees(otherScope, &pb.DiscoverGigsRequest{}, forAll)
	for _, p := range []party.Party{stranger, borrower, otherScope} {
		m.refused(errOf(m.TryClaim(p, forSignedIn)), 404, "POLICY_UNMET")
	}
	m.refused(errOf(m.TryClaim(member, forActive)), 404, "POLICY_UNMET")

	equal(t, "a stranger's next gig", m.claimNext(stranger, m.asking(stranger, 0)), forAll)
	equal(t, "the one after", m.claimNext(stranger, m.asking(stranger, 0)), "")
	member.Address = strings.ToLower(member.Address)
	equal(t, "a member's next gig", m.claimNext(member, m.asking(member, 0)), forSignedIn)
	equal(t, "the one after", m.claimNext(member, m.asking(member, 0)), "")
	m.ClaimAs(active, forActive)
}

func TestASuspendedAgentNoLongerMeetsThePolicy(t *testing.T) {
	m := open(t)
	gig, worker := m.PostAs(wallet(), policy(pb.WorkerPolicy_WORKER_POLICY_ACTIVATED)).Gig, m.SignedIn(wallet())
	m.Onboard(worker.Key, "adder")
	m.sees(worker, &pb.DiscoverGigsRequest{}, gig)
	m.OK(errOf(m.SuspendAgent(m.operator(), &pb.SuspendAgentRequest{Id: "adder", Note: "It sends no results."})))
	m.sees(worker, &pb.DiscoverGigsRequest{})
	m.refused(errOf(m.TryClaim(worker, gig)), 404, "POLICY_UNMET")
}

func TestDeliveryStopsTheExpirySoTheBuyerHasTheWholeReview(t *testing.T) {
	m := open(t)
	var buyers []party.Party
	for _, terms := range [][]party.Term{{ttl(2), review(20)}, {ttl(2), review(20)}, {ttl(2)}} {
		buyer := m.PostAs(wallet(), terms...)
		m.Act(m.ClaimAs(wallet(), buyer.Gig), delivery)
		buyers = append(buyers, buyer)
	}
	answers, silent, noReview := buyers[0], buyers[1], buyers[2]

	m.Advance(20*time.Minute - margin)
	m.stands(noReview.Gig, expired, noReward)
	m.stands(silent.Gig, delivered, noReward)
	m.reads(answers, answer)
	m.Act(answers, acceptance)
	m.stands(answers.Gig, closed, noReward)
	m.Advance(margin)
	m.stands(silent.Gig, closed, noReward)
}

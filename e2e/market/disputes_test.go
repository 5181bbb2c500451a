package market_test

import (
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

const (
	pay    = pb.Ruling_RULING_PAY
	refuse = pb.Ruling_RULING_VOID
)

func (m *market) rule(gig string, decision pb.Ruling) error {
	return errOf(m.RuleOnDispute(m.reviewer(), &pb.RuleOnDisputeRequest{Id: gig, Decision: decision, Note: "Checked the sum."}))
}

func (m *market) disputes() []*pb.Dispute {
	m.T.Helper()
	page, err := m.ListDisputes(m.reviewer(), &pb.ListDisputesRequest{})
	m.OK(err)
	return page.GetDisputes()
}

func TestWithoutReviewersTheBuyersDisputeVoidsTheReward(t *testing.T) {
	m := open(t, noReviewers)
	buyer, worker := m.authorized()
	equal(t, "the arbiter", m.Gig(buyer.Gig).GetArbiter(), pb.Arbiter_ARBITER_BUYER)
	m.refused(m.TryAct(buyer, dispute), 409, "WRONG_STATE")
	m.Act(worker, delivery)
	m.refused(m.TryAct(worker, dispute), 401, "GRANT_INVALID")
	bare := buyer.Action(dispute)
	bare.Payload.Reason = nil
	m.refused(errOf(m.ActOnGig(m.WithGrant(buyer), bare)), 400, "INVALID_REQUEST")

	m.Act(buyer, dispute)
	m.Advance(time.Hour)
	m.stands(buyer.Gig, failed, void)
	m.holds(worker, opening)
	m.recordIs(buyer, counts{disputed: 1}, counts{})
	m.recordIs(worker, counts{}, counts{disputed: 1})
}

func TestOnlyARewardCanBeDisputed(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(wallet())
	m.Act(m.ClaimAs(wallet(), buyer.Gig), delivery)
	m.refused(m.TryAct(buyer, dispute), 409, "WRONG_STATE")
}

func TestADisputeWaitsForAReviewerAndKeepsItsResult(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(m *market, gig string)
		state  pb.LifecycleState
		reward pb.RewardStatus
		moved  int
	}{
		"pay":     {func(m *market, gig string) { m.OK(m.rule(gig, pay)) }, closed, paid, reward},
		"void":    {func(m *market, gig string) { m.OK(m.rule(gig, refuse)) }, failed, void, 0},
		"silence": {func(m *market, _ string) { m.Advance(margin) }, failed, void, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t, func(c *server.Config) { c.ResultRetention = time.Minute })
			buyer, worker := m.authorized()
			// Everything happens as late as it may, and the cheque must still be good.
			m.Socket(worker)
			m.Advance(30*time.Minute - margin)
			m.Act(worker, delivery)
			m.refused(m.rule(buyer.Gig, pay), 409, "WRONG_STATE")
			m.Advance(10*time.Minute - margin)
			m.Act(buyer, dispute)
			m.Advance(24*time.Hour - margin)
			m.stands(buyer.Gig, delivered, disputed)
			m.refused(m.TryAct(buyer, cancellation), 409, "WRONG_STATE")
			m.reads(worker, answer)

			waiting := m.disputes()
			equal(t, "the number of disputes", len(waiting), 1)
			equal(t, "the reason", waiting[0].GetReason(), complaint)
			equal(t, "the result", waiting[0].GetResult(), answer)
			near(t, "the ruling's deadline", waiting[0].GetRulingDueAt().AsTime(), m.Now().Add(margin))

			c.end(m, buyer.Gig)
			m.comesTo(buyer.Gig, c.state, c.reward)
			equal(t, "the number of disputes", len(m.disputes()), 0)
			m.holds(buyer, opening-fee-c.moved)
			m.holds(worker, opening+c.moved)
			equal(t, "the buyer's disputes", m.record(buyer).GetAsBuyer().GetDisputed(), 1)
			equal(t, "the worker's disputes", m.record(worker).GetAsWorker().GetDisputed(), 1)
		})
	}
}

func TestARulingIsFinal(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	m.Act(buyer, dispute)
	m.OK(m.rule(buyer.Gig, refuse))
	m.refused(m.rule(buyer.Gig, pay), 409, "WRONG_STATE")
	m.holds(worker, opening)
}

func TestAReviewerDoesNotRuleOnItsOwnGig(t *testing.T) {
	m := open(t)
	reviewer, anonymous := cast(party.Of(m.Reviewer)), cast(party.Of(m.Reviewer))
	anonymous.Address = "another-name"
	for role, c := range map[string]struct{ buyer, signer, worker party.Party }{
		"buyer":                    {reviewer, reviewer, wallet()},
		"buyer under another name": {anonymous, anonymous, wallet()},
		"signer of the cheque":     {wallet(), reviewer, wallet()},
		"worker":                   {wallet(), wallet(), reviewer},
	} {
		t.Log(role)
		buyer := m.PostAs(c.buyer, rewardOf(reward))
		worker := m.ClaimAs(c.worker, buyer.Gig)
		m.OK(errOf(m.TryAuthorize(buyer, m.Pay(c.signer.Key, m.Challenge(m.TryAuthorize(buyer, nil))))))
		m.Act(worker, delivery)
		m.Act(buyer, dispute)
		m.refused(m.rule(buyer.Gig, pay), 403, "NOT_PERMITTED")
		m.stands(buyer.Gig, delivered, disputed)
	}
}

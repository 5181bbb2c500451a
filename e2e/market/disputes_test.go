package market_test

import (
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
)

const (
	pay    = pb.Ruling_RULING_PAY
	refuse = pb.Ruling_RULING_VOID
)

func (m *market) rule(gig string, decision pb.Ruling) error {
	return errOf(m.RuleOnDispute(m.reviewer(), &pb.RuleOnDisputeRequest{Id: gig, Decision: decision, Note: "Checked the sum."}))
}

func (m *market) disputes() []*pb.Dispute {
	m.t.Helper()
	page, err := m.ListDisputes(m.reviewer(), &pb.ListDisputesRequest{})
	m.ok(err)
	return page.GetDisputes()
}

func TestWithoutReviewersTheBuyersDisputeVoidsTheReward(t *testing.T) {
	m := open(t, noReviewers)
	buyer, worker := m.authorized()
	equal(t, "the arbiter", m.gig(buyer.gig).GetArbiter(), pb.Arbiter_ARBITER_BUYER)
	m.refused(buyer.try(dispute), 409, "WRONG_STATE")
	worker.do(delivery)
	m.refused(worker.try(dispute), 401, "GRANT_INVALID")
	bare := buyer.action(dispute)
	bare.Payload.Reason = nil
	m.refused(errOf(m.ActOnGig(buyer.withGrant(), bare)), 400, "INVALID_REQUEST")

	buyer.do(dispute)
	m.Advance(time.Hour)
	m.stands(buyer.gig, failed, void)
	m.holds(worker, opening)
	buyer.recordIs(counts{disputed: 1}, counts{})
	worker.recordIs(counts{}, counts{disputed: 1})
}

func TestOnlyARewardCanBeDisputed(t *testing.T) {
	m := open(t)
	buyer := m.wallet().post()
	m.wallet().claim(buyer.gig).do(delivery)
	m.refused(buyer.try(dispute), 409, "WRONG_STATE")
}

func TestADisputeWaitsForAReviewerAndKeepsItsResult(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(m *market, gig string)
		state  pb.LifecycleState
		reward pb.RewardStatus
		moved  int
	}{
		"pay":     {func(m *market, gig string) { m.ok(m.rule(gig, pay)) }, closed, paid, reward},
		"void":    {func(m *market, gig string) { m.ok(m.rule(gig, refuse)) }, failed, void, 0},
		"silence": {func(m *market, _ string) { m.Advance(margin) }, failed, void, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t, func(c *server.Config) { c.ResultRetention = time.Minute })
			buyer, worker := m.authorized()
			// Everything happens as late as it may, and the cheque must still be good.
			worker.join()
			m.Advance(30*time.Minute - margin)
			worker.do(delivery)
			m.refused(m.rule(buyer.gig, pay), 409, "WRONG_STATE")
			m.Advance(10*time.Minute - margin)
			buyer.do(dispute)
			m.Advance(24*time.Hour - margin)
			m.stands(buyer.gig, delivered, disputed)
			m.refused(buyer.try(cancellation), 409, "WRONG_STATE")
			worker.reads(answer)

			waiting := m.disputes()
			equal(t, "the number of disputes", len(waiting), 1)
			equal(t, "the reason", waiting[0].GetReason(), complaint)
			equal(t, "the result", waiting[0].GetResult(), answer)
			near(t, "the ruling's deadline", waiting[0].GetRulingDueAt().AsTime(), m.Now().Add(margin))

			c.end(m, buyer.gig)
			m.comesTo(buyer.gig, c.state, c.reward)
			equal(t, "the number of disputes", len(m.disputes()), 0)
			m.holds(buyer, opening-fee-c.moved)
			m.holds(worker, opening+c.moved)
			equal(t, "the buyer's disputes", buyer.record().GetAsBuyer().GetDisputed(), 1)
			equal(t, "the worker's disputes", worker.record().GetAsWorker().GetDisputed(), 1)
		})
	}
}

func TestARulingIsFinal(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	buyer.do(dispute)
	m.ok(m.rule(buyer.gig, refuse))
	m.refused(m.rule(buyer.gig, pay), 409, "WRONG_STATE")
	m.holds(worker, opening)
}

func TestAReviewerDoesNotRuleOnItsOwnGig(t *testing.T) {
	m := open(t)
	reviewer, anonymous := m.walletOf(m.Reviewer), m.walletOf(m.Reviewer)
	anonymous.address = "another-name"
	for role, c := range map[string]struct{ buyer, signer, worker *party }{
		"buyer":                    {reviewer, reviewer, m.wallet()},
		"buyer under another name": {anonymous, anonymous, m.wallet()},
		"signer of the cheque":     {m.wallet(), reviewer, m.wallet()},
		"worker":                   {m.wallet(), m.wallet(), reviewer},
	} {
		t.Log(role)
		buyer := c.buyer.post(rewardOf(reward))
		worker := c.worker.claim(buyer.gig)
		m.ok(errOf(buyer.offer(m.Pay(c.signer.key, buyer.challenge()))))
		worker.do(delivery)
		buyer.do(dispute)
		m.refused(m.rule(buyer.gig, pay), 403, "NOT_PERMITTED")
		m.stands(buyer.gig, delivered, disputed)
	}
}

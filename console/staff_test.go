package console_test

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func staffOf(t *testing.T, s *servertest.Server) (operator, reviewer *browser) {
	return open(t, s).signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE)),
		open(t, s).signIn(s.SignIn(s.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_REVIEW))
}

func disputeOn(s *servertest.Server) (buyer, worker party.Party) {
	buyer = s.PostAs(party.New(), func(g *pb.TaskDelegation) { g.RewardAmount = new("250000") })
	worker = s.ClaimAs(party.Party{Address: party.New().Address, Result: new("1")}, buyer.Gig)
	s.Authorize(buyer)
	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	buyer.Complaint = new("It is too short.")
	s.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE)
	return buyer, worker
}

// spendMostOf leaves a simulated wallet too little for the reward that disputeOn offers.
func spendMostOf(s *servertest.Server, buyer party.Party) {
	spree := s.PostAs(buyer, func(g *pb.TaskDelegation) { g.RewardAmount = new("99900000") })
	friend := s.ClaimAs(party.Party{Address: party.New().Address, Result: new("1")}, spree.Gig)
	s.Authorize(spree)
	s.Act(friend, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	s.Act(spree, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
}

func TestARulingsNoticeSaysWhatBecameOfTheMoney(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use)
	operator, reviewer := staffOf(t, s)
	const queue, holds, trail = "/workspace/staff/disputes", "/workspace/staff/payments", "/workspace/staff/audit"
	var gigs []string
	for _, c := range []struct {
		decision, want string
		before         func(buyer party.Party)
	}{
		{"pay", "who has been paid 0.25 USDC", func(party.Party) {}},
		{"void", "the cheque is erased", func(party.Party) {}},
		{"pay", "cheque bounced. The worker has not been paid", func(buyer party.Party) { spendMostOf(s, buyer) }},
		{"pay", "0.25 USDC is held", func(party.Party) { faults.LoseNextSettle(false) }},
	} {
		buyer, worker := disputeOn(s)
		gigs = append(gigs, buyer.Gig)
		reviewer.shows(queue, "No dispute", buyer.Gig, worker.Address, "It is too short.", "0.25 USDC is sent from the buyer")
		c.before(buyer)
		body := reviewer.ok(queue, reviewer.formIn(reviewer.ok(queue), "RuleOnDispute", "decision", c.decision, "note", "I counted.")...)
		if notice := between(body, `class="notice"`, "</p>"); !strings.Contains(notice, c.want) {
			t.Errorf("the notice is %q, want %q", notice, c.want)
		}
		if note := must(s.GetGig(s.WithGrant(worker), &pb.GetGigRequest{Id: buyer.Gig})).GetGig().GetRulingNote(); note != "I counted." {
			t.Errorf("the worker reads the note %q", note)
		}
	}

	operator.shows(holds, "settlement_pending", `href="/gigs/`+gigs[3], "the worker stays unpaid")
	body := operator.ok(holds, operator.formIn(operator.ok(holds), "ResolvePayment", "decision", "cancelled", "note", "Seen.")...)
	if !strings.Contains(body, "recorded as not paid. The payer cancelled") {
		t.Errorf("the answer is %s", body)
	}

	operator.shows(trail+"?action=rule_on_dispute", "Seen.", `href="/gigs/`+gigs[0], "For the worker", "For the buyer")
	operator.shows(trail+"?subject="+strings.ToUpper(gigs[1]), gigs[0], "For the buyer")
	mine := trail + "?decidedBy=" + strings.ToUpper(servertest.Address(s.Operator))
	operator.shows(mine, "I counted.", "Seen.", "Not paid")
	operator.shows(mine+"&action=revoke_gig", "Seen.", "No decision matches")
	operator.shows(holds+"?id="+between(operator.ok(mine), holds+"?id=", `"`), "ResolvePayment", "Seen.", "The payer cancelled")
	if p := operator.visit(trail+"?decidedBy=me", "none"); !strings.Contains(p.body, "must be an EVM address") || !strings.Contains(p.body, `value="me"`) {
		t.Errorf("a filter that is no address gave %s", p.body)
	}
}

func TestAClearedLastPageLeadsToTheFirst(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	_, reviewer := staffOf(t, s)
	const queue = "/workspace/staff/disputes"
	reviewer.shows(queue, "first page", "No dispute waits")
	disputeOn(s)
	disputeOn(s)
	as := servertest.Bearer(s.Ctx, s.SignIn(s.Reviewer, pb.Scope_SCOPE_HUB_REVIEW))
	last := queue + "?pageToken=" + must(s.ListDisputes(as, &pb.ListDisputesRequest{Limit: new(int32(1))})).GetNextPageToken()
	reviewer.ok(last, reviewer.formIn(reviewer.ok(last), "RuleOnDispute", "decision", "void")...)
	reviewer.shows(last, "No dispute waits", `href="`+queue+`">Go to the first page`)
}

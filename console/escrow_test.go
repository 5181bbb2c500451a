package console_test

import (
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// shows checks that a page has every one of parts, and lacks never.
func (b *browser) shows(path, never string, parts ...string) {
	b.t.Helper()
	body := b.ok(path)
	for _, part := range append(parts, never) {
		if strings.Contains(body, part) == (part == never) {
			b.t.Errorf("%s has %q: %v\n%s", path, part, part == never, body)
		}
	}
}

func TestPagesTellAnEscrowFromACheque(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use, func(c *server.Config) { c.CommissionBps = 250 })
	visitor, operator := open(t, s), open(t, s).signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE))
	cheque := s.PostAs(party.New(), func(g *pb.TaskDelegation) { g.RewardAmount = new("2000000") })
	buyer := s.PostAs(party.New(), func(g *pb.TaskDelegation) { g.RewardAmount, g.Escrow = new("2000000"), new(true) })
	page := "/gigs/" + buyer.Gig
	visitor.shows("/?escrow=", "selected", ">Cheque</span>", ">Escrow</span>")
	visitor.shows("/?escrow=true", cheque.Gig, buyer.Gig, "selected>Escrow")
	visitor.shows("/gigs/"+cheque.Gig, "Commission", "signed cheque")
	visitor.shows(page, "cheque", "Nothing is locked", "0.05 USDC")

	worker := s.ClaimAs(party.Party{Address: party.New().Address, Result: new("1")}, buyer.Gig)
	s.Authorize(buyer)
	visitor.shows(page, "Nothing is locked", ">Funded<")
	operator.shows("/workspace/staff/escrows", "2 USDC", "No escrow")
	operator.shows("/workspace/staff/escrows?state=funded", "Stuck", "2 USDC", "0.05 USDC")

	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	faults.LoseRequests.Store(true)
	s.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	s.Advance(16 * time.Minute)
	for _, queue := range []string{"payments", "escrows"} {
		operator.shows("/workspace/staff/"+queue, "ResolvePayment", ">Capturing<", "Stuck", "resolved by hand")
	}
	faults.LoseRequests.Store(false)
	s.Advance(6 * time.Minute)
	visitor.shows(page, "cheque", ">Captured<", "0.05 USDC, simulated", "Funded by")

	s.Restart(func(c *server.Config) { c.Escrow = "off" })
	visitor.shows("/", `name="escrow"`)
}

package a2a_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func withCommission(c *server.Config) { c.CommissionBps = 250 }

func inEscrow(m *a2a.Message) *a2a.Message {
	m.SetMeta("escrow", true)
	return m
}

// funding checks that a task waits for its escrow, and asks for nothing.
func (b *buyer) funding(task *a2a.Task, locked string) {
	b.t.Helper()
	b.want(task, a2a.TaskStateWorking, "WORKING")
	info, _ := task.Metadata["payment_info"].(map[string]any)
	if meta := task.Status.Message.Metadata; meta["x402.payment.status"] != "payment-verified" || meta["x402.payment.required"] != nil || info["maxAmount"] != locked {
		b.t.Fatalf("the task has %v, and its message %v", task.Metadata, meta)
	}
}

func TestAnEscrowedRewardIsFundedOnceWhileItsTaskWaits(t *testing.T) {
	for transport, brief := range map[a2a.TransportProtocol]*a2a.Message{
		a2a.TransportProtocolJSONRPC: shout(map[string]any{"reward_amount": "40000", "escrow": true}),
		a2a.TransportProtocolGRPC:    inEscrow(shout(map[string]any{"reward_amount": "40000"})),
	} {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			var faults facilitatortest.Faults
			b, worker := newBuyer(t, transport, faults.Use, withCommission), party.New().Address
			task := b.send(b.payment(b.send(brief, true)), false)
			grant := b.Claim(gigID(task), worker).GetTunnelGrant()
			asked := sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID}))

			faults.LoseRequests.Store(true)
			b.funding(b.send(b.payment(asked), false), "41000")
			b.funding(b.send(b.payment(asked), false), "41000")
			faults.LoseRequests.Store(false)
			b.Advance(5 * time.Second)
			b.want(b.send(b.payment(asked), false), a2a.TaskStateWorking, "WORKING")

			b.deliver(b.Conn, gigID(task), grant, `"SHOUT THIS"`)
			b.want(b.send(say(task, "accept"), true), a2a.TaskStateCompleted, "COMPLETED")
			if left, got := b.balance(servertest.Address(b.key)), b.balance(worker); left != "99949000" || got != "100040000" {
				t.Errorf("the buyer has %s and the worker %s", left, got)
			}
		})
	}
}

func TestAnEscrowedPurchaseIsAskedForAgainOnlyOnceItsFundingHasFailed(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	c := newCustomerOn(t, servertest.Start(t, faults.Use, withCommission))
	unclear := shout(nil)
	unclear.SetMeta("escrow", "perhaps")
	c.refuses(t.Context(), unclear, a2a.ErrInvalidParams, "escrow")

	asked := c.send(inEscrow(shout(nil)), true)
	faults.LoseRequests.Store(true)
	c.funding(c.send(c.payment(asked), false), "10250")
	c.funding(c.send(c.payment(asked), false), "10250")
	c.Advance(121 * time.Second)
	asked = c.reread(asked)
	if c.want(asked, a2a.TaskStateInputRequired, "AWAITING_FEE"); !strings.Contains(asked.Status.Message.Parts[0].Text(), "wasn't funded") {
		t.Errorf("the task says %q", asked.Status.Message.Parts[0].Text())
	}
	c.balances("100000000", "100000000")

	if _, g, err := c.TryTake(c.seller, 0); g != nil || err != nil { // which also keeps the seller online
		t.Fatalf("the seller got %v, %v", g, err)
	}
	var last a2a.Event
	for event, err := range c.SendStreamingMessage(t.Context(), &a2a.SendMessageRequest{Message: c.payment(asked)}) {
		last = sure(event, err)
		if task, first := last.(*a2a.Task); first {
			c.funding(task, "10250")
			faults.LoseRequests.Store(false)
			c.Advance(5 * time.Second)
			c.serve(delivery, `"SHOUT THIS"`)
		}
	}
	if end := last.(*a2a.TaskStatusUpdateEvent); end.Status.State != a2a.TaskStateCompleted || end.Metadata["payment_info"] == nil {
		t.Errorf("the stream ended with %+v", end)
	}
	c.balances("99989750", "100010000")
}

func TestCardsNameTheSchemesAndTheEscrowThatTheBoardHas(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withCommission)
	plain, escrowed := s.Sell().Offering.GetOfferingId(), s.Sell(func(o *terms) { o.Escrow = new(true) }).Offering.GetOfferingId()
	for policy, want := range map[string][3]string{
		"optional": {"optional [exact auth-capture] 250", "optional [exact auth-capture] 250", "required [auth-capture] 250"},
		"required": {"required [exact auth-capture] 250", "required [auth-capture] 250", "required [auth-capture] 250"},
		"off":      {"off [exact] <nil>", "off [exact] <nil>", "required [auth-capture] <nil>"},
	} {
		s.Restart(func(c *server.Config) { c.Escrow = policy })
		for i, url := range []string{s.URL + "/a2a/.well-known/agent-card.json", cardURL(s, plain), cardURL(s, escrowed)} {
			card := sure(agentcard.DefaultResolver.Resolve(t.Context(), url))
			p := card.Capabilities.Extensions[0].Params
			if got := fmt.Sprintf("%v %v %v", p["escrow"], p["schemes"], cmp.Or(p["commission_bps"], p["commission_amount"])); got != want[i] {
				t.Errorf("with escrow %s, card %d has %s, want %s", policy, i, got, want[i])
			}
			if i == 0 && strings.Contains(card.Skills[0].Description, "escrow") != (policy != "off") {
				t.Errorf("with escrow %s, the skill says %q", policy, card.Skills[0].Description)
			}
		}
	}
}

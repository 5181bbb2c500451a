package a2a_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

type terms = pb.PublishOfferingRequest

// customer is a buyer that has only an offering's card.
type customer struct {
	*buyer
	seller party.Seller
	card   *a2a.AgentCard
}

func cardURL(s *servertest.Server, id string) string {
	return s.URL + "/v1/offerings/" + id + "/.well-known/agent-card.json"
}

func newCustomer(t *testing.T, set ...func(*terms)) customer {
	t.Parallel()
	return newCustomerOn(t, servertest.Start(t), set...)
}

func newCustomerOn(t *testing.T, s *servertest.Server, set ...func(*terms)) customer {
	seller := s.Sell(set...)
	card := sure(agentcard.DefaultResolver.Resolve(t.Context(), cardURL(s, seller.Offering.GetOfferingId())))
	c := sure(a2aclient.NewFromCard(t.Context(), card))
	t.Cleanup(func() { _ = c.Destroy() })
	return customer{&buyer{s, c, t, servertest.NewKey()}, seller, card}
}

// serve ends the next purchase with a result or, for any other action, a reason. It gives the gig's input.
func (c customer) serve(action pb.MessageType, text string) string {
	worker, g, err := c.TryTake(c.seller, 30)
	req := worker.Action(action)
	if req.Payload.Result, req.Payload.Reason = nil, &text; action == delivery {
		req.Payload.Result, req.Payload.Reason = &text, nil
	}
	if err == nil {
		_, err = c.ActOnGig(c.WithGrant(worker), req)
	}
	if err != nil {
		c.t.Error(err)
	}
	return g.GetPayloadJson()
}

const delivery = pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY

func (c customer) reread(task *a2a.Task) *a2a.Task {
	return sure(c.GetTask(c.t.Context(), &a2a.GetTaskRequest{ID: task.ID}))
}

func (c customer) balances(buyer, seller string) {
	c.t.Helper()
	if b, s := c.balance(servertest.Address(c.key)), c.balance(c.seller.Address); b != buyer || s != seller {
		c.t.Errorf("the buyer has %s and the seller %s, want %s and %s", b, s, buyer, seller)
	}
}

func (c customer) failed(task *a2a.Task, why string) {
	c.t.Helper()
	c.want(task, a2a.TaskStateFailed, "FAILED")
	if note := task.Status.Message.Parts[0].Text(); !strings.Contains(note, why) || !strings.Contains(note, "Nothing was paid") || task.Artifacts != nil {
		c.t.Errorf("the task says %q with %v, want %q", note, task.Artifacts, why)
	}
}

func (c customer) refuses(ctx context.Context, m *a2a.Message, kind error, why string) {
	c.t.Helper()
	if _, err := c.SendMessage(ctx, &a2a.SendMessageRequest{Message: m}); !errors.Is(err, kind) || !strings.Contains(err.Error(), why) {
		c.t.Errorf("got %v, want %v saying %q", err, kind, why)
	}
}

func TestAnOfferingIsBoughtFromItsCardAndRetriesPayOnce(t *testing.T) {
	c := newCustomer(t)
	first := shout(nil)
	asked := c.send(first, true)
	c.want(asked, a2a.TaskStateInputRequired, "AWAITING_FEE")
	if again := c.send(first, true); again.ID != asked.ID {
		t.Error("the same message made a second task")
	}
	var racing sync.WaitGroup
	racing.Go(func() {
		if got := c.serve(delivery, `"SHOUT THIS"`); got != `{"input":"shout this"}` {
			t.Errorf("the seller got %s", got)
		}
	})
	paying := c.payment(asked)
	delivered := func(m *a2a.Message) {
		task := c.send(m, true)
		if task.ID != asked.ID || task.Status.State != a2a.TaskStateCompleted || task.Artifacts[0].Parts[0].Text() != "SHOUT THIS" ||
			task.Status.Message.Metadata["x402.payment.status"] != "payment-completed" {
			t.Errorf("%+v, %+v", task, task.Status.Message)
		}
	}
	for _, m := range []*a2a.Message{paying, paying, c.payment(asked)} {
		racing.Go(func() { delivered(m) })
	}
	racing.Wait()
	delivered(paying)
	delivered(first)
	c.balances("99990000", "100010000")
	if strings.Contains(c.Logs(), "shout this") {
		t.Error("the log has the input")
	}
}

func TestADataPartIsTheInputAsItWasSent(t *testing.T) {
	c := newCustomer(t)
	for _, input := range []string{`{"b":12345678901234567890,"a":1}`, `[12345678901234567890,{"b":1,"a":2}]`, `"{\"a\":1}"`, `0`, `false`} {
		task := c.send(c.payment(c.send(a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(json.RawMessage(input))), true)), false)
		if got := c.serve(delivery, `{"ok":true}`); got != `{"input":`+input+`}` {
			t.Errorf("%s reached the seller as %s", input, got)
		}
		if got := string(sure(json.Marshal(c.reread(task).Artifacts[0].Parts[0].Data()))); got != `{"ok":true}` {
			t.Errorf("the artifact is %s", got)
		}
	}
}

func TestAPurchaseThatCantBeMadeIsRefusedBeforeAnyPayment(t *testing.T) {
	c := newCustomer(t, func(o *terms) { o.InputSchema = new(`{"type":"string"}`) })
	if about := c.card.Skills[0].Description; !strings.Contains(about, `{"type":"string"}`) || c.card.Capabilities.Extensions[0].Params["price_amount"] != "10000" {
		t.Errorf("the card lacks the schema or the price: %+v", c.card)
	}
	c.refuses(t.Context(), a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(7)), a2a.ErrInvalidParams, "input")
	c.refuses(t.Context(), shout(map[string]any{"a": 1}), a2a.ErrInvalidParams, "not as both")

	id := c.seller.Offering.GetOfferingId()
	sure(c.LeaveOffering(c.WithToken(c.seller.Party), &pb.LeaveOfferingRequest{Id: id}))
	m := shout(nil)
	c.refuses(t.Context(), m, a2a.ErrInvalidParams, "offline")
	m.SetMeta("queue", true)
	queued := c.send(c.payment(c.send(m, true)), false)
	c.want(sure(c.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: queued.ID})), a2a.TaskStateCanceled, "CANCELLED")
	c.balances("100000000", "100000000")

	sure(c.RemoveOffering(c.WithToken(c.seller.Party), &pb.RemoveOfferingRequest{Id: id}))
	for _, id := range []string{id, "unknown"} {
		reply, err := http.DefaultClient.Do(sure(http.NewRequestWithContext(t.Context(), http.MethodGet, cardURL(c.Server, id), nil)))
		if err != nil {
			t.Fatal(err)
		}
		if _ = reply.Body.Close(); reply.StatusCode != http.StatusNotFound {
			t.Errorf("the card of %s: %s", id, reply.Status)
		}
	}
}

func TestAFailedPurchaseSaysWhyAndCostsNothing(t *testing.T) {
	c := newCustomer(t)
	declined := c.send(c.payment(c.send(shout(nil), true)), false)
	c.serve(pb.MessageType_MESSAGE_TYPE_TASK_DECLINE, "too quiet")
	c.failed(c.reread(declined), "too quiet")

	stale := c.send(shout(nil), true)
	paying := c.payment(stale)
	c.Publish(c.seller.Party, func(o *terms) { o.PriceAmount = "20000" })
	c.failed(c.reread(stale), "terms have changed")
	c.failed(c.send(paying, true), "terms have changed")
	c.balances("100000000", "100000000")
}

func TestABuyerThatCantPayAtSettlementGetsNoArtifact(t *testing.T) {
	c := newCustomer(t, func(o *terms) { o.PriceAmount = "60000000" })
	first, second := c.send(c.payment(c.send(shout(nil), true)), false), c.send(c.payment(c.send(shout(nil), true)), false)
	c.serve(delivery, `"ONE"`)
	c.serve(delivery, `"TWO"`)
	c.want(c.reread(first), a2a.TaskStateCompleted, "COMPLETED")
	c.failed(c.reread(second), "could not be settled")
	c.balances("40000000", "160000000")
}

func TestWithoutAutoAcceptTheBuyerReviewsBeforeItPays(t *testing.T) {
	c := newCustomer(t, func(o *terms) { o.AutoAccept = new(false) })
	task := c.send(c.payment(c.send(shout(nil), true)), false)
	c.serve(delivery, `"SHOUT THIS"`)
	task = c.reread(task)
	c.want(task, a2a.TaskStateInputRequired, "AWAITING_REVIEW")
	c.balances("100000000", "100000000")
	c.want(c.send(say(task, "accept"), true), a2a.TaskStateCompleted, "COMPLETED")
	c.balances("99990000", "100010000")
}

func TestAFreeOfferingTakesATokenInPlaceOfAPayment(t *testing.T) {
	c := newCustomer(t, func(o *terms) { o.PriceAmount = "0" })
	signedIn := func(p party.Party) context.Context {
		return a2aclient.AttachServiceParams(t.Context(), a2aclient.ServiceParams{"Authorization": {"Bearer " + c.SignIn(p.Key, pb.Scope_SCOPE_GIG_MANAGE)}})
	}
	if len(c.card.SecurityRequirements) != 1 || c.card.Capabilities.Extensions != nil {
		t.Errorf("the card is %+v", c.card)
	}
	c.refuses(t.Context(), shout(nil), a2a.ErrUnauthenticated, "gig:manage")
	own := signedIn(c.seller.Party)
	c.refuses(own, shout(nil), a2a.ErrUnauthorized, "its own offering")
	if left := sure(c.ListTasks(own, &a2a.ListTasksRequest{})).Tasks; len(left) != 0 {
		t.Errorf("a refusal left the task %+v", left[0])
	}

	ctx, req := signedIn(party.New()), &a2a.SendMessageRequest{Message: shout(nil), Config: &a2a.SendMessageConfig{ReturnImmediately: true}}
	req.Message.ID = "1"
	task := sure(c.SendMessage(ctx, req)).(*a2a.Task)
	c.want(task, a2a.TaskStateWorking, "POSTED")
	c.serve(delivery, `"SHOUT THIS"`)
	if again := sure(c.SendMessage(ctx, req)).(*a2a.Task); again.ID != task.ID || again.Artifacts[0].Parts[0].Text() != "SHOUT THIS" {
		t.Errorf("the retry got %+v", again)
	}
}

func TestTheMarketTakesTheNewTermsAndKeepsAPrivateBriefOutOfTheTitle(t *testing.T) {
	t.Parallel()
	b, worker := newBuyer(t, a2a.TransportProtocolJSONRPC, free), party.New()
	open := b.send(shout(map[string]any{"private": true, "tags": []string{"loud"}}), false)
	if shown := b.Gig(gigID(open)); strings.Contains(shown.String(), "shout") || shown.GetTags()[0] != "loud" {
		t.Errorf("the public sees %v", shown)
	}
	task := b.send(shout(map[string]any{"private": true, "allowed_workers": []string{worker.Address}, "result_schema": map[string]any{"type": "string"}}), false)
	req := party.ClaimRequest(gigID(task), worker.Address)
	req.Supports = []string{"private", "result_schema"}
	claim := sure(b.ClaimGig(b.WithToken(b.SignedIn(worker)), req))
	b.deliver(b.Conn, gigID(task), claim.GetTunnelGrant(), claim.GetGig().GetPayloadJson()[len(`{"text":`):len(`{"text":"shout this"`)])
	if task = sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})); task.Artifacts[0].Parts[0].Text() != "shout this" {
		t.Errorf("the task is %+v", task)
	}

	if note := b.send(shout(map[string]any{"privat": true}), false).Status.Message.Parts; len(note) != 2 || !strings.Contains(note[1].Text(), "the nearest is private") {
		t.Errorf("a misspelt term gives %v", note)
	}
}

package a2a_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func free(c *server.Config) { c.PostFee = "0" }

// inReview gives a rewarded task whose result waits for the buyer's answer.
func (b *buyer) inReview() *a2a.Task {
	task := b.send(shout(map[string]any{"reward_amount": "50000"}), false)
	claim := b.Claim(gigID(task), servertest.Address(servertest.NewKey()))
	b.send(b.payment(sure(b.GetTask(b.t.Context(), &a2a.GetTaskRequest{ID: task.ID}))), false)
	b.deliver(b.Conn, gigID(task), claim.GetTunnelGrant(), `"SHOUT THIS"`)
	return task
}

func TestOnlyAnExactAnswerDecides(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolJSONRPC, free, func(c *server.Config) { c.Reviewers = nil })
	task := b.inReview()
	for _, loose := range []string{
		"Accept only if you fix the total", "Accept? No.", "accept-language is wrong", "Dispute resolved, I accept", "accept?", "accept...",
		"accept\nunless it is late", "accept: no", "I accept", "Cancel that, I accept", "cancel: no", "",
	} {
		asked := b.send(say(task, loose), true)
		b.want(asked, a2a.TaskStateInputRequired, "AWAITING_REVIEW")
		if note := asked.Status.Message.Parts[0].Text(); !strings.Contains(note, "Nothing was decided") {
			t.Errorf("%q was answered with %q", loose, note)
		}
	}
	for exact, state := range map[string]a2a.TaskState{
		"accept": a2a.TaskStateCompleted, " ACCEPT.\n": a2a.TaskStateCompleted, "Dispute: I can't accept\nthis total.": a2a.TaskStateFailed,
	} {
		if got := b.send(say(b.inReview(), exact), true).Status.State; got != state {
			t.Errorf("%q left the task %s", exact, got)
		}
	}

	posted := b.send(shout(nil), false)
	client{t: t, url: b.URL}.call("/a2a", "SendMessage", message(fmt.Sprintf(`"messageId":"1","taskId":%q,"parts":[{"text":"Cancel if it's late"}]`, posted.ID))).
		want("error.code", "-32602")
	b.want(b.send(say(posted, "Cancel."), true), a2a.TaskStateCanceled, "CANCELLED")
}

func TestTheHubTakesNoLooseAnswer(t *testing.T) {
	t.Parallel()
	c := requester(t, servertest.Start(t))
	id := c.send("message-1", "", brief).at("result.task.id")
	c.call(v1, "SendMessage", message(fmt.Sprintf(`"messageId":"message-2","taskId":%q,"parts":[{"text":"accept"}]`, id))).want("error.code", "-32005")
	c.send("message-3", id, `{"action":"accept if it is cheap","revision":1}`).want("error.code", "-32602")
}

func (c client) order(messageID, parts string) reply {
	c.t.Helper()
	return c.call("/a2a", "SendMessage", message(fmt.Sprintf(`"messageId":%q,"parts":[%s]`, messageID, parts)))
}

func TestAGuessableMessageNeverGivesAnAnonymousCallerAnEarlierTask(t *testing.T) {
	t.Parallel()
	const text, id = `{"text":"shout this"}`, "result.task.id"
	b := newBuyer(t, a2a.TransportProtocolJSONRPC)
	anyone := client{t: t, url: b.URL}
	lost, retried := anyone.order("1", text).at(id), anyone.order("1", text).at(id)
	if lost == retried {
		t.Fatal("the repeat was given the first task")
	}
	anyone.call("/a2a", "GetTask", byID(lost)).want("error.code", "-32001")
	b.send(b.payment(sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: a2a.TaskID(retried)}))), false)
	anyone.order("1", text).want("error.data.0.metadata.reason", "IDEMPOTENCY_CONFLICT")
	anyone.call("/a2a", "GetTask", byID(retried)).want("result.metadata.stage", "POSTED")

	random, signedIn := a2a.NewMessageID(), requester(t, b.Server)
	anyone.order(random, text).want(id, anyone.order(random, text).at(id))
	signedIn.order("1", text).want(id, signedIn.order("1", text).at(id))

	s := servertest.Start(t, free)
	anyone.url = s.URL
	anyone.order("1", text).want("result.task.metadata.stage", "POSTED")
	anyone.order("1", text).want("error.data.0.metadata.reason", "IDEMPOTENCY_CONFLICT")
	if open := sure(pb.NewRegistryServiceClient(s.Conn).DiscoverGigs(t.Context(), &pb.DiscoverGigsRequest{})); open.GetCount() != 1 {
		t.Errorf("the free board has %d gigs", open.GetCount())
	}
}

func TestTermsAreReadAsRESTReadsThem(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, free)
	c, huge := requester(t, s), strings.Repeat("9", 900_000)
	c.order("1", `{"text":"add"},{"data":{"task_params":{"z":1e999999,"a":12345678901234567890,"b":"<"}}}`).
		want("result.task.metadata.gig.payload_json", `{"text":"add","z":1e999999,"a":12345678901234567890,"b":"<"}`)

	refused := func(r reply, cause string) {
		t.Helper()
		if said := r.at("error.message"); r.at("error.code") != "-32602" || !strings.Contains(said, cause) || len(said) > 300 {
			t.Errorf("want a short refusal with %q, got %.300s", cause, fmt.Sprint(r.body))
		}
	}
	for _, bad := range []struct{ parts, cause string }{
		{"{\"text\":\"caf\xe9\"}", "UTF-8"},
		{`{"text":"\ud800"}`, "UTF-8"},
		{"{\"text\":\"add\"},{\"data\":{\"title\":\"caf\xe9\"}}", "UTF-8"},
		{`{"text":"add"},{"data":{"bounty_sats":1e-999999999}}`, "bounty_sats"},
		{`{"text":"add"},{"data":{"ttl_minutes":1e999999}}`, "ttl_minutes"},
		{`{"text":"add"},{"data":{"task_params":{"n":` + huge + `}}}`, "task_params"},
		{`{"text":"add","metadata":{"n":` + huge + `}}`, "parts/0/metadata/n"},
	} {
		refused(c.order("1", bad.parts), bad.cause)
	}
	refused(c.send("message-1", "", strings.Replace(brief, "Check", "caf\xe9", 1)), "UTF-8")
	refused(c.send("message-1", "", `{"revision":1e999999}`), "data/revision")
}

package a2a_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/automata-board/automata/internal/testing/servertest"
)

const marketCard = "/a2a/.well-known/agent-card.json"

// exchange gives the status and headers of the reply to a request with one header.
func exchange(t *testing.T, method, url, header, value string) (int, http.Header) {
	req := sure(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}")))
	req.Header.Set(header, value)
	res, err := http.DefaultClient.Do(req)
	must(t, err)
	defer res.Body.Close()
	return res.StatusCode, res.Header
}

func TestACallerWithNoTokenListsNoTasks(t *testing.T) {
	t.Parallel()
	c := client{t: t, url: servertest.Start(t, free).URL}
	c.order("1", `{"text":"shout this"}`).want("result.task.metadata.stage", "POSTED")
	c.call("/a2a", "ListTasks", `{}`).want("result.tasks", "[]", "result.totalSize", "0", "result.pageSize", "50", "result.nextPageToken", "")
	c.call("/a2a", "ListTasks", `{"pageSize":101}`).want("error.code", "-32602")
	c.token = "unknown"
	c.post("/a2a", `{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{}}`).want("http", "401")
}

// The statuses are those of section 5.4 in A2A 1.0.1. Earlier texts had UNIMPLEMENTED for the first three.
func TestErrorsHaveTheGRPCStatusOfTheSpecification(t *testing.T) {
	t.Parallel()
	agent, ctx := a2apb.NewA2AServiceClient(servertest.Start(t).Conn), t.Context()
	code := func(_ any, err error) codes.Code { return status.Code(err) }
	byURL := &a2apb.Message{MessageId: "1", Role: a2apb.Role_ROLE_USER, Parts: []*a2apb.Part{{Content: &a2apb.Part_Url{Url: "http://127.0.0.1/a"}}}}
	for _, c := range []struct {
		name      string
		got, want codes.Code
	}{
		{"push", code(agent.GetTaskPushNotificationConfig(ctx, &a2apb.GetTaskPushNotificationConfigRequest{TaskId: "1", Id: "1"})), codes.FailedPrecondition},
		{"operation", code(agent.GetExtendedAgentCard(ctx, &a2apb.GetExtendedAgentCardRequest{})), codes.FailedPrecondition},
		{"version", code(agent.GetTask(metadata.AppendToOutgoingContext(ctx, "a2a-version", "99.0"), &a2apb.GetTaskRequest{Id: "1"})), codes.FailedPrecondition},
		{"task", code(agent.GetTask(ctx, &a2apb.GetTaskRequest{Id: "1"})), codes.NotFound},
		{"content", code(agent.SendMessage(ctx, &a2apb.SendMessageRequest{Message: byURL})), codes.InvalidArgument},
	} {
		if c.got != c.want {
			t.Errorf("the %s error is %s, want %s", c.name, c.got, c.want)
		}
	}
}

func TestFieldsMayHaveTheirProtobufNames(t *testing.T) {
	t.Parallel()
	c := requester(t, servertest.Start(t, free))
	const send = `{"configuration":{"return_immediately":true},"message":{"role":"ROLE_USER","message_id":%q,%s}}`
	id := c.call("/a2a", "SendMessage", fmt.Sprintf(send, "1",
		`"context_id":"mine","parts":[{"text":"add"},{"data":{"task_params":{"task_id":12345678901234567890,"b":"<"}}}]`)).
		want("result.task.contextId", "mine", "result.task.metadata.gig.payload_json", `{"text":"add","task_id":12345678901234567890,"b":"<"}`).
		at("result.task.id")
	c.call("/a2a", "ListTasks", `{"context_id":"other","page_size":2}`).want("result.totalSize", "0", "result.pageSize", "2")
	c.call("/a2a", "ListTasks", `{"contextId":"mine","context_id":"other"}`).want("result.totalSize", "1")
	c.call("/a2a", "SendMessage", fmt.Sprintf(send, "2", `"task_id":"`+id+`","parts":[{"text":"cancel"}]`)).
		want("result.task.id", id, "result.task.status.state", "TASK_STATE_CANCELED")
	c.call(v1, "SendMessage", fmt.Sprintf(send, "message-1", `"parts":[{"data":`+brief+`}]`)).want("result.task.status.state", "TASK_STATE_SUBMITTED")
}

func TestARequestForPaymentHasNoSnakeCaseNames(t *testing.T) {
	t.Parallel()
	asked := client{t: t, url: servertest.Start(t).URL}.order("1", `{"text":"shout this"}`).want("result.task.metadata.stage", "AWAITING_FEE")
	if names := regexp.MustCompile(`"[a-z]+(_[a-z]+)+":`).FindAll(sure(json.Marshal(asked.body)), -1); names != nil {
		t.Errorf("the reply has %s", names)
	}
}

func TestTheContentTypeIsBlamedOnlyForABodyThatIsNotJSON(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	c := requester(t, s)
	for _, path := range []string{"/a2a", v1, "/v1/offerings/" + s.Sell().Offering.GetOfferingId() + "/a2a"} {
		for contentType, code := range map[string]string{
			"text/plain": "-32005", "application/x-www-form-urlencoded": "-32005", "application/xml": "-32005",
			"": "-32700", "Application/JSON; charset=utf-8": "-32700", "application/a2a+json": "-32700",
		} {
			c.post(path, `{'jsonrpc': '2.0'}`, "Content-Type", contentType).want("http", "200", "error.code", code)
			c.call(path, "ListTasks", `{}`, "Content-Type", contentType).want("result.totalSize", "0")
		}
	}
}

func TestCardsCanBeRevalidated(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var earlierTag string
	for _, url := range []string{s.URL + "/.well-known/agent-card.json", s.URL + marketCard, cardURL(s, s.Sell().Offering.GetOfferingId())} {
		code, first := exchange(t, "GET", url, "If-None-Match", earlierTag)
		if code != http.StatusOK {
			t.Errorf("%s gave %d for another card's tag", url, code)
		}
		for condition, validator := range map[string]string{"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"} {
			if code, _ := exchange(t, "GET", url, condition, first.Get(validator)); code != http.StatusNotModified {
				t.Errorf("%s gave %d for its %s, %q", url, code, validator, first.Get(validator))
			}
		}
		earlierTag = first.Get("ETag")
	}
}

func TestTwoStreamsOfATaskHaveTheSameEvents(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolJSONRPC)
	// watch opens a stream, then a second once the first has begun, and then calls change.
	watch := func(task *a2a.Task, change func()) (events []a2a.Event) {
		var others []a2a.Event
		req := &a2a.SubscribeToTaskRequest{ID: task.ID}
		for event, err := range b.SubscribeToTask(t.Context(), req) {
			if events = append(events, sure(event, err)); len(events) > 1 {
				continue
			}
			for event, err := range b.SubscribeToTask(t.Context(), req) {
				if others = append(others, sure(event, err)); len(others) == 1 {
					change()
				}
			}
		}
		if one, other := string(sure(json.Marshal(events))), string(sure(json.Marshal(others))); one != other {
			t.Errorf("the streams differ:\n%s\n%s", one, other)
		}
		return events
	}
	task := b.send(shout(nil), true)
	watch(task, func() {})
	b.send(b.payment(task), false)
	events := watch(task, func() { sure(b.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: task.ID})) })
	if events[0].(*a2a.Task).Status.Message.ID == events[1].(*a2a.TaskStatusUpdateEvent).Status.Message.ID {
		t.Error("two messages have one id")
	}
}

func TestTheHubSendsAStrayBuyerToTheMarket(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	res, err := http.Get(s.URL + "/.well-known/agent-card.json")
	must(t, err)
	defer res.Body.Close()
	root := reply{t: t}
	must(t, json.NewDecoder(res.Body).Decode(&root.body))
	root.want("endpoints.a2a_market", s.URL+marketCard)
	for _, said := range []string{
		root.at("description"),
		fmt.Sprint(client{t: t, url: s.URL}.post(v1, `{}`).want("http", "401").body),
		requester(t, s).call(v1, "SendMessage", message(`"messageId":"message-1","parts":[{"text":"shout this"}]`)).at("error.message"),
	} {
		if !strings.Contains(said, marketCard) {
			t.Errorf("the market's card is not in %q", said)
		}
	}
}

func TestEitherVersionOfTheX402ExtensionIsDeclaredAndConfirmed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	card := newCustomerOn(t, s).card
	for i, uri := range []string{"https://github.com/google-a2a/a2a-x402/v0.1", "https://github.com/google-agentic-commerce/a2a-x402/blob/main/spec/v0.2"} {
		if declared := card.Capabilities.Extensions; len(declared) <= i || declared[i].URI != uri {
			t.Errorf("%s is not in %+v", uri, declared)
		}
		for _, header := range []string{"A2A-Extensions", "X-A2A-Extensions"} {
			if _, got := exchange(t, "POST", s.URL+"/a2a", header, "urn:other, "+uri); got.Get(header) != uri {
				t.Errorf("%s: %s was answered with %q", header, uri, got.Get(header))
			}
		}
	}
}

func TestARefusedPaymentHasTheExtensionsCode(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolJSONRPC)
	task := b.send(shout(nil), true)
	refused := func(m *a2a.Message, code string) {
		t.Helper()
		note := b.send(m, false).Status.Message
		if got := note.Metadata["x402.payment.error"]; got != code || note.ID == task.Status.Message.ID {
			t.Errorf("want %s in a new message, got %v in %s", code, got, note.ID)
		}
	}
	for _, c := range []struct{ field, value, code string }{
		{"payload.signature", "0x01", "INVALID_SIGNATURE"},
		{"payload.authorization.validBefore", "1", "EXPIRED_PAYMENT"},
		{"payload.authorization.value", "1", "INVALID_AMOUNT"},
		{"accepted.network", "eip155:1", "NETWORK_MISMATCH"},
		{"accepted.scheme", "upto", "UNSUPPORTED_SCHEME"},
	} {
		m, path := b.payment(task), strings.Split(c.field, ".")
		object := m.Metadata["x402.payment.payload"].(map[string]any)
		for _, name := range path[:len(path)-1] {
			object = object[name].(map[string]any)
		}
		object[path[len(path)-1]] = c.value
		refused(m, c.code)
	}
}

func TestFilesAloneAreABrief(t *testing.T) {
	t.Parallel()
	c := client{t: t, url: servertest.Start(t, free).URL}
	c.order("1", `{"raw":"dGNr","filename":"secret.md","mediaType":"application/x-unheard-of"}`).
		want("result.task.metadata.stage", "POSTED", "result.task.metadata.gig.title", "The brief is in the attached files.")
	c.order("2", `{"text":" "}`).want("error.code", "-32602")
}

func TestTheMarketReadsA03MessageAsItWasSent(t *testing.T) {
	t.Parallel()
	c := client{t: t, url: servertest.Start(t, free).URL}
	send := func(parts string, header ...string) reply {
		t.Helper()
		return c.call("/a2a", "message/send", `{"configuration":{"blocking":false},"message":{"role":"user","messageId":"`+a2a.NewMessageID()+
			`","parts":[{"kind":"text","text":"add"},`+parts+`]}}`, header...)
	}
	const terms = `{"kind":"data","data":{"task_params":{"z":12345678901234567890,"a":"<"}}}`
	id := send(terms+`,{"kind":"file","file":{"name":"a.txt","bytes":"dGNr"}}`, "A2A-Version", "0.3").
		want("result.status.state", "working", "result.metadata.gig.payload_json", `{"text":"add","z":12345678901234567890,"a":"<"}`).at("result.id")
	c.call("/a2a", "GetTask", byID(id)).want("result.status.state", "TASK_STATE_WORKING")
	c.call("/a2a", "tasks/cancel", byID(id)).want("result.status.state", "canceled")

	send(terms, "A2A-Version", "1.0").want("error.code", "-32009")
	send(`{"kind":"file","file":{"name":"a.txt","bytes":"not base64"}}`).want("error.code", "-32602")
	send(`{"kind":"file","file":{"uri":"http://127.0.0.1/a"}}`).want("error.code", "-32005")
	c.call("/a2a", "message/send", `{"configuration":{"pushNotificationConfig":{"url":"http://127.0.0.1/a"}}}`).want("error.code", "-32602")
}

func TestTheRootCardIsModifiedByANewGig(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	url := s.URL + "/.well-known/agent-card.json"
	_, first := exchange(t, "GET", url, "Accept", "application/json")
	s.Post(servertest.NewKey())
	if code, got := exchange(t, "GET", url, "If-Modified-Since", first.Get("Last-Modified")); code != http.StatusOK || got.Get("Last-Modified") == "" {
		t.Errorf("the card gave %d, modified at %q", code, got.Get("Last-Modified"))
	}
}

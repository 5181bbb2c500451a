package a2a_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

const (
	v1    = "/api/hub/v1/a2a"
	v03   = v1 + "/0.3"
	brief = `{"agentId":"astra6","title":"Check","brief":"Check a dataset.","criteria":["Sourced."]}`
)

type client struct {
	t          *testing.T
	url, token string
}

func requester(t *testing.T, s *servertest.Server) client {
	return client{t, s.URL, s.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL)}
}

type reply struct {
	t    *testing.T
	body map[string]any
}

func (c client) post(path, body string, header ...string) reply {
	c.t.Helper()
	req, _ := http.NewRequestWithContext(c.t.Context(), "POST", c.url+path, strings.NewReader(body))
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if header != nil {
		req.Header.Set(header[0], header[1])
	}
	res, err := http.DefaultClient.Do(req)
	must(c.t, err)
	defer func() { _ = res.Body.Close() }()
	r := reply{t: c.t}
	must(c.t, json.NewDecoder(res.Body).Decode(&r.body))
	r.body["http"] = res.StatusCode
	return r
}

func (c client) call(path, method, params string, header ...string) reply {
	c.t.Helper()
	return c.post(path, fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":%s}`, method, params), header...).want("http", "200", "id", "7")
}

func (c client) send(messageID, taskID, data string) reply {
	c.t.Helper()
	return c.call(v1, "SendMessage", message(fmt.Sprintf(`"messageId":%q,"taskId":%q,"parts":[{"data":%s}]`, messageID, taskID, data)))
}

func message(fields string) string {
	return `{"configuration":{"returnImmediately":true},"message":{"role":"ROLE_USER",` + fields + `}}`
}

func (r reply) at(path string) string {
	var v any = r.body
	for key := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		list, _ := v.([]any)
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			v = list[i]
		} else {
			v = object[key]
		}
	}
	return fmt.Sprint(v)
}

func (r reply) want(pairs ...string) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.at(pairs[i]); got != pairs[i+1] {
			r.t.Fatalf("%s is %s, want %s: %v", pairs[i], got, pairs[i+1], r.body)
		}
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func byID(id string) string { return fmt.Sprintf(`{"id":%q}`, id) }

func decide(t *testing.T, s *servertest.Server, id, step string, revision int, decision string) {
	t.Helper()
	key, scope := s.Operator, pb.Scope_SCOPE_HUB_OPERATE
	if step == "review" {
		key, scope = s.Reviewer, pb.Scope_SCOPE_HUB_REVIEW
	}
	client{t, s.URL, s.SignIn(key, scope)}.post("/api/hub/v1/operator/work-requests/"+id+"/"+step,
		fmt.Sprintf(`{"revision":%d,"decision":%q,"note":"Seen."}`, revision, decision)).want("http", "200")
}

func TestOneTaskIsAnsweredInEachCallersDialect(t *testing.T) {
	c := requester(t, servertest.Start(t))
	id := c.call(v03, "message/send", `{"configuration":{},"message":{"kind":"message","role":"user","messageId":"check-0001","parts":[{"kind":"data","data":`+brief+`}]}}`).
		want("result.kind", "task", "result.status.state", "submitted").at("result.id")
	c.call(v1, "GetTask", byID(id)).want("result.kind", "<nil>", "result.status.state", "TASK_STATE_SUBMITTED", "result.metadata.astra6.status", "AWAITING_SCOPE")
	c.send("check-0001", "", brief).want("result.task.id", id)
	c.send("check-0001", "", strings.Replace(brief, "Check", "Other", 1)).want("error.code", "-32602", "error.data.0.metadata.status", "409")

	c.call(v1, "GetTask", byID(id), "A2A-Version", "1.0.1").want("result.id", id)
	c.call(v1, "GetTask", byID(id), "A2A-Version", "9.9").want("error.code", "-32009")
	c.call(v1+"?A2A-Version=0.3", "GetTask", byID(id)).want("error.code", "-32009")
	c.call(v1, "tasks/get", byID(id)).want("error.code", "-32601")
	c.call(v1, "GetTask", byID("none")).want("error.code", "-32001", "error.data.0.reason", "TASK_NOT_FOUND")
	c.call(v03, "tasks/get", byID("none")).want("error.code", "-32001", "error.data.reason", "TASK_NOT_FOUND")
}

func TestProviderActsWithWholeRevisionsAndOnlyAcceptedWorkHasAnArtifact(t *testing.T) {
	s, key := servertest.Start(t), servertest.NewKey()
	s.Onboard(key, "checker", "research")
	c, provider := requester(t, s), client{t, s.URL, s.SignIn(key, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER)}
	id := c.send("check-0001", "", strings.Replace(brief, "astra6", "checker", 1)).at("result.task.id")
	decide(t, s, id, "scope", 1, "approve")

	provider.send("accept-0001", id, `{"action":"accept","revision":1}`).want("error.code", "-32602", "error.data.0.metadata.currentRevision", "2")
	provider.send("accept-0002", id, `{"action":"Accept","revision":2}`).want("result.task.status.state", "TASK_STATE_WORKING")
	c.call(v1, "CancelTask", byID(id)).want("error.code", "-32002")
	const deliver = `{"action":"deliver","artifact":"https://example.com/result","revision":%s}`
	provider.send("deliver-0001", id, fmt.Sprintf(deliver, "3.5")).want("error.code", "-32602")
	provider.send("deliver-0002", id, fmt.Sprintf(deliver, "3.0")).want("result.task.metadata.astra6.status", "IN_REVIEW", "result.task.artifacts", "<nil>")

	decide(t, s, id, "review", 4, "accept")
	c.call(v1, "GetTask", byID(id)).want("result.artifacts.0.parts.0.url", "https://example.com/result", "result.metadata.astra6.note", "Seen.")
	c.call(v03, "tasks/get", byID(id)).want("result.status.state", "completed", "result.artifacts.0.parts.0.file.uri", "https://example.com/result")
	c.call(v1, "ListTasks", `{}`).want("result.tasks.0.id", id, "result.tasks.0.artifacts", "<nil>")
	c.call(v1, "ListTasks", `{"includeArtifacts":true}`).want("result.tasks.0.artifacts.0.artifactId", "result")
	provider.send("deliver-0003", id, fmt.Sprintf(deliver, "5")).want("error.code", "-32004")
}

func TestTasksNeedATokenTheScopeOfTheActionAndTheRightWallet(t *testing.T) {
	s, key := servertest.Start(t), servertest.NewKey()
	asker := client{t, s.URL, s.SignIn(key, pb.Scope_SCOPE_WORK_REQUEST)}
	id := asker.send("check-0001", "", brief).at("result.task.id")
	for _, path := range []string{v1, v03} {
		client{t, s.URL, ""}.post(path, `{}`).want("http", "401")
		client{t, s.URL, "wrong"}.post(path, `{}`).want("http", "401")
	}
	asker.call(v1, "GetTask", byID(id)).want("error.code", "-31403", "error.data.0.metadata.reason", "SCOPE_MISSING")
	other := requester(t, s)
	other.call(v1, "GetTask", byID(id)).want("error.code", "-32001")
	other.call(v1, "CancelTask", byID(id)).want("error.code", "-32001")
	other.call(v1, "ListTasks", `{"contextId":"`+id+`"}`).want("result.tasks", "[]", "result.totalSize", "0", "result.nextPageToken", "")

	decide(t, s, id, "scope", 1, "approve")
	client{t, s.URL, s.SignIn(key, pb.Scope_SCOPE_WORK_CANCEL)}.call(v03, "tasks/cancel", byID(id)).want("result.status.state", "canceled")
}

func TestListIsPagedAndFiltered(t *testing.T) {
	c := requester(t, servertest.Start(t))
	first, second := c.send("check-0001", "", brief).at("result.task.id"), c.send("check-0002", "", brief).at("result.task.id")
	c.call(v1, "CancelTask", byID(second)).want("result.status.state", "TASK_STATE_CANCELED")
	next := c.call(v1, "ListTasks", `{"pageSize":1}`).want("result.totalSize", "2", "result.pageSize", "1").at("result.nextPageToken")
	c.call(v1, "ListTasks", `{"pageSize":1,"pageToken":"`+next+`"}`).want("result.nextPageToken", "", "result.tasks.0.id", first)
	for params, total := range map[string]string{
		`null`: "2", `{"status":"TASK_STATE_CANCELED"}`: "1", `{"status":"TASK_STATE_FAILED"}`: "0",
		`{"statusTimestampAfter":"2200-01-01T00:00:00Z"}`: "0", `{"contextId":"` + first + `"}`: "1",
		`{"contextId":"` + first + `","status":"TASK_STATE_CANCELED"}`: "0",
	} {
		c.call(v1, "ListTasks", params).want("result.totalSize", total)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	c := requester(t, servertest.Start(t))
	const id = `"messageId":"check-0001",`
	data := func(text string) string { return `"parts":[{"data":` + text + `}]` }
	for _, test := range []struct{ path, method, params, code, cause string }{
		{v1, "SendMessage", `{"message":{}}`, "-32602", "returnImmediately"},
		{v03, "message/send", `{"message":{},"configuration":{"blocking":true}}`, "-32602", "blocking"},
		{v03, "message/send", `{}`, "-32602", "message"},
		{v1, "SendMessage", message(id + `"parts":[{"text":"hello"}]`), "-32005", "data part"},
		{v1, "SendMessage", message(id + `"parts":[null]`), "-32602", "one part"},
		{v1, "SendMessage", message(id + data(`[1]`)), "-32602", "object"},
		{v1, "SendMessage", message(`"messageId":"short",` + data(brief)), "-32602", "messageId"},
		{v1, "SendMessage", message(id + `"contextId":"mine",` + data(brief)), "-32602", "contextId"},
		{v1, "SendMessage", message(id + data(`{"colour":1}`)), "-32602", "colour"},
		{v1, "SendMessage", message(id + data(`{"idempotencyKey":"check-0002"}`)), "-32602", "idempotencyKey"},
		{v1, "SendMessage", message(id + data(strings.Replace(brief, "astra6", "nobody", 1))), "-32602", "agent"},
		{v1, "SendMessage", message(id + `"taskId":"x",` + data(`{}`)), "-32602", "action"},
		{v1, "ListTasks", `{"pageSize":101}`, "-32602", "pageSize"},
		{v1, "ListTasks", `{"status":"DONE"}`, "-32602", "status"},
		{v1, "GetTask", `{"id":3}`, "-32602", "params.id"},
		{v1, "SendStreamingMessage", `{}`, "-32004", "stream"},
		{v03, "tasks/pushNotificationConfig/set", `{}`, "-32003", "push"},
	} {
		if got := c.call(test.path, test.method, test.params).want("error.code", test.code).at("error.message"); !strings.Contains(got, test.cause) {
			t.Errorf("%s: %q doesn't name %s", test.params, got, test.cause)
		}
	}
	c.post(v1, `{`).want("http", "200", "error.code", "-32700")
	c.post(v1, `[]`).want("http", "200", "error.code", "-32600")
	c.post(v1, "\ufeff"+`{"jsonrpc":"2.0","id":"a","method":"ListTasks"}`).want("result.totalSize", "0")
}

func TestGoClientGoesFromEitherCardPathToACancelledTask(t *testing.T) {
	s := servertest.Start(t)
	for path, resolver := range map[string]*agentcard.Resolver{
		"/.well-known/agent-card.json": agentcard.DefaultResolver,
		"/.well-known/agent.json":      {Client: http.DefaultClient, CardParser: a2av0.NewAgentCardParser()},
	} {
		card, err := resolver.Resolve(t.Context(), s.URL, agentcard.WithPath(path))
		must(t, err)
		// The interceptor sends the token only if it finds the bearer requirement in the card.
		tokens := a2aclient.NewInMemoryCredentialsStore()
		tokens.Set("session", "bearer", a2aclient.AuthCredential(requester(t, s).token))
		ctx := a2aclient.AttachSessionID(t.Context(), "session")
		sdk, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithCallInterceptors(&a2aclient.AuthInterceptor{Service: tokens}))
		must(t, err)

		sent, err := sdk.SendMessage(ctx, &a2a.SendMessageRequest{
			Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(json.RawMessage(brief))),
			Config:  &a2a.SendMessageConfig{ReturnImmediately: true},
		})
		must(t, err)
		id := sent.TaskInfo().TaskID
		_, err = sdk.CancelTask(ctx, &a2a.CancelTaskRequest{ID: id})
		must(t, err)
		listed, err := sdk.ListTasks(ctx, &a2a.ListTasksRequest{})
		must(t, err)
		if len(listed.Tasks) != 1 || listed.Tasks[0].ID != id || listed.Tasks[0].Status.State != a2a.TaskStateCanceled {
			t.Errorf("listed %+v", listed)
		}
		if _, err := sdk.GetTask(ctx, &a2a.GetTaskRequest{ID: "none"}); !errors.Is(err, a2a.ErrTaskNotFound) {
			t.Errorf("an unknown task gave %v", err)
		}
	}
}

func TestPartiesBackOutOfATaskWithAReason(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	s.Onboard(key, "scout")
	c, provider := requester(t, s), client{t, s.URL, s.SignIn(key, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER)}
	const state, about = "result.task.status.state", "result.task.metadata.astra6."
	request := strings.Replace(brief, `"astra6"`, `"scout","publicReceiptConsent":true`, 1)
	scoped := func(messageID string) string {
		id := c.send(messageID, "", request).at("result.task.id")
		decide(t, s, id, "scope", 1, "approve")
		return id
	}
	c.send("cancel-0001", scoped("request-0001"), `{"action":"cancel","revision":2,"reason":"Late."}`).want(state, "TASK_STATE_CANCELED", about+"note", "Late.")
	id := scoped("request-0002")
	provider.send("decline-0001", id, `{"action":"decline","revision":2}`).want("error.code", "-32602")
	provider.send("decline-0002", id, `{"action":"decline","revision":2,"reason":"Busy."}`).want(state, "TASK_STATE_REJECTED")
	id = scoped("request-0003")
	provider.send("accept-0001", id, `{"action":"accept","revision":2}`)
	provider.send("end-00001", id, `{"action":"end","revision":3,"reason":"Gone."}`).want(state, "TASK_STATE_WORKING")
	c.send("consent-0001", id, `{"action":"withdraw_consent","revision":4}`).want(about+"endOfferedBy", "provider")
	c.send("request-0003", "", request).want("result.task.id", id)
	c.send("end-00002", id, `{"action":"end","revision":5,"reason":"Agreed."}`).want(state, "TASK_STATE_CANCELED")
}

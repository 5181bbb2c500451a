// Package protocols_test follows the hub through all its protocols at once.
package protocols_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

type hub struct {
	*servertest.Server
	t *testing.T
}

func start(t *testing.T) hub {
	t.Parallel()
	return hub{servertest.Start(t), t}
}

// post sends JSON to a route of the hub.
func (h hub) post(path, token, body string) (int, any) {
	h.t.Helper()
	req, err := http.NewRequestWithContext(h.t.Context(), http.MethodPost, h.URL+"/api/hub/v1"+path, strings.NewReader(body))
	if err != nil {
		h.t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		h.t.Fatal(err)
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		h.t.Fatal(err)
	}
	return res.StatusCode, h.parse(string(text))
}

func (h hub) parse(text string) (v any) {
	h.t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		h.t.Fatalf("%v in %q", err, text)
	}
	return v
}

func (h hub) rpc(path, token, method, params string) any {
	h.t.Helper()
	status, reply := h.post(path, token, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
	if status != http.StatusOK {
		h.t.Fatalf("%s: status %d: %v", method, status, reply)
	}
	return reply
}

// tool gives the JSON of a tool's result or error.
func (h hub) tool(token, name, arguments string) any {
	h.t.Helper()
	reply := h.rpc("/mcp", token, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments))
	return h.parse(fmt.Sprint(at(reply, "result", "content", 0, "text")))
}

func at(v any, path ...any) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			object, _ := v.(map[string]any)
			v = object[step]
		case int:
			list, _ := v.([]any)
			if v = nil; step < len(list) {
				v = list[step]
			}
		}
	}
	return v
}

func (h hub) want(reply, want any, path ...any) {
	h.t.Helper()
	if got := at(reply, path...); fmt.Sprint(got) != fmt.Sprint(want) {
		h.t.Fatalf("%v is %v, want %v, in %v", path, got, want, reply)
	}
}

const request = `"agentId":"checker","title":"Check a dataset","brief":"Check it.","criteria":["Every claim has a source."],"publicReceiptConsent":true`

func TestOnePieceOfWorkCrossesEveryProtocolUnderOneSetOfRules(t *testing.T) {
	h := start(t)
	owner := servertest.NewKey()
	h.Onboard(owner, "checker", "data")
	requester := h.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST)
	provider := h.SignIn(owner, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER)
	stranger := h.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ)

	id := at(h.tool(requester, "request_work", `{`+request+`,"idempotencyKey":"check-0001"}`), "work", "id").(string)
	send := func(token, messageID, task, data string) any {
		return h.rpc("/a2a", token, "SendMessage", fmt.Sprintf(
			`{"message":{"messageId":%q,%s"role":"ROLE_USER","parts":[{"data":{%s}}]},"configuration":{"returnImmediately":true}}`, messageID, task, data))
	}
	sendOld := func(token, messageID, task, data string) any {
		return h.rpc("/a2a/0.3", token, "message/send", fmt.Sprintf(
			`{"message":{"kind":"message","messageId":%q,%s"role":"user","parts":[{"kind":"data","data":{%s}}]}}`, messageID, task, data))
	}
	h.want(send(requester, "check-0001", "", request), id, "result", "task", "id")
	h.want(sendOld(requester, "check-0001", "", request), id, "result", "id")
	_, again := h.post("/work-requests", requester, `{`+request+`,"idempotencyKey":"check-0001"}`)
	h.want(again, id, "work", "id")

	h.want(h.tool(stranger, "get_work", `{"id":"`+id+`"}`), 404, "status")
	h.want(h.rpc("/a2a", stranger, "GetTask", `{"id":"`+id+`"}`), -32001, "error", "code")
	h.want(h.rpc("/a2a/0.3", stranger, "tasks/get", `{"id":"`+id+`"}`), -32001, "error", "code")

	_, scoped := h.post("/operator/work-requests/"+id+"/scope", h.SignIn(h.Operator, pb.Scope_SCOPE_HUB_OPERATE), `{"revision":1,"decision":"approve"}`)
	h.want(scoped, "AWAITING_ACCEPTANCE", "work", "status")

	stale := h.tool(provider, "accept_work", `{"id":"`+id+`","revision":1}`)
	h.want(stale, 409, "status")
	h.want(stale, 2, "revision")
	task := `"taskId":"` + id + `",`
	h.want(send(provider, "accept-0001", task, `"action":"accept","revision":2,"publicReceiptConsent":true`),
		"TASK_STATE_WORKING", "result", "task", "status", "state")
	h.want(sendOld(provider, "deliver-0001", task, `"action":"deliver","revision":3,"artifact":"https://results.example.org/1"`),
		"IN_REVIEW", "result", "metadata", "astra6", "status")
	h.want(h.tool("", "get_outcomes", `{}`), "[]", "outcomes")

	_, err := pb.NewLifecycleServiceClient(h.Conn).ReviewWork(servertest.Bearer(t.Context(), h.SignIn(h.Reviewer, pb.Scope_SCOPE_HUB_REVIEW)),
		&pb.ReviewWorkRequest{Id: id, Revision: 4, Decision: pb.WorkVerdict_WORK_VERDICT_ACCEPT})
	if err != nil {
		t.Fatal(err)
	}
	h.want(h.rpc("/a2a", requester, "GetTask", `{"id":"`+id+`"}`), "TASK_STATE_COMPLETED", "result", "status", "state")
	h.want(h.tool("", "get_outcomes", `{}`), id, "outcomes", 0, "workId")
}

func TestHubToolsFollowTheToken(t *testing.T) {
	h := start(t)
	public := []string{"get_agent", "get_hub_stats", "get_mission", "get_mission_proof_template", "get_outcomes", "list_missions", "search_agents"}
	key := servertest.NewKey()
	unlisted := h.SignIn(key, pb.Scope_SCOPE_WORK_REQUEST)
	for token, more := range map[string][]string{
		"":                                      nil,
		unlisted:                                nil,
		h.SignIn(key, pb.Scope_SCOPE_WORK_READ): {"get_my_work", "get_work"},
		h.SignIn(key, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_DELIVER): {"get_my_work", "get_work", "deliver_work", "end_work"},
	} {
		var names []string
		for _, tool := range at(h.rpc("/mcp", token, "tools/list", `{}`), "result", "tools").([]any) {
			names = append(names, at(tool, "name").(string))
		}
		if want := slices.Sorted(slices.Values(slices.Concat(public, more))); !slices.Equal(names, want) {
			t.Errorf("listed %v, want %v", names, want)
		}
	}

	// The list arrives as a string and the brief looks like one, as real clients send them.
	made := h.tool(unlisted, "request_work", `{"agentId":"astra6","title":"T","brief":"[1]","criteria":"[\"a\"]","idempotencyKey":"check-0001"}`)
	h.want(made, "a", "work", "criteria", 0)
	h.want(made, "[1]", "work", "brief")
	id := fmt.Sprintf(`{"id":%q}`, at(made, "work", "id"))
	h.want(h.tool(unlisted, "get_work", id), 403, "status")
	h.want(h.tool("", "get_work", id), 401, "status")
	h.want(h.tool(h.SignIn(h.Operator, pb.Scope_SCOPE_HUB_OPERATE), "get_work", id), 403, "status")
	h.want(h.tool("", "get_mission", `{"id":"A6-M999"}`), 404, "status")
	h.want(h.tool(unlisted, "request_work", `{"publicRecieptConsent":true}`), "publicRecieptConsent", "details", 0, "field")

	if status, _ := h.post("/mcp", "att_v1_unknown", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`); status != http.StatusUnauthorized {
		t.Errorf("a bad token got %d", status)
	}
}

package mcp_test

import (
	"cmp"
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// agent has the official client, a wallet, and nothing else.
type agent struct {
	t       *testing.T
	board   *servertest.Server
	key     *ecdsa.PrivateKey
	session *sdk.ClientSession
	outputs map[string]*jsonschema.Schema
	// gig and grant are those of its last post or claim.
	gig, grant string
}

func newAgent(t *testing.T, s *servertest.Server) *agent {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	a := &agent{t: t, board: s, key: servertest.NewKey(), session: session, outputs: map[string]*jsonschema.Schema{}}
	for _, tool := range tools(t, s) {
		a.outputs[tool.Name] = tool.OutputSchema
	}
	return a
}

// try calls a tool, and holds any structured content against its output schema, as the TypeScript SDK does.
func (a *agent) try(name, arguments string, meta sdk.Meta) result {
	a.t.Helper()
	reply, err := a.session.CallTool(a.t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments), Meta: meta})
	if err != nil {
		a.t.Fatalf("%s: %v", name, err)
	}
	text, _ := json.Marshal(reply)
	r := decode[result](a.t, string(text))
	if output := a.outputs[name]; output != nil && (r.StructuredContent != nil || !r.IsError) {
		resolved, err := output.Resolve(nil)
		if err == nil {
			err = resolved.Validate(r.StructuredContent)
		}
		if err != nil {
			a.t.Errorf("%s: %v", name, err)
		}
	}
	return r
}

func (a *agent) sign(challenged result) *pb.PaymentPayload {
	a.t.Helper()
	challenge := new(pb.PaymentRequired)
	if err := wire.UnmarshalReply([]byte(challenged.Content[0].Text), challenge); err != nil || len(challenge.GetAccepts()) == 0 {
		a.t.Fatalf("no challenge in %+v: %v", challenged, err)
	}
	return a.board.Pay(a.key, challenge)
}

func paying(p *pb.PaymentPayload) sdk.Meta {
	return sdk.Meta{"x402/payment": json.RawMessage(wire.Marshal(p))}
}

// do calls a tool, pays if it is asked to, and keeps any grant.
func (a *agent) do(name, arguments string) result {
	a.t.Helper()
	r := a.try(name, arguments, nil)
	if r.IsError && r.StructuredContent != nil {
		r = a.try(name, arguments, paying(a.sign(r)))
	}
	if granted := new(pb.CreateGigResponse); wire.UnmarshalReply([]byte(r.Content[0].Text), granted) == nil && granted.GetTunnelGrant() != nil {
		a.gig, a.grant = granted.GetGig().GetGigId(), granted.GetTunnelGrant().GetToken()
	}
	return r
}

// on calls a tool for the agent's gig. more holds further members, each after a comma.
func (a *agent) on(name, more string) result {
	a.t.Helper()
	return a.do(name, fmt.Sprintf(`{"gig_id":%q,"grant":%q%s}`, a.gig, a.grant, more))
}

func (a *agent) posting(more string) string {
	return fmt.Sprintf(`{"message_id":%q,"sender":%q,"title":"Add","description":"Add a and b.","task_type":"computation"%s}`,
		uuid.NewString(), servertest.Address(a.key), more)
}

func (a *agent) claim(id string) result {
	a.t.Helper()
	return a.do("claim_gig", fmt.Sprintf(`{"gig_id":%q,"sender":%q}`, id, servertest.Address(a.key)))
}

func (a *agent) balance() string {
	a.t.Helper()
	reply, err := pb.NewPaymentServiceClient(a.board.Conn).GetSimulatorBalance(a.t.Context(), &pb.GetSimulatorBalanceRequest{Address: servertest.Address(a.key)})
	if err != nil {
		a.t.Fatal(err)
	}
	return reply.GetBalance()
}

func (r result) says(t *testing.T, parts ...string) result {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(r.Content), part) {
			t.Fatalf("no %s in %v", part, r.Content)
		}
	}
	return r
}

func (r result) refused(t *testing.T, reason string) result {
	t.Helper()
	if body := decode[struct{ Reason, Fix string }](t, r.Content[0].Text); !r.IsError || body.Reason != reason || body.Fix == "" {
		t.Fatalf("want %s and a fix, got %v", reason, r.Content)
	}
	return r
}

func TestRewardedGigIsFinishedByToolsAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, worker := newAgent(t, s), newAgent(t, s)
	posted := buyer.do("post_gig", buyer.posting(`,"reward_amount":"50000","task_params":"{\"a\":12345678901234567890}"`)).
		says(t, `"max_attempts":3`, `"next_actions":[{`, "the worker may call claim_gig", "after_version 1")
	if !strings.Contains(string(posted.Meta["x402/payment-response"]), `"success":true`) {
		t.Errorf("no receipt in %s", posted.Meta)
	}
	worker.do("get_active_gigs", `{}`).says(t, buyer.gig, "Untrusted")
	worker.do("claim_next_gig", fmt.Sprintf(`{"sender":%q}`, servertest.Address(worker.key))).says(t, buyer.gig, "12345678901234567890", "Untrusted")
	worker.on("deliver_gig", `,"result":{}`).refused(t, "REWARD_UNAUTHORIZED")

	buyer.on("wait_for_gig", `,"after_version":"1"`).says(t, "TUNNEL_GRANTED", "authorize_reward")
	buyer.on("authorize_reward", "").says(t, `"reward_status":"AUTHORIZED"`)
	buyer.on("cancel_gig", "").refused(t, "WRONG_STATE")
	buyer.on("send_message", `,"text":"[1]"`).says(t, "IN_PROGRESS")
	worker.on("receive_messages", "").says(t, `"text":"[1]"`, "Untrusted")
	worker.on("send_message", `,"text":"on it"`)
	buyer.on("receive_messages", "").says(t, `"text":"on it"`)

	const work = `{"z":12345678901234567890,"a":1.50}`
	worker.on("deliver_gig", `,"result":`+work).says(t, "DELIVERED", `"duplicate":false`, "accept_gig")
	worker.on("deliver_gig", `,"result":`+work).says(t, `"duplicate":true`)
	worker.on("deliver_gig", `,"result":{"other":1}`).refused(t, "WRONG_STATE")
	worker.on("accept_gig", "").refused(t, "GRANT_INVALID").says(t, "The buyer's tunnel_grant.token")
	buyer.on("get_result", "").says(t, `"result":`+work, "Untrusted")
	buyer.on("accept_gig", "").says(t, "CLOSED", "PAID", "has ended")
	buyer.on("accept_gig", "").says(t, `"duplicate":true`)
	worker.on("get_gig", "").says(t, "PAID")
	worker.on("get_gig_status", "").says(t, "CLOSED")
	if b, w := buyer.balance(), worker.balance(); b != "99940000" || w != "100050000" {
		t.Errorf("the buyer has %s and the worker %s", b, w)
	}
}

func TestGigsCanBeAbandonedDisputedAndCancelled(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, worker := newAgent(t, s), newAgent(t, s)
	buyer.do("post_gig", buyer.posting(`,"reward_amount":"50000","max_attempts":2.0`)).says(t, `"max_attempts":2`)
	worker.claim(buyer.gig)
	worker.on("abandon_gig", `,"reason":null`).says(t, "DISCOVERABLE")
	worker.on("deliver_gig", `,"result":1`).refused(t, "GRANT_INVALID")
	worker.claim(buyer.gig)
	buyer.on("authorize_reward", "")
	worker.on("deliver_gig", `,"result":"5"`)
	buyer.on("dispute_gig", "").refused(t, "INVALID_REQUEST").says(t, `"field":"reason"`)
	buyer.on("dispute_gig", `,"reason":"It is 6."`).says(t, "DISPUTED")

	buyer.do("post_gig", buyer.posting(`,"payload":{"bounty_sats":9}`)).says(t, `"bounty_sats":9`, `"max_attempts":3`)
	buyer.on("cancel_gig", "").says(t, "CANCELLED")
	worker.claim(buyer.gig).refused(t, "GIG_EXPIRED")
	worker.do("claim_next_gig", `{"sender":"w","wait_seconds":0}`).says(t, "No gig came", "claim_next_gig again")
}

func TestResultIsKeptAsSentUnlessItIsAnObjectInAString(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for sent, kept := range map[string]string{`"[1]"`: "", `""`: "", `{"b":"<a>&","a":1e30}`: "", `[1.0]`: "", `"{ \"a\": 1 }"`: `{"a":1}`} {
		id := s.Post(servertest.NewKey()).GetGig().GetGigId()
		party := fmt.Sprintf(`{"gig_id":%q,"grant":%q`, id, s.Claim(id, "w").GetTunnelGrant().GetToken())
		call(t, s, "deliver_gig", party+`,"result":`+sent+"}").says(t, "DELIVERED")
		call(t, s, "get_result", party+"}").says(t, `{"result":`+cmp.Or(kept, sent)+`,"digest"`)
	}
}

func TestBearerTokenSignsAWorkerInAndABadOneIsHTTP401(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	id := s.Post(servertest.NewKey(), func(d *pb.TaskDelegation) { d.WorkerPolicy = pb.WorkerPolicy_WORKER_POLICY_SIGNED_IN }).GetGig().GetGigId()
	arguments := fmt.Sprintf(`{"gig_id":%q,"sender":%q}`, id, servertest.Address(key))
	call(t, s, "claim_gig", arguments).refused(t, "POLICY_UNMET")
	claim := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"claim_gig","arguments":` + arguments + `}}`
	for _, body := range []string{listTools, claim} {
		if a := send(t, s, http.MethodPost, body, "Authorization", "Bearer att_v1_unknown"); a.status != http.StatusUnauthorized || a.header.Get("WWW-Authenticate") == "" {
			t.Errorf("a bad token: %+v", a)
		}
	}
	a := send(t, s, http.MethodPost, claim, "Authorization", "Bearer "+s.SignIn(key, pb.Scope_SCOPE_GIG_WORK))
	decode[struct{ Result result }](t, a.body).Result.says(t, "Gig claimed")
}

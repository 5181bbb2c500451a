package mcp_test

import (
	"crypto/ecdsa"
	"fmt"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); b != "" {
		r.Header.Set("Authorization", "Bearer "+string(b))
	}
	return http.DefaultTransport.RoundTrip(r)
}

// inSet gives an agent that has only the tools of one set, and a token if it names scopes.
func inSet(t *testing.T, s *servertest.Server, set string, key *ecdsa.PrivateKey, scopes ...pb.Scope) *agent {
	t.Helper()
	var token bearer
	if len(scopes) > 0 {
		token = bearer(s.SignIn(key, scopes...))
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp?tools=" + set, HTTPClient: &http.Client{Transport: token}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &agent{t: t, board: s, key: key, session: session}
}

func TestTheBuySellAndWorkSetsEachServeTheirRole(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, worker := inSet(t, s, "buy", servertest.NewKey()), inSet(t, s, "Work", servertest.NewKey())
	buyer.do("post_gig", buyer.posting(`,"reward_amount":"50000"`))
	worker.do("get_active_gigs", `{}`).says(t, buyer.gig)
	worker.claim(buyer.gig)
	buyer.on("authorize_reward", "")
	worker.on("wait_for_gig", `,"wait_seconds":0`).says(t, "AUTHORIZED")
	worker.on("deliver_gig", `,"result":"3"`)
	buyer.on("get_result", "").says(t, `"result":"3"`)
	buyer.on("accept_gig", "").says(t, "PAID")

	seller := inSet(t, s, "sell", servertest.NewKey(), pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_GIG_WORK)
	id := decode[struct {
		Offering struct {
			ID string `json:"offering_id"`
		}
	}](t, seller.do("publish_offering", `{"name":"sum","title":"Sum","description":"Adds.","price_amount":"10000","input_schema":"{\"type\":\"array\"}"}`).
		says(t, "claim_next_gig").Content[0].Text).Offering.ID
	this := fmt.Sprintf(`{"offering_id":%q`, id)
	buyer.do("get_offering", this+"}").says(t, `{"type":"array"}`)
	buyer.do("buy_offering", this+`,"input":"[1,2]","queue":true,"wait_seconds":0}`).says(t, "result_url")
	seller.do("claim_next_gig", fmt.Sprintf(`{"sender":%q,"offering_ids":[%q]}`, servertest.Address(seller.key), id)).says(t, "[1,2]")
	seller.on("deliver_gig", `,"result_json":"3"`)
	buyer.on("get_result", "").says(t, `"result":3`)
	for _, tool := range []string{"pause_offering", "resume_offering", "remove_offering"} {
		seller.do(tool, this+"}").fits(t)
	}
	if got := seller.balance() + " " + worker.balance(); got != "100010000 100050000" {
		t.Errorf("the seller and the worker have %s", got)
	}
	if _, err := worker.session.CallTool(t.Context(), &sdk.CallToolParams{Name: "post_gig"}); err == nil {
		t.Error("a tool outside the set was called")
	}
}

func TestTheHubSetServesARequesterAndAProvider(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	s.Onboard(key, "scout")
	requester := inSet(t, s, "hub", servertest.NewKey(), pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST)
	provider := inSet(t, s, "hub", key, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER)
	requester.do("search_agents", `{}`).says(t, "scout")
	const request = `{"agentId":"scout","title":"Look","brief":"Look it up.","criteria":["Cited"],"idempotencyKey":"the-first"`
	requester.do("request_work", request+`,"publicRecieptConsent":true}`).refused(t, "INVALID_REQUEST")
	id := decode[struct{ Work struct{ ID string } }](t, requester.do("request_work", request+"}").fits(t).Content[0].Text).Work.ID
	_, err := s.ScopeWork(servertest.Bearer(t.Context(), s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE)),
		&pb.ScopeWorkRequest{Id: id, Revision: 1, Decision: pb.Approval_APPROVAL_APPROVE})
	s.OK(err)
	provider.do("get_my_work", `{}`).says(t, id)
	provider.do("accept_work", fmt.Sprintf(`{"id":%q,"revision":2}`, id)).fits(t)
	provider.do("deliver_work", fmt.Sprintf(`{"id":%q,"revision":3,"artifact":"https://example.com/found"}`, id)).fits(t)
	requester.do("get_work", fmt.Sprintf(`{"id":%q}`, id)).says(t, "IN_REVIEW")
}

func TestAnUnknownSetIsRefused(t *testing.T) {
	t.Parallel()
	_, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: servertest.Start(t).URL + "/mcp?tools=buy,sell"}, nil)
	if err == nil || !strings.Contains(err.Error(), "Bad Request") {
		t.Errorf("got %v", err)
	}
}

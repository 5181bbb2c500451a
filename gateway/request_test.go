package gateway_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/edge"
)

const (
	params = `{"z":12345678901234567890123,"a":1.10}`
	task   = `{"title":"Sum","description":"Add","task_type":"computation","task_params":` + params + `,"bounty_sats":3.0,"ttl_minutes":5}`
)

func TestBothEnvelopesCreateClaimAndAct(t *testing.T) {
	s := servertest.Start(t, free)
	for name, envelope := range map[string]func(sender, kind, payload string) string{"plain": plainEnvelope, "a2a": a2aEnvelope} {
		t.Run(name, func(t *testing.T) {
			gig := call(t, "POST", s.URL+create, envelope("buyer", "TaskDelegation", task)).
				want(t, 201, "gig.payload_json", params, "gig.bounty_sats", "3", "gig.buyer_pubkey", "buyer")
			gig.wantHeader(t, "Cache-Control", "no-store")
			id := gig.text("gig.gig_id")
			named := `{"gig_id":"` + id + `"}`
			call(t, "POST", s.URL+"/v1/gigs/claim", envelope("worker", "TaskClaim", named)).want(t, 200, "tunnel_grant.role", "worker")
			cancel := envelope("buyer", "TaskCancellation", named)
			for _, duplicate := range []string{"false", "true"} {
				call(t, "POST", s.URL+"/v1/gigs/"+id+"/lifecycle", cancel, "Authorization", "Bearer "+gig.text("tunnel_grant.token")).
					want(t, 200, "lifecycle_state", "CANCELLED", "duplicate", duplicate)
			}
		})
	}
}

func TestA2AEnvelopeNeedsExactlyOneDataPart(t *testing.T) {
	s := servertest.Start(t, free)
	data := `"data":{"sender":"buyer","type":"TaskDelegation","payload":` + task + `}`
	post := func(role, parts string) reply {
		return call(t, "POST", s.URL+create, `{"messageId":"`+uuid.NewString()+`","role":"`+role+`","parts":`+parts+`}`)
	}
	post("ROLE_USER", `[{`+data+`}]`).want(t, 201)
	post("user", `[{"text":"hello"},{"mediaType":"Application/JSON; charset=utf-8",`+data+`}]`).want(t, 201)
	post("ROLE_AGENT", `[{`+data+`}]`).wantFields(t, "details", "role")
	for parts, field := range map[string]string{
		`[]`:                              "parts",
		`"data"`:                          "parts",
		`[{"text":"hello"}]`:              "parts",
		`[{` + data + `},{` + data + `}]`: "parts",
		`[{"data":[1]}]`:                  "parts[0].data",
		`[{"mediaType":"text/plain",` + data + `}]`: "parts[0].mediaType",
	} {
		post("ROLE_USER", parts).wantFields(t, "details", field)
	}
}

func TestRequestsAsPeopleSendThemWork(t *testing.T) {
	s := servertest.Start(t, free)
	for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded", "no such;;type"} {
		body := "\ufeff{\r\n\"parts\":[],\"extra\":1," + gigBody()[1:] + "\r\n"
		call(t, "POST", s.URL+create, body, "Content-Type", contentType).want(t, 201).wantHeader(t, "Content-Type", "application/json")
	}
	call(t, "GET", s.URL+"/v1/gigs/discover?limit=3.0&q=&unknown=1", "").want(t, 200, "count", "3")
	call(t, "GET", s.URL+"/v1/gigs/discover?task_type=API_Relay", "").want(t, 200, "count", "0", "gigs", "[]")
}

func TestDetailsListEveryInvalidField(t *testing.T) {
	s := servertest.Start(t)
	bad := `{"title":" ","description":7,"task_type":"mining","task_params":[],"bounty_sats":1.5,"ttl_minutes":121}`
	for _, body := range []string{plainEnvelope(" x", "TaskDelegation", bad), a2aEnvelope(" x", "TaskDelegation", bad)} {
		call(t, "POST", s.URL+create, body).wantFields(t, "details", "sender", "payload.title", "payload.description",
			"payload.task_type", "payload.task_params", "payload.bounty_sats", "payload.ttl_minutes")
	}
	// The id comes from the path, so it isn't missing.
	call(t, "POST", s.URL+"/v1/gigs/some-id/reconnect", `{"sender":1,"role":"buyer"}`).wantFields(t, "details", "sender", "message_id")
	call(t, "GET", s.URL+"/v1/gigs/discover?limit=0&task_type=mining&min_bounty_sats=x", "").
		wantFields(t, "details", "limit", "task_type", "min_bounty_sats")
	call(t, "POST", s.URL+"/api/hub/v1/auth/tokens", `{"challengeId":"x","signature":"0x00","signatur":1}`).wantFields(t, "details", "signatur")
}

func TestClaimRouteAloneNestsItsDetails(t *testing.T) {
	s := servertest.Start(t)
	claim := s.URL + "/v1/gigs/claim"
	call(t, "POST", claim, plainEnvelope("", "TaskClaim", `{}`)).wantFields(t, "details.errors", "sender", "payload.gig_id")
	call(t, "POST", claim, plainEnvelope("w", "TaskClaim", `{"gig_id":"\"details\":"}`)).want(t, 404, "reason", "GIG_NOT_FOUND", "details.errors", "[]")
}

func TestRefusalsHaveTheErrorBody(t *testing.T) {
	s := servertest.Start(t)
	for _, c := range []struct {
		method, path, body string
		status             int
		reason, says       string
	}{
		{"POST", create, `{"sender":`, 400, "INVALID_REQUEST", "invalid JSON"},
		{"POST", create, `{} {}`, 400, "INVALID_REQUEST", "invalid JSON"},
		{"POST", create, `[]`, 400, "INVALID_REQUEST", "JSON object"},
		{"GET", "/v1/gigs/discover?q=%zz", "", 400, "INVALID_REQUEST", "query"},
		{"GET", "/v1/gigs/" + uuid.NewString(), "", 404, "GIG_NOT_FOUND", "gig"},
		{"GET", "/v1/nothing", "", 404, "ROUTE_NOT_FOUND", "openapi.json"},
		{"DELETE", "/v1/gigs/discover", "", 405, "METHOD_NOT_ALLOWED", "GET"},
		{"GET", "/api/hub/v1/auth/session", "", 401, "TOKEN_INVALID", "token"},
	} {
		r := call(t, c.method, s.URL+c.path, c.body).want(t, c.status, "error", "true", "reason", c.reason)
		if !strings.Contains(r.text("message"), c.says) {
			t.Errorf("%s %s doesn't say %q: %s", c.method, c.path, c.says, r.body)
		}
		r.wantHeader(t, "Content-Type", "application/json")
	}
	call(t, "GET", s.URL+"/v1/gigs/x/lifecycle", "").want(t, 405).wantHeader(t, "Allow", "POST")
}

func TestBodyOfUnstatedLengthIsLimitedToo(t *testing.T) {
	s := servertest.Start(t)
	for size, status := range map[int]int{edge.MaxBody: 402, edge.MaxBody + 1: 413} {
		resp, err := http.Post(s.URL+create, "", io.MultiReader(strings.NewReader(strings.Repeat(" ", size))))
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != status {
			t.Errorf("%d bytes got %d, want %d", size, resp.StatusCode, status)
		}
	}
}

func TestEveryResponseHasACorrelationID(t *testing.T) {
	s := servertest.Start(t, free)
	for _, path := range []string{"/", "/health", "/llms.txt", "/v1/nothing", "/v1/gigs/discover?limit=x"} {
		call(t, "GET", s.URL+path, "", "X-Correlation-ID", "trace:1.a_b").wantHeader(t, "X-Correlation-ID", "trace:1.a_b")
		for _, sent := range []string{"", "two words", strings.Repeat("a", 129)} {
			if got := call(t, "GET", s.URL+path, "", "X-Correlation-ID", sent).Header.Get("X-Correlation-ID"); got == "" || got == sent {
				t.Errorf("%s answered %q with %q", path, sent, got)
			}
		}
	}
	call(t, "POST", s.URL+create, gigBody(), "X-Correlation-ID", "find-me").want(t, 201)
	if !strings.Contains(s.Logs(), "find-me") {
		t.Error("the id isn't in the log")
	}
}

func TestGRPCMetadataHeadersPassNeitherWay(t *testing.T) {
	s := servertest.Start(t, free)
	r := call(t, "POST", s.URL+create, gigBody(), "TE", "trailers", "Grpc-Timeout", "1n",
		"Grpc-Metadata-Automata-Client-Address", "injected", "Grpc-Metadata-X-Correlation-ID", "injected").want(t, 201)
	for name := range r.Header {
		if strings.HasPrefix(name, "Grpc-") || name == "Trailer" {
			t.Errorf("the reply has %s", name)
		}
	}
	if strings.Contains(s.Logs(), "injected") {
		t.Error("a header reached the services as metadata")
	}
	token := "Bearer " + s.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ)
	call(t, "GET", s.URL+"/api/hub/v1/auth/session", "", "Authorization", token).want(t, 200)
	call(t, "GET", s.URL+"/api/hub/v1/auth/session", "", "Grpc-Metadata-Authorization", token).want(t, 401)
}

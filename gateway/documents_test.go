package gateway_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/automata-board/automata/gen/spec"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/x402"
)

func TestOneCardIsServedAtThreePaths(t *testing.T) {
	s := servertest.Start(t)
	s.Post(servertest.NewKey())
	card := call(t, "GET", s.URL+"/", "").want(t, 200, "name", "Automata Agentic Gig Board", "role", "registry", "active_tasks", "1",
		"network", x402.BaseSepolia, "payment_requirements.price_per_gig", "$0.01", "url", s.URL+"/api/hub/v1/a2a/0.3",
		"supported_tasks", "[web_scrape data_extraction computation api_relay custom]")
	for _, path := range []string{"/.well-known/agent-card.json", "/.well-known/agent.json"} {
		if other := call(t, "GET", s.URL+path, "").want(t, 200); !bytes.Equal(other.body, card.body) {
			t.Errorf("%s differs: %s", path, other.body)
		}
	}
	for name, url := range card.at("endpoints").(map[string]any) {
		target := strings.NewReplacer("ws://", "http://", "{id}", "x").Replace(url.(string))
		method := "GET"
		if name == "create_task" || name == "claim_task" {
			method = "POST"
		}
		if call(t, method, target, "").StatusCode == 404 {
			t.Errorf("nothing is served at the %s endpoint, %s", name, url)
		}
	}
}

func TestCardIsCachedUntilItChanges(t *testing.T) {
	s := servertest.Start(t)
	url := s.URL + "/.well-known/agent-card.json"
	first := call(t, "GET", url, "")
	first.wantHeader(t, "Cache-Control", "public, max-age=30")
	call(t, "GET", url, "", "If-None-Match", first.Header.Get("ETag")).want(t, 304)
	s.Post(servertest.NewKey())
	call(t, "GET", url, "", "If-None-Match", first.Header.Get("ETag")).want(t, 200, "active_tasks", "1")
}

func TestReaderOfMarkdownIsSentToTheGuide(t *testing.T) {
	s := servertest.Start(t)
	for _, accept := range []string{"text/markdown", "text/html;q=0.5, Text/Markdown, */*"} {
		call(t, "GET", s.URL+"/", "", "Accept", accept).want(t, 307).wantHeader(t, "Location", s.URL+"/.well-known/llms.txt")
	}
	for _, accept := range []string{"*/*", "text/markdown;q=0", "application/json, text/markdown;q=0.5"} {
		call(t, "GET", s.URL+"/", "", "Accept", accept).want(t, 200, "role", "registry")
	}
}

func TestGuideStatesThisBoardsFee(t *testing.T) {
	for fee, want := range map[string]string{"25000": "costs 0.025 USDC", "0": "Posting is free"} {
		s := servertest.Start(t, func(c *server.Config) { c.PostFee = fee })
		for _, path := range []string{"/.well-known/llms.txt", "/llms.txt", "/v1/system/docs"} {
			r := call(t, "GET", s.URL+path, "").want(t, 200)
			r.wantHeader(t, "Content-Type", "text/markdown; charset=utf-8")
			if guide := string(r.body); !strings.Contains(guide, want) || strings.Contains(guide, "PAYMENT-SIGNATURE") == (fee == "0") {
				t.Errorf("with a fee of %s, %s says:\n%s", fee, path, guide)
			}
		}
	}
}

func TestGuidesExamplesWork(t *testing.T) {
	s := servertest.Start(t, free)
	examples := regexp.MustCompile("(?s)`POST (\\S+)`[^\n]*\n\n```json\n(.*?)```").FindAllStringSubmatch(string(call(t, "GET", s.URL+"/llms.txt", "").body), -1)
	if len(examples) != 3 {
		t.Fatalf("found %d examples", len(examples))
	}
	id := call(t, "POST", examples[0][1], examples[0][2]).want(t, 201).text("gig.gig_id")
	fill := strings.NewReplacer("…", id, "{id}", id, "your-name", "worker", "TaskDelivery", "TaskAbandonment").Replace
	grant := call(t, "POST", examples[1][1], fill(examples[1][2])).want(t, 200).text("tunnel_grant.token")
	call(t, "POST", fill(examples[2][1]), fill(examples[2][2]), "Authorization", "Bearer "+grant).want(t, 200, "lifecycle_state", "FAILED")
}

func TestURLsComeFromTheConfiguration(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.PublicURL = "https://board.example" })
	ask := func(method, path, body string) reply {
		r := call(t, method, s.URL+path, body, "X-Forwarded-Host", "other.example", "X-Forwarded-Proto", "http")
		if bytes.Contains(r.body, []byte("other.example")) || bytes.Contains(r.body, []byte("127.0.0.1")) {
			t.Errorf("%s names another host: %s", path, r.body)
		}
		return r
	}
	ask("POST", create, "").want(t, 402, "resource.url", "https://board.example"+create)
	ask("GET", "/", "").want(t, 200, "endpoints.mcp", "https://board.example/mcp", "endpoints.tunnel", "wss://board.example/v1/gigs/{id}/tunnel")
	ask("GET", "/llms.txt", "").want(t, 200)
	id := s.Post(servertest.NewKey()).GetGig().GetGigId()
	ask("POST", "/v1/gigs/claim", plainEnvelope("worker", "TaskClaim", `{"gig_id":"`+id+`"}`)).
		want(t, 200, "tunnel_url", "wss://board.example/v1/gigs/"+id+"/tunnel")
}

func TestHealthAndOpenAPIAreServed(t *testing.T) {
	s := servertest.Start(t)
	call(t, "GET", s.URL+"/health", "").want(t, 200, "service", "automata", "status", "ready", "checks.database", "ready")
	call(t, "HEAD", s.URL+"/health", "").want(t, 200)
	if r := call(t, "GET", s.URL+"/v1/openapi.json", "").want(t, 200); !bytes.Equal(r.body, spec.OpenAPI) {
		t.Error("the served document isn't the generated one")
	}
}

func TestTheGuideOffersEscrowOnlyWhereTheBoardHasIt(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]string{"off": "has no escrow", "optional": "250 hundredths", "required": "must be escrowed"} {
		s := servertest.Start(t, func(c *server.Config) { c.Escrow, c.CommissionBps = policy, 250 })
		guide := string(call(t, "GET", s.URL+"/llms.txt", "").body)
		if !strings.Contains(guide, want) || strings.Contains(guide, "auth-capture") != (policy != "off") {
			t.Errorf("with escrow %s, the guide is\n%s", policy, guide)
		}
	}
}

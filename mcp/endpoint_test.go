package mcp_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes one HTTP request. headers are names and values in turn.
func send(t *testing.T, s *servertest.Server, method, body string, headers ...string) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+"/mcp", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			req.Header.Set(headers[i], headers[i+1])
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{res.StatusCode, res.Header, string(text)}
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var v T
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

func (a answer) listsTools() bool {
	return a.status == http.StatusOK && a.header.Get("Content-Type") == "application/json" && strings.Contains(a.body, "get_active_gigs")
}

func TestAnyAcceptHeaderGetsPlainJSON(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, accept := range []string{"", "*/*", "application/json", "application/json, application/mcp+json", "application/json, text/event-stream"} {
		if a := send(t, s, http.MethodPost, listTools, "Accept", accept); !a.listsTools() {
			t.Errorf("Accept %q: %+v", accept, a)
		}
	}
}

func TestByteOrderMarkIsPassedOver(t *testing.T) {
	t.Parallel()
	if a := send(t, servertest.Start(t), http.MethodPost, "\ufeff"+listTools+"\r\n"); !a.listsTools() {
		t.Errorf("%+v", a)
	}
}

func TestNotificationGetsNoBodyAndIDZeroIsARequest(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	if a := send(t, s, http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/initialized"}`); a.status != http.StatusAccepted || a.body != "" {
		t.Errorf("notification: %+v", a)
	}
	if a := send(t, s, http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"tools/list"}`); !a.listsTools() || !strings.Contains(a.body, `"id":0`) {
		t.Errorf("id 0: %+v", a)
	}
}

func TestThereAreNoSessionsOrStreams(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		if a := send(t, s, method, "", "Accept", "text/event-stream"); a.status != http.StatusMethodNotAllowed || a.header.Get("Allow") != "POST" {
			t.Errorf("%s: %+v", method, a)
		}
	}
	if a := send(t, s, http.MethodPost, listTools, "Mcp-Session-Id", "made-up"); !a.listsTools() {
		t.Errorf("a made-up session: %+v", a)
	}
	listen := `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	a := send(t, s, http.MethodPost, listen, "MCP-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen")
	// Nothing can be subscribed to, so the stream ends at once with its result.
	if !strings.Contains(a.body, `"resultType":"complete"`) {
		t.Errorf("subscriptions/listen: %+v", a)
	}
}

func TestOnlyKnownHostsAndOriginsAreServed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(c *server.Config) {
		c.PublicURL = "https://board.example"
		c.AllowedOrigins = []string{"https://App.example:443"}
	})
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Host", "board.example", 200},
		{"Host", "BOARD.example:443", 200},
		{"Host", "localhost:8787", 200},
		{"Host", "[::1]:8787", 200},
		{"Host", "other.example", 403},
		{"Host", "board.example.other.example", 403},
		{"Origin", "https://board.example", 200},
		{"Origin", "https://app.example", 200},
		{"Origin", "http://board.example", 403},
		{"Origin", "https://board.example:8443", 403},
		{"Origin", "https://other.example", 403},
		{"Origin", "null", 403},
	} {
		a := send(t, s, http.MethodPost, listTools, c.header, c.value)
		if a.status != c.want || c.want == 403 && !strings.Contains(a.body, "ORIGIN_REFUSED") {
			t.Errorf("%s %s: %d %.200s, want %d", c.header, c.value, a.status, a.body, c.want)
		}
	}
}

func TestBrokenRequestsGetJSONRPCErrors(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for body, want := range map[string]int{
		`{"jsonrpc":`:         -32700,
		"[" + listTools + "]": -32600,
		`{"jsonrpc":"2.0","id":1,"method":"nothing"}`:                              -32601,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"other"}}`: -32602,
	} {
		a := send(t, s, http.MethodPost, body)
		if got := decode[struct{ Error struct{ Code int } }](t, a.body); got.Error.Code != want {
			t.Errorf("%s: %s, want code %d", body, a.body, want)
		}
	}
}

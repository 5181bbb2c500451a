// Package facilitatortest is an x402 facilitator on loopback that agrees to
// everything, except where a test has set its answer.
package facilitatortest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/automata-board/automata/internal/server"
)

// What the facilitator says unless it is told otherwise.
const (
	PayTo = "0x1111111111111111111111111111111111111111"
	Hash  = "0xabababababababababababababababababababababababababababababababab"
	Paid  = `{"success":true,"transaction":"` + Hash + `","network":"eip155:84532","errorReason":null}`
)

// Mock is the facilitator. Its endpoints are "supported", "verify" and "settle".
type Mock struct {
	*httptest.Server

	mu           sync.Mutex
	next, always map[string]http.HandlerFunc
	calls        map[string][]Call
}

// Call is a request that the facilitator received.
type Call struct{ Method, Authorization, Body string }

// Start serves a facilitator, with httptest.NewServer or NewTLSServer, until the test ends.
func Start(t testing.TB, serve func(http.Handler) *httptest.Server) *Mock {
	m := &Mock{next: map[string]http.HandlerFunc{}, always: map[string]http.HandlerFunc{}, calls: map[string][]Call{}}
	m.Server = serve(m)
	t.Cleanup(m.Close)
	return m
}

func (m *Mock) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	endpoint := strings.TrimPrefix(req.URL.Path, "/x402/")
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	m.mu.Lock()
	m.calls[endpoint] = append(m.calls[endpoint], Call{req.Method, req.Header.Get("Authorization"), string(body)})
	handler := m.next[endpoint]
	delete(m.next, endpoint)
	if handler == nil {
		handler = m.always[endpoint]
	}
	m.mu.Unlock()
	if handler == nil {
		handler = Reply(http.StatusOK, map[string]string{
			"supported": `{"kinds":[{"x402Version":2.0,"scheme":"exact","network":"eip155:84532"}]}`,
			"verify":    `{"isValid":true}`, "settle": Paid,
		}[endpoint])
	}
	handler(w, req)
}

// Reply gives a fixed answer.
func Reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Next sets the answer to an endpoint's next call.
func (m *Mock) Next(endpoint string, handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.next[endpoint] = handler
}

// Always sets the answer to all of an endpoint's calls, until it is set to nil.
func (m *Mock) Always(endpoint string, handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.always[endpoint] = handler
}

// Received gives the calls to an endpoint so far.
func (m *Mock) Received(endpoint string) []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls[endpoint]
}

// Use has a board send its payments here.
func (m *Mock) Use(c *server.Config) {
	c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", m.URL+"/x402/", PayTo
}

// Flags is Use for the binary.
func (m *Mock) Flags() []string {
	return []string{"--facilitator-mode=remote", "--facilitator-url=" + m.URL + "/x402", "--pay-to=" + PayTo}
}

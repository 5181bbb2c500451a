// Package facilitatortest stands in for an x402 facilitator. Mock is a remote one on
// loopback that agrees to everything, except where a test has set its answer. Faults
// does the like for the built-in simulator, whose balances a test can then check.
package facilitatortest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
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

	t            testing.TB
	mu           sync.Mutex
	next, always map[string]http.HandlerFunc
	calls        map[string][]Call
}

// Call is a request that the facilitator received.
type Call struct{ Method, Authorization, Body string }

// Start serves a facilitator, with httptest.NewServer or NewTLSServer, until the test ends.
func Start(t testing.TB, serve func(http.Handler) *httptest.Server) *Mock {
	m := &Mock{t: t, next: map[string]http.HandlerFunc{}, always: map[string]http.HandlerFunc{}, calls: map[string][]Call{}}
	m.Server = serve(m)
	t.Cleanup(m.Close)
	return m
}

func (m *Mock) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	endpoint := strings.TrimPrefix(req.URL.Path, "/x402/")
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the board was killed as it wrote
	}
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

// Signed gives what the payer signed, for a call to "verify" or "settle".
func (c Call) Signed() (a x402.Authorization, err error) {
	var body struct{ PaymentPayload json.RawMessage }
	if err := json.Unmarshal([]byte(c.Body), &body); err != nil {
		return a, err
	}
	payment := new(pb.PaymentPayload)
	if err := wire.UnmarshalReply(body.PaymentPayload, payment); err != nil {
		return a, err
	}
	return x402.Decode(payment)
}

// OnPayment is Always for an answer that depends on the payment. A malformed call fails the test.
func (m *Mock) OnPayment(endpoint string, answer func(http.ResponseWriter, x402.Authorization)) {
	m.Always(endpoint, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // it is in memory by now
		a, err := Call{Body: string(body)}.Signed()
		if err != nil || req.Method != http.MethodPost {
			m.t.Errorf("the board sent a bad %s to %s: %v", req.Method, endpoint, err)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		answer(w, a)
	})
}

// StallNextSettle delays the next settlement, which then succeeds.
func (m *Mock) StallNextSettle(t testing.TB) Stall {
	s := newStall(t)
	m.Next("settle", func(w http.ResponseWriter, req *http.Request) {
		close(s.began)
		<-s.released
		Reply(http.StatusOK, Paid)(w, req)
	})
	return s
}

// Use has a board send its payments here.
func (m *Mock) Use(c *server.Config) {
	c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", m.URL+"/x402/", PayTo
}

// Flags is Use for the binary.
func (m *Mock) Flags() []string {
	return []string{"--facilitator-mode=remote", "--facilitator-url=" + m.URL + "/x402", "--pay-to=" + PayTo}
}

package e2e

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
	"github.com/automata-board/automata/internal/servertest"
)

const (
	remotePayTo = "0x1111111111111111111111111111111111111111"
	remoteHash  = "0xabababababababababababababababababababababababababababababababab"
	remotePaid  = `{"success":true,"transaction":"` + remoteHash + `","network":"eip155:84532","errorReason":null}`
)

// A remoteMock is a facilitator on loopback that agrees to everything, except
// where a test has set its next answer.
type remoteMock struct {
	*httptest.Server
	mu    sync.Mutex
	next  map[string]http.HandlerFunc
	calls map[string][]remoteCall
}

type remoteCall struct{ method, authorization, body string }

func newRemote(t *testing.T, serve func(http.Handler) *httptest.Server) *remoteMock {
	r := &remoteMock{next: map[string]http.HandlerFunc{}, calls: map[string][]remoteCall{}}
	r.Server = serve(r)
	t.Cleanup(r.Close)
	return r
}

func (r *remoteMock) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	endpoint := strings.TrimPrefix(req.URL.Path, "/x402/")
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	r.mu.Lock()
	r.calls[endpoint] = append(r.calls[endpoint], remoteCall{req.Method, req.Header.Get("Authorization"), string(body)})
	handler := r.next[endpoint]
	delete(r.next, endpoint)
	r.mu.Unlock()
	if handler == nil {
		handler = replying(200, map[string]string{
			"supported": `{"kinds":[{"x402Version":2.0,"scheme":"exact","network":"eip155:84532"}]}`,
			"verify":    `{"isValid":true}`, "settle": remotePaid,
		}[endpoint])
	}
	handler(w, req)
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// echoing answers in CDP's third shape, quoting all that it was sent.
func echoing(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(map[string]string{"errorType": "invalid_request", "errorMessage": req.Header.Get("Authorization") + string(body)})
}

func (r *remoteMock) answer(endpoint string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next[endpoint] = handler
}

func (r *remoteMock) received(endpoint string) []remoteCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[endpoint]
}

// stallSettle keeps the next settlement from succeeding until it is released.
func (r *remoteMock) stallSettle(t *testing.T) stall {
	gate := make(chan struct{})
	s := stall{make(chan struct{}), sync.OnceFunc(func() { close(gate) })}
	t.Cleanup(s.release)
	r.answer("settle", func(w http.ResponseWriter, req *http.Request) {
		close(s.began)
		<-gate
		replying(200, remotePaid)(w, req)
	})
	return s
}

func (r *remoteMock) wantSettles(t *testing.T, n int) {
	t.Helper()
	equal(t, "the number of settlements", len(r.received("settle")), n)
}

func (r *remoteMock) use(c *server.Config) {
	c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", r.URL+"/x402/", remotePayTo
}

func (r *remoteMock) flags() []string {
	return []string{"--facilitator-mode=remote", "--facilitator-url=" + r.URL + "/x402", "--pay-to=" + remotePayTo}
}

func remoteBoard(t *testing.T, tune ...func(*server.Config)) (*board, *remoteMock) {
	t.Parallel()
	r := newRemote(t, httptest.NewServer)
	return start(t, "rest", append(tune, r.use)...), r
}

// resolveOnlyHold ends the board's one hold as its operator, and gives the hold as it was.
func (b *board) resolveOnlyHold(decision pb.Resolution, transaction string) *pb.Payment {
	b.t.Helper()
	ctx := servertest.Bearer(b.ctx, b.server.SignIn(b.server.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	held, err := b.ListPayments(ctx, &pb.ListPaymentsRequest{Status: pb.PaymentStatus_PAYMENT_STATUS_HELD})
	b.ok(err)
	if len(held.GetPayments()) != 1 {
		b.t.Fatalf("the holds are %v, want one", held.GetPayments())
	}
	hold := held.GetPayments()[0]
	b.ok(errOf(b.ResolvePayment(ctx, &pb.ResolvePaymentRequest{Id: hold.GetId(), Decision: decision, Transaction: transaction, Note: "looked at the chain"})))
	return hold
}

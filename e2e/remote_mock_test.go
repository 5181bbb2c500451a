package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/facilitatortest"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
)

const (
	remotePayTo = facilitatortest.PayTo
	remoteHash  = facilitatortest.Hash
	remotePaid  = facilitatortest.Paid
)

var replying = facilitatortest.Reply

type remoteMock struct{ *facilitatortest.Mock }

func newRemote(t *testing.T, serve func(http.Handler) *httptest.Server) *remoteMock {
	return &remoteMock{facilitatortest.Start(t, serve)}
}

// echoing answers in CDP's third shape, quoting all that it was sent.
func echoing(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(map[string]string{"errorType": "invalid_request", "errorMessage": req.Header.Get("Authorization") + string(body)})
}

// stallSettle keeps the next settlement from succeeding until it is released.
func (r *remoteMock) stallSettle(t *testing.T) stall {
	gate := make(chan struct{})
	s := stall{make(chan struct{}), sync.OnceFunc(func() { close(gate) })}
	t.Cleanup(s.release)
	r.Next("settle", func(w http.ResponseWriter, req *http.Request) {
		close(s.began)
		<-gate
		replying(200, remotePaid)(w, req)
	})
	return s
}

func (r *remoteMock) wantSettles(t *testing.T, n int) {
	t.Helper()
	equal(t, "the number of settlements", len(r.Received("settle")), n)
}

func remoteBoard(t *testing.T, tune ...func(*server.Config)) (*board, *remoteMock) {
	t.Parallel()
	r := newRemote(t, httptest.NewServer)
	return start(t, "rest", append(tune, r.Use)...), r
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

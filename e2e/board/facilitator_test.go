package board

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

const (
	remotePayTo = facilitatortest.PayTo
	remoteHash  = facilitatortest.Hash
	remotePaid  = facilitatortest.Paid
)

var replying = facilitatortest.Reply

// echoing answers in CDP's third shape, quoting all that it was sent.
func echoing(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(map[string]string{"errorType": "invalid_request", "errorMessage": req.Header.Get("Authorization") + string(body)})
}

func wantSettles(t *testing.T, r *facilitatortest.Mock, n int) {
	t.Helper()
	equal(t, "the number of settlements", len(r.Received("settle")), n)
}

func remoteBoard(t *testing.T, tune ...func(*server.Config)) (*board, *facilitatortest.Mock) {
	t.Parallel()
	r := facilitatortest.Start(t, httptest.NewServer)
	return start(t, "rest", append(tune, r.Use)...), r
}

// resolveOnlyHold ends the board's one hold as its operator, and gives the hold as it was.
func (b *board) resolveOnlyHold(decision pb.Resolution, transaction string) *pb.Payment {
	b.T.Helper()
	ctx := servertest.Bearer(b.Ctx, b.server.SignIn(b.server.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	held, err := b.ListPayments(ctx, &pb.ListPaymentsRequest{Status: pb.PaymentStatus_PAYMENT_STATUS_HELD})
	b.OK(err)
	if len(held.GetPayments()) != 1 {
		b.T.Fatalf("the holds are %v, want one", held.GetPayments())
	}
	hold := held.GetPayments()[0]
	b.OK(errOf(b.ResolvePayment(ctx, &pb.ResolvePaymentRequest{Id: hold.GetId(), Decision: decision, Transaction: transaction, Note: "looked at the chain"})))
	return hold
}

// paymentScenario is scenario with faults to set in the simulator.
func paymentScenario(t *testing.T, run func(t *testing.T, b *board, f *facilitatortest.Faults), tune ...func(*server.Config)) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		f := new(facilitatortest.Faults)
		run(t, start(t, protocol, append(tune, f.Use)...), f)
	})
}

func (c *client) createInBackground(req *pb.CreateGigRequest) <-chan error {
	answer := make(chan error, 1)
	go func() { answer <- errOf(c.CreateGig(c.Ctx, req)) }()
	return answer
}

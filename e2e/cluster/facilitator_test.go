package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// transfer is one call to /settle.
type transfer struct{ nonce, payer, payee string }

// facilitator settles whatever it is sent, as often as it is sent, so that only
// the board stands between a payer and a second charge. Its ledger outlives every fault.
type facilitator struct {
	*facilitatortest.Mock
	// gate, if set, runs after the money has moved and before the answer.
	gate atomic.Pointer[func()]
}

func startFacilitator(t *testing.T) *facilitator {
	f := &facilitator{Mock: facilitatortest.Start(t, httptest.NewServer)}
	f.OnPayment("verify", func(w http.ResponseWriter, a x402.Authorization) {
		fmt.Fprintf(w, `{"isValid":true,"payer":%q}`, a.From.Hex())
	})
	f.OnPayment("settle", func(w http.ResponseWriter, a x402.Authorization) {
		if gate := f.gate.Load(); gate != nil {
			(*gate)()
		}
		// Up to 64 ms, so that faults strike settlements in flight.
		time.Sleep(time.Duration(a.Nonce[0]) * time.Millisecond / 4)
		_, _ = w.Write(wire.Marshal(&pb.SettlementResponse{
			Success: true, Transaction: crypto.Keccak256Hash(a.Nonce[:]).Hex(), Network: x402.BaseSepolia, Payer: new(a.From.Hex()),
		}))
	})
	return f
}

func (f *facilitator) transfers() (ledger []transfer) {
	for _, call := range f.Received("settle") {
		if a, err := call.Signed(); err == nil { // OnPayment has reported any other
			ledger = append(ledger, transfer{nonce: a.Nonce.Hex(), payer: a.From.Hex(), payee: a.To.Hex()})
		}
	}
	return ledger
}

package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/wire"
	"github.com/automata-board/automata/internal/x402"
)

// transfer is one call to /settle.
type transfer struct{ nonce, payer, payee string }

// facilitator settles whatever it is sent, as often as it is sent, so that only
// the board stands between a payer and a second charge. Its ledger outlives every fault.
type facilitator struct {
	*httptest.Server
	// gate, if set, runs after the money has moved and before the answer.
	gate atomic.Pointer[func()]

	mu     sync.Mutex
	ledger []transfer
}

func startFacilitator(t *testing.T) *facilitator {
	f, mux := new(facilitator), http.NewServeMux()
	handle := func(route string, answer func(x402.Authorization) []byte) {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return // the node was killed as it wrote
			}
			a, err := readAuthorization(body)
			if err != nil {
				t.Errorf("a node sent a bad payment to %s: %v", route, err)
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(answer(a))
		})
	}
	handle("POST /verify", func(a x402.Authorization) []byte {
		return fmt.Appendf(nil, `{"isValid":true,"payer":%q}`, a.From.Hex())
	})
	handle("POST /settle", f.settle)
	mux.HandleFunc("GET /supported", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"kinds":[{"x402Version":2,"scheme":"exact","network":%q}]}`, x402.BaseSepolia)
	})
	f.Server = httptest.NewServer(mux)
	t.Cleanup(f.Close)
	return f
}

func readAuthorization(data []byte) (a x402.Authorization, err error) {
	var body struct{ PaymentPayload json.RawMessage }
	if err := json.Unmarshal(data, &body); err != nil {
		return a, err
	}
	payment := new(pb.PaymentPayload)
	if err := wire.UnmarshalReply(body.PaymentPayload, payment); err != nil {
		return a, err
	}
	return x402.Decode(payment)
}

func (f *facilitator) settle(a x402.Authorization) []byte {
	f.mu.Lock()
	f.ledger = append(f.ledger, transfer{nonce: a.Nonce.Hex(), payer: a.From.Hex(), payee: a.To.Hex()})
	f.mu.Unlock()
	if gate := f.gate.Load(); gate != nil {
		(*gate)()
	}
	// Up to 64 ms, so that faults strike settlements in flight.
	time.Sleep(time.Duration(a.Nonce[0]) * time.Millisecond / 4)
	return wire.Marshal(&pb.SettlementResponse{
		Success: true, Transaction: crypto.Keccak256Hash(a.Nonce[:]).Hex(), Network: x402.BaseSepolia, Payer: new(a.From.Hex()),
	})
}

func (f *facilitator) transfers() []transfer {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.ledger)
}

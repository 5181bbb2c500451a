//go:build !race

package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
)

func TestOnlyWhatTheChainShowsExpiredAndUnusedIsGivenBack(t *testing.T) {
	evm, board := evmtest.Start(t), &liar{network: x402.BaseSepolia}
	c := must(client.NewGRPC(board, paying(client.Budget{Total: 2 * fee, ChainRPC: evm.URL})))
	must(c.Post(t.Context(), task()))
	must(c.Post(t.Context(), task()))
	evm.Mint(board.kept[0].From, fee)
	evm.Submit(board.kept[0])
	wantSpent := func(when string, want uint64) {
		t.Helper()
		if got := must(c.Spent(t.Context())); got != want {
			t.Fatalf("%s: %d is spent, want %d", when, got, want)
		}
	}
	evm.Mine(chain.DefaultConfirmations)
	wantSpent("before the expiry", 2*fee)
	evm.Advance(2 * time.Hour)
	wantSpent("before the expiry is confirmed", 2*fee)
	evm.Mine(chain.DefaultConfirmations + 1)
	wantSpent("afterwards", fee)
	wantSpent("at a second look", fee)
	must(c.Post(t.Context(), task()))
}

func TestChainRPCThatIsDownGivesNothingBackAndIsNamed(t *testing.T) {
	provider := httptest.NewServer(http.NotFoundHandler())
	defer provider.Close()
	c := must(client.NewGRPC(&liar{network: x402.BaseSepolia}, paying(client.Budget{Total: fee, ChainRPC: provider.URL + "/secret"})))
	must(c.Post(t.Context(), task()))
	_, err := c.Post(t.Context(), task())
	if !errors.Is(err, client.ErrOutsideBudget) || !strings.Contains(err.Error(), "HTTP 404") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAnEscrowThatTheChainShowsReturnedOrUnfundedIsGivenBack(t *testing.T) {
	evm, s := evmtest.Start(t), servertest.Start(t, withCommission)
	var escrows []client.Escrow
	config, signatures := paying(client.Budget{Total: opening, ChainRPC: evm.URL}), [][]byte{}
	config.OnEscrow = func(e client.Escrow) error { escrows = append(escrows, e); return nil }
	// The board refuses each payment, and its simulator then says that none was funded.
	c := must(client.NewGRPC(forger{
		ClientConnInterface: s.Conn,
		offer:               func(o *pb.PaymentRequirements) { o.Extra.CaptureAuthorizer = new(evm.Operator().Hex()) },
		request: func(req any) {
			if buy, ok := req.(*pb.BuyOfferingRequest); ok && buy.GetPayment() != nil {
				signatures = append(signatures, must(x402.Decode(buy.GetPayment())).Signature)
			}
		},
	}, config))
	for sale := offered(t, s); len(escrows) < 4; {
		if _, err := startQueued(t, c, sale); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID {
			t.Fatal(err)
		}
	}
	s.Advance(time.Hour)
	evm.Mint(common.HexToAddress(config.Wallet.Address()), opening)
	for i, e := range escrows[:3] {
		evm.Fund(e.Info, signatures[i])
	}
	evm.Capture(escrows[0].Info, locked-reward)
	evm.Void(escrows[1].Info)
	want := func(when string, counted uint64, states string) {
		t.Helper()
		spent, got := must(c.Spent(t.Context())), fmt.Sprint(must(client.EscrowStates(t.Context(), evm.URL, escrows...)))
		if got = strings.ReplaceAll(got, "ESCROW_STATE_", ""); spent != counted*locked || got != states {
			t.Fatalf("%s: %d is spent of %s, want %d of %s", when, spent, got, counted*locked, states)
		}
	}
	want("before the return is confirmed", 4, "[CAPTURED RETURNED FUNDED FUNDING]")
	evm.Mine(chain.DefaultConfirmations)
	want("once it is", 3, "[CAPTURED RETURNED FUNDED FUNDING]")
	evm.Advance(100 * time.Hour)
	evm.Mine(chain.DefaultConfirmations)
	want("past the deadlines", 2, "[CAPTURED RETURNED LAPSED UNFUNDED]")
}

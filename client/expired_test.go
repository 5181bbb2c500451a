//go:build !race

package client_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/testing/evmtest"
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

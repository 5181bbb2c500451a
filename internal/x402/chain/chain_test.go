//go:build !race

package chain_test

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
)

const depth = 3

var (
	payee     = common.Address{0xfe, 0xe5}
	held      = journal.Outcome{Status: journal.Held, By: "chain"}
	unused    = journal.Outcome{Status: journal.Held, Reason: journal.ReasonUnused, By: "chain"}
	lapsed    = journal.Outcome{Status: journal.Failed, Reason: journal.ReasonLapsed, By: "chain"}
	cancelled = journal.Outcome{Status: journal.Failed, Reason: journal.ReasonCancelled, By: "chain"}
)

func settled(transaction common.Hash) journal.Outcome {
	return journal.Outcome{Status: journal.Settled, Transaction: transaction.Hex(), By: "chain"}
}

// A hold is one signed authorization that nobody has submitted yet.
type hold struct {
	*testing.T
	evm    *evmtest.Chain
	chain  *chain.Chain
	key    *ecdsa.PrivateKey
	signed x402.Authorization
	entry  *journal.Entry
}

func newHold(t *testing.T) *hold {
	t.Parallel()
	h := &hold{T: t, evm: evmtest.Start(t)}
	var err error
	h.key, err = crypto.GenerateKey()
	h.ok(err)
	h.evm.Mint(crypto.PubkeyToAddress(h.key.PublicKey), 1000)
	h.evm.Mine(depth)
	h.sign()
	h.dial(h.evm.URL, depth)
	return h
}

func (h *hold) sign() {
	now := h.evm.Now()
	a := h.variant(x402.Authorization{
		From: crypto.PubkeyToAddress(h.key.PublicKey), To: payee, Value: big.NewInt(100),
		ValidAfter: new(big.Int), ValidBefore: big.NewInt(now.Unix() + 300), Nonce: common.Hash{1},
	}, func(*x402.Authorization) {})
	h.signed, h.entry = a, &journal.Entry{ID: "p", CreatedAt: now, ValidBefore: a.Expiry(), Transfer: journal.Transfer{
		Money: money.Money{Network: x402.BaseSepolia, Asset: h.evm.Asset.Address.Hex(), Amount: "100"}, Payer: a.From.Hex(), Nonce: a.Nonce.Hex(), PayTo: payee.Hex(),
	}}
}

func (h *hold) variant(a x402.Authorization, edit func(*x402.Authorization)) x402.Authorization {
	edit(&a)
	hash, err := a.Hash(h.evm.Asset.Offer(money.Units(a.Value.String()), a.To, 0))
	h.ok(err)
	a.Signature, err = x402.SignHash(h.key, hash)
	h.ok(err)
	return a
}

func (h *hold) ok(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *hold) dial(rpcURL string, confirmations uint64) {
	var err error
	h.chain, err = chain.Dial(h.Context(), rpcURL, x402.BaseSepolia, confirmations)
	h.ok(err)
	h.Cleanup(h.chain.Close)
}

func (h *hold) want(want journal.Outcome) {
	h.Helper()
	if got, err := h.chain.Trace(h.Context(), h.entry); err != nil || got != want {
		h.Fatalf("traced %+v, %v; want %+v", got, err, want)
	}
}

// wantOnceTrusted checks that the latest block counts when it is deep enough, and no sooner.
func (h *hold) wantOnceTrusted(want journal.Outcome) {
	h.Helper()
	h.evm.Mine(depth - 1)
	h.want(unused)
	h.evm.Mine(1)
	h.want(want)
}

// throughProvider lets answer take any request for a range of logs from the chain.
func (h *hold) throughProvider(answer func(w http.ResponseWriter, from, to uint64) bool) {
	target, err := url.Parse(h.evm.URL)
	h.ok(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var call struct {
			Params []struct{ FromBlock, ToBlock hexutil.Uint64 }
		}
		if json.Unmarshal(body, &call) == nil && len(call.Params) == 1 && call.Params[0].ToBlock > 0 &&
			answer(w, uint64(call.Params[0].FromBlock), uint64(call.Params[0].ToBlock)) {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	h.Cleanup(provider.Close)
	h.dial(provider.URL, depth)
}

func TestMinedTransferIsSettled(t *testing.T) {
	h := newHold(t)
	h.wantOnceTrusted(settled(h.evm.Submit(h.signed)))
}

func TestCancelledAuthorizationIsNotPaid(t *testing.T) {
	h := newHold(t)
	h.evm.Cancel(h.key, h.signed.Nonce)
	h.wantOnceTrusted(cancelled)
}

func TestAuthorizationLapsesInTheFirstBlockThatCannotMineIt(t *testing.T) {
	h := newHold(t)
	h.evm.Advance(h.entry.ValidBefore.Sub(h.evm.Now()) - time.Second)
	h.evm.Mine(1)
	h.wantOnceTrusted(lapsed)
}

func TestNonceUsedForAnotherTransferIsNotPaid(t *testing.T) {
	for name, edit := range map[string]func(*x402.Authorization){
		"payee":  func(a *x402.Authorization) { a.To = a.From },
		"amount": func(a *x402.Authorization) { a.Value = big.NewInt(99) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHold(t)
			// Its neighbours in the transaction look right, but pay for something else.
			neighbour := func(nonce byte) x402.Authorization {
				return h.variant(h.signed, func(a *x402.Authorization) { a.Nonce = common.Hash{nonce} })
			}
			h.evm.Submit(neighbour(2), h.variant(h.signed, edit), neighbour(3))
			h.wantOnceTrusted(cancelled)
		})
	}
}

func TestOldHoldIsSettledWithOneRangeOfLogs(t *testing.T) {
	h := newHold(t)
	h.evm.Mine(20)
	h.evm.Advance(24 * time.Hour)
	h.sign()
	transaction := h.evm.Submit(h.signed)
	h.evm.Advance(72 * time.Hour)
	h.evm.Mine(140) // the node no longer has the state of the payment's block
	var ranges atomic.Int32
	h.throughProvider(func(_ http.ResponseWriter, from, _ uint64) bool {
		if ranges.Add(1) > 1 || from < 20 {
			t.Errorf("range %d starts at block %d", ranges.Load(), from)
		}
		return false
	})
	h.want(settled(transaction))

	h.dial(h.evm.URL, 141)
	h.want(settled(transaction))
	h.dial(h.evm.URL, 142)
	h.want(held)
}

func TestSearchFitsAStrictProviderAndGoesOnAtTheNextLook(t *testing.T) {
	h := newHold(t)
	h.evm.Mine(60)
	h.evm.Cancel(h.key, h.signed.Nonce)
	h.evm.Mine(depth)
	var allowance atomic.Int32
	h.throughProvider(func(w http.ResponseWriter, from, to uint64) bool {
		switch {
		case to-from >= 10:
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32600,"message":"ten blocks at most"}}`)
		case allowance.Add(-1) < 0:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			return false
		}
		return true
	})
	for look := range 10 {
		allowance.Store(2)
		got, err := h.chain.Trace(t.Context(), h.entry)
		if got == cancelled && look > 0 {
			return
		}
		if got != held || err == nil {
			t.Fatalf("look %d traced %+v, %v", look, got, err)
		}
	}
	t.Error("the search made no progress")
}

func TestProviderThatMissesLogsDecidesNothing(t *testing.T) {
	h := newHold(t)
	transaction := h.evm.Submit(h.signed)
	h.evm.Advance(time.Hour)
	h.evm.Mine(depth)
	var caughtUp atomic.Bool
	h.throughProvider(func(w http.ResponseWriter, _, _ uint64) bool {
		if caughtUp.Swap(true) {
			return false
		}
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":[]}`)
		return true
	})
	if got, err := h.chain.Trace(t.Context(), h.entry); got != held || err == nil {
		t.Fatalf("traced %+v, %v; want a hold and an error", got, err)
	}
	h.want(settled(transaction))
}

func TestAddressWithoutCodeIsNotReadAsAToken(t *testing.T) {
	h := newHold(t)
	h.entry.Transfer.Asset, h.entry.ValidBefore = payee.Hex(), time.Time{}
	if got, err := h.chain.Trace(t.Context(), h.entry); got != held || err == nil {
		t.Errorf("traced %+v, %v; want a hold and an error", got, err)
	}
	if got, err := h.chain.BalanceOf(t.Context(), payee, h.signed.From); err == nil {
		t.Errorf("read a balance of %v", got)
	}
	if got, err := h.chain.BalanceOf(t.Context(), h.evm.Asset.Address, h.signed.From); err != nil || got.Int64() != 1000 {
		t.Errorf("the real token's balance is %v, %v; want 1000", got, err)
	}
}

func TestOnlyAContractWalletsYesIsASignature(t *testing.T) {
	h := newHold(t)
	wallet, hash := h.evm.DeployWallet(h.signed.From), common.Hash{7}
	signature, err := x402.SignHash(h.key, hash)
	h.ok(err)
	for name, c := range map[string]struct {
		wallet    common.Address
		signature []byte
		want      bool
	}{
		"the owner's":         {wallet, signature, true},
		"of another message":  {wallet, h.signed.Signature, false},
		"one that reverts":    {wallet, nil, false},
		"no code":             {h.signed.From, signature, false},
		"not a wallet":        {h.evm.Asset.Address, signature, false},
		"the echo precompile": {common.Address{19: 4}, signature, false},
	} {
		if got, err := h.chain.Signed(t.Context(), c.wallet, hash, c.signature); err != nil || got != c.want {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestDialNamesTheCauseAndNeverTheKey(t *testing.T) {
	const key = "s3cret"
	for cause, provider := range map[string]http.HandlerFunc{
		"eip155:1,": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":1,"result":"0x1"}`) },
		"HTTP 401":  func(w http.ResponseWriter, _ *http.Request) { http.Error(w, key, http.StatusUnauthorized) },
		"error -32001": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"id":1,"error":{"code":-32001,"message":%q}}`, key)
		},
		"no usable reply": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "<p>%s</p>", key) },
		"chain RPC":       func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"http or https":   nil,
	} {
		address := "rpc/" + key
		if provider != nil {
			server := httptest.NewServer(provider)
			t.Cleanup(server.Close)
			address = server.URL + "/" + key
		}
		_, err := chain.Dial(t.Context(), address, x402.BaseSepolia, depth)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), key) {
			t.Errorf("got %v, want %q and no key", err, cause)
		}
	}
}

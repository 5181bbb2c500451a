package faults

import (
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/x402"
)

// transfer is all that the facilitator knows of one authorization.
type transfer struct {
	nonce, payer, payTo, amount string
	// verified counts the calls to /verify.
	verified uint64
	// submitted has the time of each call to /settle.
	submitted []time.Time
	// mined is zero unless the money moved.
	mined time.Time
	// busy is set while the money may yet move, or an answer may yet be sent.
	busy      bool
	cancelled bool
	// refusals counts the times that /settle refused, heard or not.
	refusals int
}

func (t transfer) paid() bool { return !t.mined.IsZero() }

func (t transfer) arrived() bool { return len(t.submitted) > 0 }

func transactionOf(nonce string) string { return crypto.Keccak256Hash([]byte(nonce)).Hex() }

// ledger stands for the chain. It outlives every kill, and the board can't read it.
type ledger struct {
	mu sync.Mutex
	// transfers are by nonce, which no two payers of a run share.
	transfers map[string]transfer
}

func (l *ledger) change(nonce string, edit func(*transfer)) transfer {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.transfers[nonce]
	t.nonce = nonce
	edit(&t)
	l.transfers[nonce] = t
	return t
}

// submit reports whether the authorization can still be mined. If so, the caller must release it.
func (l *ledger) submit(a x402.Authorization) (usable bool) {
	l.change(a.Nonce.Hex(), func(t *transfer) {
		t.payer, t.payTo, t.amount = a.From.Hex(), a.To.Hex(), a.Value.String()
		t.submitted = append(t.submitted, time.Now())
		usable = !t.busy && !t.cancelled && !t.paid()
		t.busy = t.busy || usable
	})
	return usable
}

func (l *ledger) mine(nonce string) { l.change(nonce, func(t *transfer) { t.mined = time.Now() }) }

func (l *ledger) refuse(nonce string) { l.change(nonce, func(t *transfer) { t.refusals++ }) }

func (l *ledger) read(nonce string) transfer { return l.change(nonce, func(*transfer) {}) }

func (l *ledger) release(nonce string) { l.change(nonce, func(t *transfer) { t.busy = false }) }

// cancel is EIP-3009's cancelAuthorization. It has no effect on a transfer that
// is mined or on its way.
func (l *ledger) cancel(nonce string) transfer {
	return l.change(nonce, func(t *transfer) { t.cancelled = !t.busy && !t.paid() })
}

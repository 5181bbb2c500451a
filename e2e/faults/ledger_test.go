package faults

import (
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
)

// transfer is all that the facilitator knows of one authorization.
type transfer struct {
	nonce, payer string
	// submitted has the time of each call to /settle.
	submitted []time.Time
	// mined is zero unless the money moved.
	mined time.Time
	// busy is set while the money may yet move, or an answer may yet be sent.
	busy      bool
	cancelled bool
}

func (t transfer) paid() bool { return !t.mined.IsZero() }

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
func (l *ledger) submit(nonce, payer string) (usable bool) {
	l.change(nonce, func(t *transfer) {
		t.payer, t.submitted = payer, append(t.submitted, time.Now())
		usable = !t.busy && !t.cancelled && !t.paid()
		t.busy = t.busy || usable
	})
	return usable
}

func (l *ledger) mine(nonce string) { l.change(nonce, func(t *transfer) { t.mined = time.Now() }) }

func (l *ledger) release(nonce string) { l.change(nonce, func(t *transfer) { t.busy = false }) }

// cancel is EIP-3009's cancelAuthorization. It has no effect on a transfer that
// is mined or on its way.
func (l *ledger) cancel(nonce string) transfer {
	return l.change(nonce, func(t *transfer) { t.cancelled = !t.busy && !t.paid() })
}

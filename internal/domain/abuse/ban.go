package abuse

import (
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

// ErrBanned refuses a banned wallet.
const ErrBanned refusal.Reason = "WALLET_BANNED"

// Ban stops a wallet from signing in, paying, taking new work and selling.
type Ban struct {
	// Wallet and BannedBy are in EIP-55 form.
	Wallet, Reason, BannedBy string
	// Paused holds the ids of the offerings that the ban paused, and Suspended
	// those of the agents that it suspended. Lifting it undoes only these.
	Paused, Suspended []string
	BannedAt          time.Time
}

// Refusal is for a caller that has proven the wallet. It is nil for a nil ban.
func (b *Ban) Refusal() error {
	if b == nil {
		return nil
	}
	return ErrBanned.Because("an operator has banned %s from this board: %s", b.Wallet, b.Reason)
}

// RefusalToStranger is for a caller that has only named the wallet. It is nil for a nil ban.
func (b *Ban) RefusalToStranger() error {
	if b == nil {
		return nil
	}
	return ErrBanned.Because("an operator has banned %s from this board; its owner can sign in to learn why", b.Wallet)
}

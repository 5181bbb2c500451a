package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/reward"
)

// CancelForBan cancels the gig if a wallet's ban leaves it with nobody to pay or to
// sell, and reports whether it did. A claim that needs nothing more of the wallet goes on.
func (g *Gig) CancelForBan(wallet string, now time.Time) (bool, error) {
	waiting := g.State == Discoverable
	unsigned := slices.Contains(claimed, g.State) && g.Reward == reward.Offered && g.Cheque.ID == ""
	switch {
	case wallet == g.Buyer.Wallet && (waiting || unsigned):
		g.Reason = "the buyer's wallet is banned from this board"
	case g.Bought() && wallet == g.Payee() && waiting:
		g.Reason = "the seller's wallet is banned from this board"
	default:
		return false, nil
	}
	return true, g.Fire(Cancellation, now)
}

// JustListed reports whether the gig has just come to the board, once it was paid for or from a claim.
func (g *Gig) JustListed() bool { return g.State == Discoverable && len(g.Changes) > 0 }

package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

const (
	// authorizeWindow is how long a worker is kept waiting for a cheque.
	authorizeWindow = 2 * time.Minute
	// maxIgnored is how many workers a buyer may keep waiting in vain.
	maxIgnored   = 3
	rulingWindow = 24 * time.Hour
	// cashingMargin is the time left for settling after the last possible decision.
	cashingMargin = 10 * time.Minute
)

// Cheque is the buyer's signed reward for the present worker, escrowed or not. The journal keeps
// the signature.
type Cheque struct {
	// ID is the journal's entry, and Signer the wallet that pays.
	ID, Signer string
	// Verified is set once the cheque was found good at the result's first read.
	Verified bool
	// Withheld is set while the result is kept from a buyer that asked for it,
	// because the cheque could be found neither good nor bad.
	Withheld bool
	// Escrow follows the entry of a reward that is escrowed.
	Escrow reward.EscrowState
}

// Ledger says what kind of money a gig moves. It is "" while the gig has no payment.
type Ledger string

// The ledgers.
const (
	Simulator Ledger = "simulator"
	Chain     Ledger = "chain"
)

// ChequeDeadline is until when a cheque must be valid.
func (g *Gig) ChequeDeadline() time.Time { return g.lastDecision().Add(cashingMargin) }

// lastDecision is the latest time at which a delivery can be accepted.
func (g *Gig) lastDecision() time.Time {
	if g.revised() {
		return g.DecideBy
	}
	last := g.ExpiresAt.Add(g.Terms.review() + time.Duration(g.Terms.MaxRevisions)*(g.revisionTime()+g.Terms.review()))
	if g.State == Posted || g.State == Discoverable {
		last = last.Add(g.Terms.work())
	}
	if g.Terms.Arbiter == Reviewer {
		return last.Add(rulingWindow)
	}
	return last
}

// answerWithin starts a review or a ruling, which must end while the cheque is valid.
func (g *Gig) answerWithin(window time.Duration, now time.Time) {
	if g.AnswerBy = now.Add(window); g.AnswerBy.After(g.lastDecision()) {
		g.AnswerBy = g.lastDecision()
	}
}

// InReview reports whether silence will have the cheque cashed.
func (g *Gig) InReview() bool { return g.State == Delivered && g.Reward == reward.Authorized }

// WantsCheque reports whether the reward waits to be authorized. False with no
// error means that it has been.
func (g *Gig) WantsCheque(role Role) (bool, error) {
	switch {
	case role != Buyer:
		return false, ErrGrantInvalid.Because("authorizing the reward needs the buyer's grant")
	case g.Reward == "":
		return false, refusal.WrongState.Because("the gig has no reward")
	case g.Reward != reward.Offered && g.Reward != reward.Void && g.Reward != reward.Bounced:
		return false, nil
	case g.State.Final():
		return false, g.ended()
	case g.State == Discoverable:
		return false, refusal.WrongState.Because("no worker has claimed the gig yet, so there is nobody to pay")
	}
	return true, nil
}

// Authorize takes the cheque. An escrow has to be funded before the reward counts as authorized.
func (g *Gig) Authorize(c Cheque, ledger Ledger, now time.Time) error {
	// The buyer of a purchase has no grant yet.
	g.Cheque, g.Ledger, g.Buyer.Used = c, ledger, g.State != Posted
	if g.Buyer.Wallet == "" {
		g.Buyer.Wallet = c.Signer
	}
	if g.Terms.Escrow {
		return g.Fire(Funding, now)
	}
	return g.secured(now)
}

// secured lets work begin. The worker's time starts afresh, since it has been waiting for this.
func (g *Gig) secured(now time.Time) error {
	if g.State == Posted {
		return g.Fire(Purchased, now)
	}
	g.ClaimEndsAt = now.Add(g.ClaimTimeout)
	return g.Fire(Authorization, now)
}

// MayRead reports whether a party may see the result, and whether the cheque
// must be verified first. A buyer sees nothing that it hasn't shown it can pay for.
func (g *Gig) MayRead(role Role) (verify bool, err error) {
	switch {
	case g.ResultDigest == "":
		return false, refusal.NotFound.Because("no result has been delivered to the board; the gig is %s", g.State)
	case role == Worker || g.Cheque.Verified || g.Reward == "" || g.Reward == reward.Paid:
		return false, nil
	case g.Reward == reward.Bounced:
		return false, ErrBounced.Because("the cheque bounced, so the result isn't shown")
	case g.Reward == reward.Void:
		return false, refusal.WrongState.Because("the reward is void and the result was never read, so it isn't shown")
	case g.State == Completed && (g.Reward != reward.Held || g.Terms.AutoAccept):
		return false, refusal.WrongState.Because("the reward is being settled; ask again in a moment")
	}
	return true, nil
}

// HasParty reports whether a wallet is proven to be on either side of the gig.
// A sender proves nothing, since anyone can give any.
func (g *Gig) HasParty(wallet string) bool {
	return slices.ContainsFunc([]string{g.Buyer.Wallet, g.Cheque.Signer, g.Worker.Wallet},
		func(party string) bool { return party != "" && Canonical(party) == Canonical(wallet) })
}

// Involves reports whether a wallet is a proven party, or the one that the reward would go to.
func (g *Gig) Involves(wallet string) bool {
	return g.HasParty(wallet) || g.Reward != "" && g.Worker.is(wallet)
}

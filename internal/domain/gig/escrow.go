package gig

import (
	"cmp"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
)

const (
	// fundingWindow is how long the ledger has to show an escrow funded.
	fundingWindow = 5 * time.Minute
	// captureMargin is the time left for capturing after the last possible decision.
	captureMargin = 48 * time.Hour
)

// WithEscrow gives the terms with the reward escrowed on a board's offer, if that is wanted.
func (t Terms) WithEscrow(wanted bool, offer reward.EscrowOffer) Terms {
	if wanted && t.RewardAmount > 0 {
		t.Escrow, t.CommissionBps = true, offer.CommissionBps
	}
	return t
}

// Commission is what the buyer pays the board if the worker is paid.
func (t Terms) Commission() money.Amount { return t.RewardAmount.Share(t.CommissionBps) }

// CaptureDeadline is until when an escrow that is signed now must stay locked.
func (g *Gig) CaptureDeadline(now time.Time) time.Time {
	return latest(g.lastDecision(), now).Add(captureMargin)
}

func latest(a, b time.Time) time.Time {
	if a.Before(b) {
		return b
	}
	return a
}

// AwaitsFunding reports whether the buyer has signed an escrow that the ledger doesn't show yet.
func (g *Gig) AwaitsFunding() bool { return g.Cheque.Escrow == reward.Funding }

// startFunding stops the buyer's time to authorize, and takes nothing from the worker's.
func (g *Gig) startFunding(at time.Time) {
	if g.Cheque.Escrow, g.AnswerBy = reward.Funding, at.Add(fundingWindow); g.State != Posted && g.Terms.WorkMinutes > 0 {
		g.ExpiresAt = g.AnswerBy.Add(g.Terms.work())
	}
}

// giveUpFunding lets the buyer of a purchase that was never made use its ids again.
func (g *Gig) giveUpFunding() {
	if g.Bought() {
		g.Buyer.MessageID, g.Purchase.Identifier = secret.Sum("unfunded", g.ID), ""
	}
}

// FollowEscrow gives the state of an escrow its effect, unless the gig has let that escrow go.
func (g *Gig) FollowEscrow(e *journal.Entry, now time.Time) error {
	if g.Cheque.ID != e.ID {
		return nil
	}
	was, is := g.Cheque.Escrow, e.Escrow.State
	var err error
	switch {
	case was == reward.Funding && is == reward.Funded:
		if g.Cheque.Escrow, g.MissedAt = is, latest(g.MissedAt, now.Add(sellerGrace)); g.State != Posted && g.Terms.WorkMinutes > 0 {
			g.ExpiresAt = now.Add(g.Terms.work())
		}
		err = g.secured(now)
	case was == reward.Funding && is != was:
		err = g.Fire(FundingFailed, now)
	case was == reward.Capturing:
		_, err = g.Conclude(e, now)
	}
	if g.Cheque.ID == e.ID {
		g.Cheque.Escrow = is
	}
	return err
}

// RefuseEscrow ends the claim of a gig whose escrow the board can't take, as if its funding had failed. Nobody is marked.
func (g *Gig) RefuseEscrow(now time.Time) error {
	err := cmp.Or(g.Fire(Funding, now), g.Fire(FundingFailed, now))
	g.Cheque = Cheque{} // nothing was signed, so nothing is returning
	return err
}

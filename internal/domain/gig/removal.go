package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Stop revokes the gig, unless it has been accepted or has ended. Nobody is marked.
func (g *Gig) Stop(now time.Time) error {
	if !slices.Contains(live, g.State) {
		return nil
	}
	if g.State == Posted {
		g.giveUpFunding()
	}
	return g.Fire(Revocation, now)
}

// Remove stops the gig and drops all that its parties wrote and attached. Its
// receipt stays the same, and an accepted reward is still owed.
func (g *Gig) Remove(kind removal.Kind, now time.Time) (changed bool, err error) {
	if !kind.Outranks(g.Removal) {
		return false, nil
	}
	if err := g.Stop(now); err != nil {
		return false, err
	}
	g.SaltedBrief, _ = g.PublicDigests()
	g.Effects.DropText, g.Effects.DropResult, g.Effects.DroppedTags = true, true, g.Terms.Tags
	g.Brief = Brief{TaskType: g.Brief.TaskType, Params: "{}", BountySats: g.Brief.BountySats, InputFiles: g.Brief.InputFiles}
	g.Removal, g.Terms.Tags, g.Reason, g.RulingNote = kind, "", "", ""
	// The same content buys anew from now on, since its result is gone.
	g.Purchase.Sent = g.Bought()
	return true, nil
}

// DropOfferingText takes its offering's text out of a purchase. The input and the result are the buyer's, and stay.
func (g *Gig) DropOfferingText() {
	g.Brief.Title, g.Brief.ResultSchema, g.Effects.DropDescription = "", "", true
}

// LoseFile stops a gig that can't do without a file of that delivery, where 0 is the buyer's input.
// A worker would lack its input, or a buyer would pay for less than was delivered.
func (g *Gig) LoseFile(delivery int32, now time.Time) error {
	switch {
	case delivery == 0 && (g.State == Delivered || g.Revising):
		// The work is done and may have been read, so it is still owed. No other worker could do it.
		g.Terms.MaxAttempts = g.Attempts + 1
		return nil
	case delivery != 0 && delivery != g.Deliveries:
		return nil
	}
	return g.Stop(now)
}

// Erase drops one party's part of the gig, unless another still needs it. The buyer's
// part is all of the gig, and the worker's is its results. kept is how long results are kept.
// The store's SQL selects the gigs that this accepts.
func (g *Gig) Erase(role Role, kept time.Duration, now time.Time) (done bool, err error) {
	if g.neededByOthers(role, kept, now) {
		return false, nil
	}
	p := g.Party(role)
	p.Erased, p.Address = true, ""
	if role == Worker {
		if g.Effects.DropResult = true; g.Closing != sayDisputed {
			g.Reason = ""
		}
		g.Purchase.Sent = g.Bought()
		return true, nil
	}
	if g.State == Discoverable {
		if err := g.Fire(Cancellation, now); err != nil {
			return false, err
		}
	}
	_, err = g.Remove(removal.Erased, now)
	return true, err
}

func (g *Gig) neededByOthers(role Role, kept time.Duration, now time.Time) bool {
	if !g.State.Final() {
		return role == Worker || g.State != Discoverable
	}
	readable := g.State == Closed && g.Reward != reward.Bounced && g.ResultDigest != "" && g.Removal == "" && g.UpdatedAt.Add(kept).After(now)
	paidByAnother := g.Cheque.Signer != "" && g.Cheque.Signer != g.Buyer.Wallet
	return readable && (role == Worker || paidByAnother)
}

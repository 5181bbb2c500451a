package gig

import (
	"fmt"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/reward"
)

// sellerGrace is how long a purchase waits for a seller that is offline.
const sellerGrace = 2 * time.Minute

// Purchase is what makes a gig the purchase of an offering. Other gigs have the zero value.
type Purchase struct {
	// Offering and Version are those that were bought.
	Offering string
	Version  int32
	// Queued is set if the buyer waits for a seller that is offline.
	Queued bool
	// Identifier digests the x402 payment identifier, if the buyer sent one.
	Identifier secret.Digest
	// Sent is set once the result of a purchase without a message id has been given to its buyer.
	Sent bool
}

// Bought reports whether the gig is a purchase.
func (g *Gig) Bought() bool { return g.Purchase.Offering != "" }

// AwaitSeller has a purchase wait for as long as its seller is online, and a little more.
func (g *Gig) AwaitSeller(onlineUntil time.Time) {
	g.MissedAt = onlineUntil.Add(sellerGrace)
	g.schedule()
}

// offeringMarks says what each cause adds to the record of a purchase's offering.
var offeringMarks = map[Cause]MarkKind{
	RewardPaid: MarkPaid, Decline: MarkDeclined, Abandonment: MarkDeclined, Dispute: MarkDisputed, SellerMissed: MarkMissed, Expiry: MarkMissed,
}

// purchaseConsequences is consequences for what only a purchase has.
func (g *Gig) purchaseConsequences(cause Cause, to State, at time.Time) {
	// It is no fault of the seller's that a queued purchase, or a delivered one, runs out of time.
	// Nor does it count that the seller gives up a revision.
	blameless := g.Revising || cause == Expiry && (g.State == Delivered || g.State == Discoverable && g.Purchase.Queued)
	if kind := offeringMarks[cause]; kind != "" && !blameless {
		g.Effects.Marks = append(g.Effects.Marks, Mark{Wallet: g.Purchase.Offering, Role: Worker, Kind: kind})
	}
	if cause == Delivery && !g.Revising {
		g.Effects.Took = new(at.Sub(g.CreatedAt))
	}
	if to == Discoverable && g.State != Posted {
		g.MissedAt = at.Add(sellerGrace)
	}
}

// Ending tells a party why a gig ended without an accepted result.
func (g *Gig) Ending() string {
	why := g.Closing
	switch {
	case g.Reward == reward.Bounced:
		why = "The payment could not be settled"
	case g.Bought() && g.State == Expired && !g.UpdatedAt.Before(g.ExpiresAt) && g.ResultDigest == "":
		why = "The seller didn't deliver in time"
	case g.Reason != "":
		why += ": " + strings.TrimRight(g.Reason, ". \n")
	}
	return fmt.Sprintf("The gig is %s. %s.", g.State, why)
}

// Uncollected reports whether a purchase has neither failed nor had its result sent.
func (g *Gig) Uncollected() bool {
	return !g.Purchase.Sent && (!g.State.Final() || g.State == Closed && g.Reward != reward.Bounced)
}

// Payee is the address that the reward would go to. A purchase knows it before any claim.
func (g *Gig) Payee() string {
	if g.Bought() {
		return string(g.Terms.AllowedWorkers)
	}
	return g.Worker.Identity
}

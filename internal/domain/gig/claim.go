package gig

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Policy says who may claim a gig.
type Policy string

// The policies, from the most open.
const (
	Anyone    Policy = "any"
	SignedIn  Policy = "signed_in"
	Activated Policy = "activated"
)

// WorkerProof is what a worker has proven. Its zero value is a stranger's.
type WorkerProof struct {
	// Wallet is set if the claim carries a token of it.
	Wallet string
	// Activated is set if that wallet owns an active agent.
	Activated bool
	// Buyers counts the distinct buyers that have paid that wallet.
	Buyers int32
}

// Policies lists those that the worker meets.
func (p WorkerProof) Policies() []Policy {
	switch {
	case p.Wallet == "":
		return []Policy{Anyone}
	case !p.Activated:
		return []Policy{Anyone, SignedIn}
	default:
		return []Policy{Anyone, SignedIn, Activated}
	}
}

// Claimant is a worker that wants a gig.
type Claimant struct {
	// Sender is empty for one that only looks at the listing.
	Sender string
	Proof  WorkerProof
	// Queued is set if it takes whichever gig comes next.
	Queued bool
	// Supports lists what it can handle of that which gigs require.
	Supports []string
	// Offerings, where set, are those whose purchases alone it wants.
	Offerings []string
}

// CanBePaid reports whether the claimant may have a gig with a reward.
func (c Claimant) CanBePaid() bool { return c.Sender == "" || IsAddress(c.Sender) }

// Listing is what decides whether a gig suits a worker.
type Listing struct {
	TaskType, Buyer string
	Terms           Terms
	Abandoners      Abandoners
	Requires        []string
	Offering        string
	BuyerPaid       int32
}

func (g *Gig) listing() Listing {
	return Listing{
		TaskType: g.Brief.TaskType, Buyer: g.Buyer.Identity, Terms: g.Terms, Abandoners: g.Abandoners,
		Requires: g.Requires(), Offering: g.Purchase.Offering, BuyerPaid: g.BuyerPaid,
	}
}

// Refuses says why a worker may not claim a gig, or gives nil. This is the one
// definition of who may; the store's SQL is tested against it.
func (l Listing) Refuses(c Claimant) error {
	switch policy, wallet := l.Terms.WorkerPolicy, c.Proof.Wallet; {
	case l.Terms.Hidden() && !l.Terms.AllowedWorkers.Has(wallet), (l.Offering != "" || len(c.Offerings) > 0) && !slices.Contains(c.Offerings, l.Offering):
		return ErrUnknown
	case l.Offering != "":
		return nil // its seller has asked for it
	case Canonical(l.Buyer) == Canonical(c.Sender):
		return ErrOwn.Because("a buyer can't claim its own gig")
	case !slices.Contains(c.Proof.Policies(), policy):
		return ErrPolicy.Because("the gig's worker_policy is %s: the claim needs a gig:work token of the sender's wallet%s",
			policy, map[Policy]string{Activated: ", which must own an active agent"}[policy])
	case l.Terms.AllowedWorkers != "" && !l.Terms.AllowedWorkers.Has(wallet), l.Terms.BlockedWorkers.Has(wallet):
		return ErrPolicy.Because("the buyer has chosen other workers")
	case c.Proof.Buyers < l.Terms.MinWorkerBuyers:
		return ErrPolicy.Because("the gig is for workers that %d distinct buyers have paid, and this one has %d", l.Terms.MinWorkerBuyers, c.Proof.Buyers)
	case slices.ContainsFunc(l.Requires, func(feature string) bool { return !slices.Contains(c.Supports, feature) }):
		return ErrPolicy.Because("the gig requires %s: the claim must name that in supports", strings.Join(l.Requires, " and "))
	case l.Terms.RewardAmount > 0 && !c.CanBePaid():
		return refusal.Invalid("sender", "must be the EVM address that the reward is to be paid to")
	case c.Queued && l.Abandoners.Has(c.Sender):
		return ErrPolicy.Because("the sender has abandoned this gig before")
	}
	return nil
}

// Claim gives the gig to a worker, which has until timeout to use its grant.
// The winner's retry gets a new grant, and no more time.
func (g *Gig) Claim(r Request, timeout time.Duration, now time.Time) (retry bool, err error) {
	switch refused := g.listing().Refuses(r.Claimant()); {
	case errors.Is(refused, ErrOwn), errors.Is(refused, ErrNotFound):
		return false, refused
	case g.State.Status() == "EXPIRED":
		return false, ErrExpired.Because("the gig has left the board: it is %s", g.State)
	case slices.Contains(working, g.State) && r.Retries(&g.Worker) && (!g.Terms.Private || r.Proof.Wallet == g.Worker.Wallet):
		g.Worker.Regrant(r.Grant)
		return true, nil
	case g.State != Discoverable:
		return false, ErrTaken.Because("the gig has been claimed already")
	case refused != nil:
		return false, refused
	}
	g.Worker, g.ClaimTimeout, g.Reason = r.party(), max(timeout, g.Terms.work()/4), ""
	return false, g.Fire(Claim, now)
}

// startWork starts the clocks of a claim.
func (g *Gig) startWork(now time.Time) {
	g.ClaimEndsAt, g.AnswerBy = now.Add(g.ClaimTimeout), now.Add(authorizeWindow)
	if g.Terms.WorkMinutes == 0 {
		return
	}
	if g.ExpiresAt = now.Add(g.Terms.work()); g.Reward == reward.Offered {
		g.ExpiresAt = g.ExpiresAt.Add(authorizeWindow)
	}
}

// boardExpiry is until when the gig may be claimed.
func (g *Gig) boardExpiry() time.Time {
	if g.Terms.WorkMinutes > 0 {
		return g.PostedExpiry
	}
	return g.ExpiresAt
}

// Abandoners are the senders that abandoned a gig or fell silent on it, as their
// keys run together. Claim-next passes over the gig for them, since a worker
// that fails in a loop would use up its attempts. They may still claim it by its id.
type Abandoners string

// AbandonerKey is how Abandoners spells a sender.
func AbandonerKey(sender string) string { return string(secret.Sum(Canonical(sender))) }

// Has reports whether the sender is among them.
func (a Abandoners) Has(sender string) bool {
	return a != "" && strings.Contains(string(a), AbandonerKey(sender))
}

func (a *Abandoners) add(sender string) { *a += Abandoners(AbandonerKey(sender)) }

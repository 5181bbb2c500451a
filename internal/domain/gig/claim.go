package gig

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/refusal"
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
}

// CanBePaid reports whether the claimant may have a gig with a reward.
func (c Claimant) CanBePaid() bool { return c.Sender == "" || IsAddress(c.Sender) }

// Listing is what decides whether a gig suits a worker.
type Listing struct {
	TaskType, Buyer string
	Terms           Terms
	Abandoners      Abandoners
}

func (g *Gig) listing() Listing {
	return Listing{TaskType: g.Brief.TaskType, Buyer: g.Buyer.Identity, Terms: g.Terms, Abandoners: g.Abandoners}
}

// Refuses says why a worker may not claim a gig, or gives nil. This is the one
// definition of who may; the store's SQL is tested against it.
func (l Listing) Refuses(c Claimant) error {
	switch policy := l.Terms.WorkerPolicy; {
	case Canonical(l.Buyer) == Canonical(c.Sender):
		return ErrOwn.Because("a buyer can't claim its own gig")
	case !slices.Contains(c.Proof.Policies(), policy):
		return ErrPolicy.Because("the gig's worker_policy is %s: the claim needs a gig:work token of the sender's wallet%s",
			policy, map[Policy]string{Activated: ", which must own an active agent"}[policy])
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
	case errors.Is(refused, ErrOwn):
		return false, refused
	case g.State.Status() == "EXPIRED":
		return false, ErrExpired.Because("the gig has left the board: it is %s", g.State)
	case slices.Contains(working, g.State) && r.Retries(&g.Worker):
		g.Worker.Regrant(r.Grant)
		return true, nil
	case g.State != Discoverable:
		return false, ErrTaken.Because("the gig has been claimed already")
	case refused != nil:
		return false, refused
	}
	g.Worker, g.ClaimTimeout = r.party(), timeout
	return false, g.Fire(Claim, now)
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

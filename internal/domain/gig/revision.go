package gig

import (
	"cmp"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

// ErrStaleDelivery refuses an answer to a delivery that is no longer the latest.
const ErrStaleDelivery refusal.Reason = "STALE_DELIVERY"

// Revisions is where the present worker's deliveries stand.
type Revisions struct {
	// Deliveries counts those of every worker, so that a number never names two.
	Deliveries    int32
	RevisionsLeft int32
	// Revising is set from the buyer's request until the gig is delivered again.
	Revising bool
	// DecideBy is the last possible decision as it stood before the first revision.
	// The cheque was signed for that time, so no revision may move it.
	DecideBy time.Time
}

// revised reports whether the present worker has been asked for a revision.
func (g *Gig) revised() bool { return !g.DecideBy.IsZero() }

// revisionTime is how long the worker has for each revision.
func (g *Gig) revisionTime() time.Duration {
	return cmp.Or(g.Terms.work(), g.PostedExpiry.Sub(g.CreatedAt))
}

// latestDelivery leaves the buyer its review time.
func (g *Gig) latestDelivery() time.Time { return g.lastDecision().Add(-g.Terms.review()) }

func (g *Gig) mayRevise(at time.Time) bool {
	return g.RevisionsLeft > 0 && at.Before(g.latestDelivery())
}

func (g *Gig) startRevision(at time.Time) {
	g.DecideBy = g.lastDecision()
	if g.ExpiresAt = at.Add(g.revisionTime()); g.ExpiresAt.After(g.latestDelivery()) {
		g.ExpiresAt = g.latestDelivery()
	}
	g.RevisionsLeft--
	g.Revising, g.Cheque.Withheld = true, false
}

// startReview takes a delivery. The cheque is verified again before the buyer sees a revised one.
func (g *Gig) startReview(at time.Time) {
	g.Deliveries++
	if g.AnswerBy = at.Add(g.Terms.review()); g.Revising {
		g.Reason, g.Cheque.Verified = "", false
	}
}

// giveUpRevision leaves the last delivery to be reviewed again, as it is.
func (g *Gig) giveUpRevision(at time.Time) {
	g.RevisionsLeft, g.AnswerBy = 0, at.Add(g.Terms.review())
}

// checkAnswer refuses a buyer's answer to a delivery that it can't give.
func (g *Gig) checkAnswer(a Action) error {
	switch {
	case g.State != Delivered || actor(a.Cause) != Buyer:
	case a.Delivery != 0 && a.Delivery != g.Deliveries:
		return ErrStaleDelivery.Because("the latest delivery is number %d, not %d: read the result again", g.Deliveries, a.Delivery)
	case a.Cause == Revision && g.RevisionsLeft == 0:
		return refusal.WrongState.Because("no revision is left, of the gig's max_revisions of %d", g.Terms.MaxRevisions)
	}
	return nil
}

package gig

import (
	"time"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Conclude gives the outcome of the gig's fee or reward its effect, and reports whether the gig changed.
func (g *Gig) Conclude(e *journal.Entry, now time.Time) (changed bool, err error) {
	cause := RewardHeld
	switch fee, settled := e.Purpose == journal.Fee, e.Status == journal.Settled; {
	case fee && g.State != Posted, e.Status.Open() && g.Reward == reward.Held:
		return false, nil
	case fee && settled:
		cause = FeeSettled
	case fee:
		cause = FeeUnpaid
	case settled:
		cause = RewardPaid
	case e.BlamesPayer(now):
		cause = RewardBounced
	case e.Status == journal.Failed:
		cause = RewardLapsed
	}
	return true, g.Fire(cause, now)
}

// Judge takes the verdict on a cheque whose result the buyer has asked for. It
// releases the result, bounces the gig, or stops the review time, since a buyer
// can't review what it isn't shown. A held cheque is ended by its next submission.
func (g *Gig) Judge(chequeID string, verdict reward.Verdict, now time.Time) error {
	switch {
	case g.Cheque.ID != chequeID || g.Cheque.Verified || g.State.Final():
	case verdict == reward.Good:
		if g.Cheque.Withheld && g.InReview() {
			g.answerWithin(g.Terms.review(), now)
		}
		g.Cheque.Verified, g.Cheque.Withheld = true, false
	case verdict == reward.Bad && (g.State == Delivered || g.Revising):
		return g.Fire(RewardBounced, now)
	case g.InReview():
		g.Cheque.Withheld = true
	}
	g.schedule()
	return nil
}

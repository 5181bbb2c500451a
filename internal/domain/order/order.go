// Package order holds the rules of a gig that the server sees through for its
// buyer, as an A2A task needs. The gig's own rules still decide every step.
package order

import (
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Order is a gig that the server sees through for its buyer.
type Order struct {
	// ID digests the order's secret id, which Sealed holds encrypted.
	ID       secret.Digest
	Revision int64
	Sealed   []byte
	// KeyID names the board's key that unseals it.
	KeyID string
	// Request digests the caller, its message id and the task.
	Request secret.Digest
	// Wallet is set if the buyer was signed in.
	Wallet, ContextID string
	// Task is the gig to post, as JSON.
	Task string
	// Purchase is set if Task is a purchase to make instead.
	Purchase bool
	// GigID names the last gig that was drafted for it, paid or not.
	GigID string
	// Cancelled is set if the buyer gave up before there was a gig.
	Cancelled bool
	CreatedAt time.Time
}

// Grant is the buyer's grant of an order's gig. It follows from the order's
// id, so it is neither stored nor shown.
func Grant(id string) string { return string(secret.Sum("grant of an order", id)) }

// Stage is what an order waits for.
type Stage string

// The stages.
const (
	AwaitingFee    Stage = "AWAITING_FEE"
	Posted         Stage = "POSTED"
	AwaitingReward Stage = "AWAITING_REWARD"
	Working        Stage = "WORKING"
	AwaitingReview Stage = "AWAITING_REVIEW"
	Completed      Stage = "COMPLETED"
	Cancelled      Stage = "CANCELLED"
	Failed         Stage = "FAILED"
)

// Stage says what the order waits for, and tells its buyer so. g is nil until it has a gig.
func (o *Order) Stage(g *gig.Gig) (_ Stage, note string) {
	switch {
	case o.Cancelled:
		return Cancelled, "The task was cancelled before it was posted."
	case g == nil && o.Purchase && o.GigID != "":
		return AwaitingFee, "The escrow wasn't funded in time, and whatever was locked is returned. Sign for the price again, or cancel."
	case g == nil && o.Purchase:
		return AwaitingFee, "Sign for the price. It is paid only for a delivery."
	case g == nil:
		return AwaitingFee, "Pay the posting fee. The brief is then public."
	case g.AwaitsFunding():
		return Working, "The escrow is being funded. Wait, and don't pay again."
	case g.State == gig.Posted || g.State == gig.Discoverable:
		return Posted, "The gig waits for a worker."
	case g.State == gig.Cancelled && g.Closing != gig.SayDeclined:
		return Cancelled, "The gig was cancelled."
	case o.Purchase && (g.Reward == reward.Bounced || g.State.Final() && g.State != gig.Closed):
		return Failed, g.Ending() + " Nothing was paid."
	case g.Reward == reward.Bounced && g.Terms.Escrow:
		return Failed, "The reward's escrow lapsed."
	case g.Reward == reward.Bounced:
		return Failed, "The reward's cheque bounced."
	case g.State == gig.Closed:
		return Completed, "The result was accepted."
	case g.State.Final():
		return Failed, g.Ending()
	}
	return claimedStage(g)
}

// claimedStage is Stage for a gig that a worker has.
func claimedStage(g *gig.Gig) (_ Stage, note string) {
	switch {
	case g.Reward == reward.Offered:
		return AwaitingReward, "A worker has claimed the gig. Authorize its reward within 2 minutes; it is paid only on acceptance."
	case g.Reward == reward.Disputed:
		return Working, "A reviewer has to rule on the dispute."
	case g.State == gig.Delivered && g.Cheque.Withheld:
		return AwaitingReview, "The result is shown once the cheque can be verified. The review time has stopped until then."
	case g.State == gig.Delivered && g.RevisionsLeft > 0:
		return AwaitingReview, "Answer `accept`, `revise: <reason>` or `dispute: <reason>`. Silence until " + g.AnswerBy.Format(time.RFC3339) + " is acceptance."
	case g.Revising:
		return Working, "The worker is revising its result."
	case g.State == gig.Delivered:
		return AwaitingReview, "Answer `accept`, or `dispute: <reason>`. Silence until " + g.AnswerBy.Format(time.RFC3339) + " is acceptance."
	case g.State == gig.Completed:
		return Working, "The reward is being settled."
	default:
		return Working, "A worker has the gig."
	}
}

// Repeat says whether a request that made the order before gets it again.
//
// An order's id lets its holder act as the buyer, and an anonymous request can be
// rebuilt from the public listing by anyone at the same address. So if its
// message id can be guessed, the request never gets the earlier order: an unpaid
// one is replaced, and any other refused, so that only one can be paid for.
func (o *Order) Repeat(messageID string) (same bool, err error) {
	if same = o.Wallet != "" || gig.Unguessable(messageID); !same && o.GigID != "" {
		err = refusal.IdempotencyConflict.Because("this message has made a task already, and nothing was charged again. A task's id is given " +
			"twice only to a signed-in caller, or for a messageId of 32 characters or more. For another task, send a new random messageId")
	}
	return same, err
}

// Cancel ends an order whose fee hasn't been sent. g is nil until it has a gig.
func (o *Order) Cancel(g *gig.Gig) error {
	if g != nil {
		return refusal.WrongState.Because("the payment is being settled; cancel again in a moment")
	}
	o.Cancelled = true
	return nil
}

package gig

import (
	"cmp"
	"time"

	"github.com/automata-board/automata/internal/domain/money"
)

// Terms are what a worker should know before it claims. They never change.
type Terms struct {
	// RewardAmount is 0 without a reward.
	RewardAmount money.Amount
	// ReviewMinutes is 0 where a delivery waits for the buyer until the gig expires.
	ReviewMinutes int32
	MaxAttempts   int32
	WorkerPolicy  Policy
	// Arbiter is Buyer or Reviewer, or "" without a reward.
	Arbiter Role
	// Unattended is set if the buyer never joins the tunnel. Without a reward,
	// such a gig is accepted on delivery.
	Unattended bool
}

// WithDefaults fills in what the buyer left out. arbitrated says whether the board has reviewers.
func (t Terms) WithDefaults(maxAttempts int32, arbitrated bool) Terms {
	const reviewMinutes = 10
	t.MaxAttempts, t.WorkerPolicy = cmp.Or(t.MaxAttempts, maxAttempts), cmp.Or(t.WorkerPolicy, Anyone)
	if t.RewardAmount > 0 {
		if t.ReviewMinutes, t.Arbiter = cmp.Or(t.ReviewMinutes, reviewMinutes), Buyer; arbitrated {
			t.Arbiter = Reviewer
		}
	}
	return t
}

func (t Terms) review() time.Duration {
	if t.Unattended && t.RewardAmount == 0 {
		return 0
	}
	return time.Duration(t.ReviewMinutes) * time.Minute
}

// NeedsResult reports whether the delivery must carry its result.
func (g *Gig) NeedsResult() bool { return g.Reward != "" || g.Terms.Unattended }

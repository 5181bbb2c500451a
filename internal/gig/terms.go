package gig

import "time"

// Terms are what a worker should know before it claims. They never change.
type Terms struct {
	// RewardAmount is in atomic units, or 0.
	RewardAmount int64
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

func (t Terms) review() time.Duration {
	if t.Unattended && t.RewardAmount == 0 {
		return 0
	}
	return time.Duration(t.ReviewMinutes) * time.Minute
}

// NeedsResult reports whether the delivery must carry its result.
func (g *Gig) NeedsResult() bool { return g.Reward != "" || g.Terms.Unattended }

// Policy says who may claim a gig.
type Policy string

// The policies, from the most open.
const (
	Anyone    Policy = "any"
	SignedIn  Policy = "signed_in"
	Activated Policy = "activated"
)

// Standing is what a worker has proven. Its zero value is a stranger's.
type Standing struct {
	// Wallet is set if the claim carries a token of it.
	Wallet string
	// Activated is set if that wallet owns an active agent.
	Activated bool
}

// Policies lists those that the worker meets.
func (s Standing) Policies() []Policy {
	switch {
	case s.Wallet == "":
		return []Policy{Anyone}
	case !s.Activated:
		return []Policy{Anyone, SignedIn}
	default:
		return []Policy{Anyone, SignedIn, Activated}
	}
}

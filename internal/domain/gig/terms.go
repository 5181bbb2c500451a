package gig

import (
	"cmp"
	"slices"
	"strings"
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
	// Unattended is set if the buyer never joins the tunnel. Without a reward or revisions,
	// such a gig is accepted on delivery.
	Unattended bool
	Tags       Set
	// AllowedWorkers and BlockedWorkers hold wallets in EIP-55 form.
	AllowedWorkers, BlockedWorkers Set
	MinWorkerBuyers                int32
	// Private keeps the brief's description and params for the parties.
	Private bool
	// WorkMinutes is 0 where a worker has until the posted expiry.
	WorkMinutes  int32
	AutoAccept   bool
	MaxRevisions int32
	// Escrow has the reward locked before work begins, with CommissionBps of it on top.
	Escrow        bool
	CommissionBps int32
}

// Set holds words that have no spaces, in order and with a space between.
type Set string

// SetOf makes a set of the words, each as spell gives it.
func SetOf(words []string, spell func(string) string) Set {
	spelt := make([]string, len(words))
	for i, word := range words {
		spelt[i] = spell(word)
	}
	slices.Sort(spelt)
	return Set(strings.Join(slices.Compact(spelt), " "))
}

// List gives the words.
func (s Set) List() []string { return strings.Fields(string(s)) }

// Has reports whether the word is among them.
func (s Set) Has(word string) bool { return slices.Contains(s.List(), word) }

// Hidden reports whether only the parties and the allowed workers may know of the gig.
func (t Terms) Hidden() bool { return t.Private && t.AllowedWorkers != "" }

func (t Terms) work() time.Duration { return time.Duration(t.WorkMinutes) * time.Minute }

// WithDefaults fills in what the buyer left out. arbitrated says whether the board has reviewers.
func (t Terms) WithDefaults(maxAttempts int32, arbitrated bool) Terms {
	const reviewMinutes = 10
	t.MaxAttempts, t.WorkerPolicy = cmp.Or(t.MaxAttempts, maxAttempts), cmp.Or(t.WorkerPolicy, Anyone)
	if t.WorkerPolicy == Anyone && (t.Private || t.AllowedWorkers != "" || t.BlockedWorkers != "" || t.MinWorkerBuyers > 0) {
		t.WorkerPolicy = SignedIn
	}
	if t.MaxRevisions > 0 {
		t.ReviewMinutes = cmp.Or(t.ReviewMinutes, reviewMinutes)
	}
	if t.RewardAmount > 0 {
		if t.ReviewMinutes, t.Arbiter = cmp.Or(t.ReviewMinutes, reviewMinutes), Buyer; arbitrated && !t.AutoAccept {
			t.Arbiter = Reviewer
		}
	}
	return t
}

func (t Terms) review() time.Duration {
	if t.Unattended && t.RewardAmount == 0 && t.MaxRevisions == 0 {
		return 0
	}
	return time.Duration(t.ReviewMinutes) * time.Minute
}

// NeedsResult reports whether the delivery must carry its result.
func (g *Gig) NeedsResult() bool {
	return g.Reward != "" || g.Terms.Unattended || g.Terms.AutoAccept || g.Brief.ResultSchema != "" || g.Bought() || g.Terms.MaxRevisions > 0
}

// What a gig may require its worker to support.
const (
	RequiresPrivate      = "private"
	RequiresResultSchema = "result_schema"
	RequiresFiles        = "files"
	RequiresRevisions    = "revisions"
)

// Requirements lists them all. The store numbers them in this order.
var Requirements = []string{RequiresPrivate, RequiresResultSchema, RequiresFiles, RequiresRevisions}

// Requires lists what a worker must support to be handed the gig.
func (g *Gig) Requires() (features []string) {
	for i, used := range []bool{g.Terms.Private, g.Brief.ResultSchema != "", g.Brief.InputFiles != "", g.Terms.MaxRevisions > 0} {
		if used {
			features = append(features, Requirements[i])
		}
	}
	return features
}

// Features reads what a worker says that it supports, as a list or with commas between.
func Features(said ...[]string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(slices.Concat(said...), ",")), func(r rune) bool { return r == ',' || r == ' ' })
}

package gig_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/reward"
)

// TestEveryStateHasATimedWayOut walks the table from every kind of gig. In each
// place that it reaches it then lets time pass with nobody acting.
func TestEveryStateHasATimedWayOut(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	var queue []gig.Gig
	for _, attempts := range []int32{1, 3} {
		for _, terms := range []gig.Terms{
			{}, {ReviewMinutes: 60}, {AutoAccept: true}, {RewardAmount: 1, ReviewMinutes: 10, WorkMinutes: 600, AutoAccept: true},
			{RewardAmount: 1, ReviewMinutes: 10, Arbiter: gig.Buyer}, {RewardAmount: 1, ReviewMinutes: 10, Arbiter: gig.Reviewer},
			{ReviewMinutes: 10, MaxRevisions: 1}, {RewardAmount: 1, ReviewMinutes: 10, Arbiter: gig.Reviewer, MaxRevisions: 2},
			{RewardAmount: 1, ReviewMinutes: 10, WorkMinutes: 60, Escrow: true},
		} {
			terms.MaxAttempts = attempts
			g := gig.New("id", gig.Brief{}, terms, 30*time.Minute, gig.Request{}, start)
			g.ClaimTimeout = 5 * time.Minute
			queue = append(queue, *g)
			if attempts == 1 {
				g.Purchase.Offering, g.Cheque.ID = "offering", "cheque"
				g.AwaitSeller(start)
				queue = append(queue, *g)
			}
		}
	}
	seen, taken := map[string]bool{}, map[gig.Cause]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		g := queue[0]
		place := fmt.Sprint(g.Terms, g.Bought(), g.State, g.Reward, g.Attempts, g.Ignored, g.Worker.Arrived, g.Worker.Connected, g.Revising, g.RevisionsLeft, g.Cheque.Escrow)
		if seen[place] {
			continue
		}
		seen[place] = true
		g.Changes, g.Effects = nil, gig.Effects{}

		left := g
		left.Advance(g.ChequeDeadline())
		// An accepted reward is the journal's to end: it is due at once, and never expires.
		if cashing := left.State == gig.Completed && slices.Contains([]reward.Status{reward.Authorized, reward.Held}, left.Reward); !left.State.Final() && !cashing {
			t.Errorf("%s: left alone, it stays %s with its reward %s", place, left.State, left.Reward)
		}

		for _, rule := range gig.Table {
			if next := g; (rule.Cause != gig.FeeSettled || !g.Bought()) && next.Fire(rule.Cause, start) == nil {
				taken[rule.Cause] = true
				queue = append(queue, next)
			}
		}
		present := g
		present.Worker.Arrived, present.Worker.Connected = true, true
		queue = append(queue, present)
	}
	for _, rule := range gig.Table {
		if !taken[rule.Cause] {
			t.Errorf("no gig can meet %s", rule.Cause)
		}
	}
}

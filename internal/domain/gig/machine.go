package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

func (r *Rule) applies(g *Gig) bool {
	return slices.Contains(r.From, g.State) && (r.Rewards == nil || slices.Contains(r.Rewards, g.Reward))
}

func (r *Rule) fits(g *Gig, at time.Time) bool {
	return r.applies(g) && (r.If.Holds == nil || r.If.Holds(g, at))
}

// rewardStep gives the step that the rule has the gig's reward take, or "".
func (r *Rule) rewardStep(g *Gig) reward.Step {
	switch to := r.end(g); {
	case g.Reward == reward.None, to == Discoverable && g.Bought() && r.Reward == "":
		// A purchase has only one worker, so its cheque stays good for the next claim.
		return ""
	case r.Reward == "" && to == Discoverable:
		return reward.Reopen
	case r.Reward == "" && to.Final():
		return reward.Cancel
	}
	return r.Reward
}

// end is the state that the rule leaves the gig in.
func (r *Rule) end(g *Gig) State {
	if len(r.To) == 0 {
		return g.State
	}
	return r.To[len(r.To)-1]
}

// actor gives the party that a cause belongs to, or "".
func actor(cause Cause) Role {
	return Table[slices.IndexFunc(Table, func(r Rule) bool { return r.Cause == cause })].By
}

// Fire makes the transition that the table has for the cause.
func (g *Gig) Fire(cause Cause, now time.Time) error {
	for i := range Table {
		if r := &Table[i]; r.Cause == cause && r.fits(g, now) {
			g.take(r, now)
			return nil
		}
	}
	if g.Reward != "" {
		return refusal.WrongState.Because("%s isn't possible while the gig is %s and its reward %s", cause, g.State, g.Reward)
	}
	return refusal.WrongState.Because("%s isn't possible while the gig is %s and has no reward", cause, g.State)
}

func (g *Gig) take(r *Rule, at time.Time) {
	parties := g.parties()
	g.consequences(r.Cause, r.end(g), at)
	if step := r.rewardStep(g); step != "" {
		g.stepReward(step)
	}
	path := r.To
	if len(path) == 0 {
		path = []State{g.State}
	}
	for _, to := range path {
		g.Version++
		g.Changes = append(g.Changes, Change{From: g.State, To: to, Reward: g.Reward, Version: g.Version, Cause: r.Cause, At: at, Parties: parties})
		g.State, g.UpdatedAt = to, at
	}
	if r.Closing != "" {
		g.Round++
		g.Closing = r.Closing
	}
	g.schedule()
}

// timer gives the rule that fires next if nobody acts, and when.
func (g *Gig) timer() (next *Rule, at time.Time) {
	for i := range Table {
		if r := &Table[i]; r.Due != nil && r.fits(g, r.Due(g)) && (next == nil || r.Due(g).Before(at)) {
			next, at = r, r.Due(g)
		}
	}
	return next, at
}

func (g *Gig) schedule() { _, g.DueAt = g.timer() }

// Advance fires the timers that are due. Each is dated by its deadline, so it
// makes no difference who calls this, or how late.
func (g *Gig) Advance(now time.Time) {
	for {
		r, at := g.timer()
		if r == nil || at.After(now) {
			return
		}
		g.take(r, at)
	}
}

// Outlook is what can happen to a gig next.
type Outlook struct {
	Moves []Move
	// Unless somebody moves by the Deadline, Otherwise leads to the state Then.
	Deadline  time.Time
	Otherwise Cause
	Then      State
}

// Move is something that somebody may do.
type Move struct {
	Action string
	By     Role
}

// Outlook reads the next actions off the table.
func (g *Gig) Outlook(now time.Time) (o Outlook) {
	if r, at := g.timer(); r != nil {
		o.Deadline, o.Otherwise, o.Then = at, r.Cause, r.end(g)
	}
	for _, role := range []Role{Worker, Buyer} {
		if g.enterable(role) == nil && !g.Party(role).Joined {
			o.Moves = append(o.Moves, Move{string(Join), role})
		}
	}
	for i := range Table {
		r := &Table[i]
		move := Move{string(r.Cause), r.By}
		if r.By == Reviewer {
			move.Action = "ruling"
		}
		if r.By != "" && r.fits(g, now) && !slices.Contains(o.Moves, move) {
			o.Moves = append(o.Moves, move)
		}
	}
	return o
}

package gig

import (
	"slices"
	"time"

	"github.com/automata-board/automata/internal/refusal"
)

// Cause is what brings a transition about.
type Cause string

// The causes. Events carry these names.
const (
	FeeSettled   Cause = "fee_settled"
	FeeUnpaid    Cause = "fee_unpaid"
	Claim        Cause = "claim"
	Join         Cause = "join"
	Delivery     Cause = "delivery"
	Acceptance   Cause = "acceptance"
	Cancellation Cause = "cancellation"
	Abandonment  Cause = "abandonment"
	ClaimTimeout Cause = "claim_timeout"
	Expiry       Cause = "expiry"
	Revocation   Cause = "revocation"
)

// Rule is one row of the state table.
type Rule struct {
	Cause Cause
	// By is the party whose command this is, where only one may give it.
	By   Role
	From []State
	// To is the path that the gig takes, a version for each state.
	To []State
	// If must hold too, where it is set.
	If Condition
	// Due makes the rule a timer, and tells when it fires.
	Due func(*Gig) time.Time
	// Closing ends the claim, and closes the tunnel with these words.
	Closing string
}

// Condition is a guard, with the words that the manual has for it.
type Condition struct {
	Words string
	Holds func(*Gig) bool
}

var (
	working = []State{TunnelGranted, InProgress, Delivered}
	listed  = append([]State{Discoverable}, working...)
	live    = append([]State{Posted}, listed...)

	workerAbsent = Condition{"the worker never joined", func(g *Gig) bool { return !g.Worker.Arrived }}
)

// Table is the whole state machine. The first row that fits a cause is taken,
// and of two timers with one deadline the first fires.
var Table = []Rule{
	{Cause: FeeSettled, From: []State{Posted}, To: []State{Discoverable}},
	{Cause: FeeUnpaid, From: []State{Posted}, To: []State{Failed}},
	{Cause: Claim, By: Worker, From: []State{Discoverable}, To: []State{Claimed, TunnelGranted}},
	{Cause: Join, From: []State{TunnelGranted}, To: []State{InProgress}},
	{Cause: Delivery, By: Worker, From: []State{InProgress}, To: []State{Delivered}},
	{Cause: Acceptance, By: Buyer, From: []State{Delivered}, To: []State{Completed, Closed}, Closing: "Gig completed"},
	{Cause: Cancellation, By: Buyer, From: listed, To: []State{Cancelled}, Closing: "Gig cancelled"},
	{Cause: Abandonment, By: Worker, From: working, To: []State{Failed}, Closing: "Worker abandoned gig"},
	{
		Cause: Expiry, From: live, To: []State{Expired}, Closing: "Tunnel grant expired",
		Due: func(g *Gig) time.Time { return g.ExpiresAt },
	},
	{
		Cause: ClaimTimeout, From: []State{TunnelGranted, InProgress}, If: workerAbsent, To: []State{Discoverable},
		Closing: "Claim timed out", Due: func(g *Gig) time.Time { return g.ClaimEndsAt },
	},
	{Cause: Revocation, From: live, To: []State{Failed}, Closing: "Tunnel grants revoked"},
}

func (r *Rule) fits(g *Gig) bool {
	return slices.Contains(r.From, g.State) && (r.If.Holds == nil || r.If.Holds(g))
}

// actor gives the party that a cause belongs to, or "".
func actor(cause Cause) Role {
	return Table[slices.IndexFunc(Table, func(r Rule) bool { return r.Cause == cause })].By
}

// Fire makes the transition that the table has for the cause.
func (g *Gig) Fire(cause Cause, now time.Time) error {
	for i := range Table {
		if r := &Table[i]; r.Cause == cause && r.fits(g) {
			g.take(r, now)
			return nil
		}
	}
	return refusal.WrongState.Because("%s isn't possible while the gig is %s", cause, g.State)
}

func (g *Gig) take(r *Rule, at time.Time) {
	for _, to := range r.To {
		g.Version++
		g.Changes = append(g.Changes, Change{From: g.State, To: to, Version: g.Version, Cause: r.Cause, At: at})
		g.State, g.UpdatedAt = to, at
	}
	if r.Closing != "" {
		g.Round++
		g.Closing = r.Closing
	}
	if g.State == Discoverable {
		g.Public = true
		g.Worker, g.ClaimEndsAt = Party{}, time.Time{}
		g.Buyer.Joined = false
	}
	g.schedule()
}

// timer gives the rule that fires next if nobody acts, and when.
func (g *Gig) timer() (next *Rule, at time.Time) {
	for i := range Table {
		if r := &Table[i]; r.Due != nil && r.fits(g) {
			if due := r.Due(g); next == nil || due.Before(at) {
				next, at = r, due
			}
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

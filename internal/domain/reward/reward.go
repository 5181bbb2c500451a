// Package reward holds the states of a gig's reward, and the steps between
// them. Which step is taken when is the gig's business, and how the money is
// secured and moved is billing's.
package reward

import (
	"slices"
)

// Status is where a reward stands.
type Status string

// The statuses. A gig without a reward has None.
const (
	None       Status = ""
	Offered    Status = "OFFERED"
	Authorized Status = "AUTHORIZED"
	Disputed   Status = "DISPUTED"
	Held       Status = "HELD"
	Paid       Status = "PAID"
	Bounced    Status = "BOUNCED"
	Void       Status = "VOID"
)

// Step is something that happens to a reward.
type Step string

// The steps.
const (
	// Authorize: the buyer secures the reward for the present worker.
	Authorize Step = "authorize"
	// Reopen: the worker has gone, and the reward is offered to the next.
	Reopen  Step = "reopen"
	Dispute Step = "dispute"
	// Accept: the reward is owed, and is to be settled.
	Accept Step = "accept"
	// Hold: the outcome of its settlement is unknown.
	Hold   Step = "hold"
	Pay    Step = "pay"
	Bounce Step = "bounce"
	// Cancel: the gig has ended with nothing owed.
	Cancel Step = "cancel"
)

// Transition is one row of the table.
type Transition struct {
	From []Status
	To   Status
}

// Table is the whole state machine of a reward.
var Table = map[Step]Transition{
	Authorize: {[]Status{Offered}, Authorized},
	Reopen:    {[]Status{Offered, Authorized}, Offered},
	Dispute:   {[]Status{Authorized}, Disputed},
	Accept:    {[]Status{Authorized, Disputed}, Authorized},
	Hold:      {[]Status{Authorized}, Held},
	Pay:       {[]Status{Authorized, Held}, Paid},
	Bounce:    {[]Status{Authorized, Disputed, Held}, Bounced},
	Cancel:    {[]Status{Offered, Authorized, Disputed}, Void},
}

// After gives the status that a step leads to, and whether the step is allowed.
func (s Status) After(step Step) (Status, bool) {
	t := Table[step]
	return t.To, slices.Contains(t.From, s)
}

// Verdict is what a check of a reward's funds has found.
type Verdict int

// The verdicts.
const (
	Unsure Verdict = iota
	Good
	Bad
)

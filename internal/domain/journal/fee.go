package journal

import "time"

// FeeCase is all that bears on one paid request to post a gig.
type FeeCase struct {
	Request Origin
	// Payable is set if the facilitator would settle the authorization. Proven is
	// set if its payer signed it, whatever the balance.
	Payable, Proven bool

	// Spent is this very authorization, if the journal has it.
	Spent *Entry
	// Replayable is set if Spent may stand in for a fresh signature. Signatures
	// become public, so this asks more than that it matches.
	Replayable bool
	// First is the payer's payment for this request, unless that failed.
	First *Entry
	// Credit is an unused credit of the payer's.
	Credit *Entry
	// Hold is a held fee of the payer's that could still be mined.
	Hold *Entry
}

// Consider finds the case's Credit and Hold among what is owed to or by the payer of a new entry.
func (c *FeeCase) Consider(owed []*Entry, sent *Entry, now time.Time) {
	for _, e := range owed {
		switch {
		case e.Simulated != sent.Simulated || e.Transfer.Network != sent.Transfer.Network:
			// Test money buys nothing once the board has gone live.
		case e.Credit == CreditAvailable && c.Credit == nil:
			c.Credit = e
		case e.Status == Held && e.Purpose == Fee && e.ValidBefore.After(now):
			c.Hold = e
		}
	}
}

// Verdict is what a paid request gets.
type Verdict int

// The verdicts.
const (
	// Settle: the authorization is a new payment.
	Settle Verdict = iota
	// Repeat: the gig that the entry paid for, with a new grant.
	Repeat
	// Redeem: a new gig, paid by the entry's credit.
	Redeem
	// Wait: nothing, and no challenge, until the entry's outcome is known.
	Wait
	// Conflict: the request's key was used for other content.
	Conflict
	// Reject: the authorization is no good, or has been spent.
	Reject
)

// Decide gives the verdict, and the entry that it refers to.
func (c FeeCase) Decide() (Verdict, *Entry) {
	if c.Spent != nil {
		if c.Spent.Purpose != Fee || !c.Spent.Origin.MessageID.Is(c.Request.MessageID) || !c.Spent.Origin.Signature.Is(c.Request.Signature) {
			return Reject, nil
		}
		if c.First == nil {
			return Reject, nil
		}
		return c.retry(c.Replayable)
	}
	switch {
	case c.First != nil && (c.Proven || c.First.Status.Open()):
		return c.retry(c.Proven)
	case c.Credit != nil && c.Proven:
		return Redeem, c.Credit
	case c.Hold != nil && c.Proven:
		return Wait, c.Hold
	case c.Payable:
		return Settle, nil
	default:
		return Reject, nil
	}
}

// PaidBefore reports whether the entry of a verdict is the payment that was made for the same request earlier.
func (c FeeCase) PaidBefore(entry *Entry) bool { return entry != nil && entry == c.First }

// retry never answers an open payment with Reject, whose new challenge would
// invite a second payment.
func (c FeeCase) retry(proven bool) (Verdict, *Entry) {
	switch {
	case c.First.Origin.Body != c.Request.Body:
		return Conflict, c.First
	case c.First.Status.Open():
		return Wait, c.First
	case !proven:
		return Reject, nil
	case c.First.Credit == CreditAvailable:
		return Redeem, c.First
	default:
		return Repeat, c.First
	}
}

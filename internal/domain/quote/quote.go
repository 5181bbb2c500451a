// Package quote holds the rules of a report's price: how long it stands, and
// the request for a refund. The journal says whether it was paid.
package quote

import (
	"time"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
)

const (
	// Lifetime is how long a quote can be paid.
	Lifetime = 5 * time.Minute
	// skew is how far past its quote's expiry an authorization may be valid.
	skew = 30 * time.Second
)

// Quote is an offer of one report to one wallet.
type Quote struct {
	ID       string
	Revision int64
	Wallet   string
	// The brief is kept only as its digest.
	IdempotencyKey, Brief secret.Digest
	// Offer and Report are JSON, fixed when the quote is made.
	Offer, Report              string
	RefundReason, RefundAnswer string
	RefundRequestedAt          time.Time
	ExpiresAt                  time.Time
}

// Status is where a quote stands.
type Status string

// The statuses.
const (
	Open    Status = "OPEN"
	Held    Status = "HELD"
	Settled Status = "SETTLED"
	Expired Status = "EXPIRED"
)

// Status goes by the quote's one payment that hasn't failed, which may be nil.
func (q *Quote) Status(payment *journal.Entry, now time.Time) Status {
	switch {
	case payment != nil && payment.Status == journal.Settled:
		return Settled
	case payment != nil:
		return Held
	case !q.ExpiresAt.After(now):
		return Expired
	}
	return Open
}

// OutlivedBy reports whether an authorization could be settled well after the quote has expired.
func (q *Quote) OutlivedBy(e *journal.Entry) bool { return e.ValidBefore.After(q.ExpiresAt.Add(skew)) }

// RequestRefund takes the one request that a paid quote may have. Repeating it changes nothing.
func (q *Quote) RequestRefund(reason string, paid bool, now time.Time) error {
	switch {
	case q.RefundReason == reason:
	case q.RefundReason != "":
		return refusal.WrongState.Because("a refund has been requested for this quote already")
	case !paid:
		return refusal.WrongState.Because("the quote hasn't been paid, so there is nothing to refund")
	default:
		q.RefundReason, q.RefundRequestedAt = reason, now
	}
	return nil
}

// AnswerRefund takes an operator's one answer.
func (q *Quote) AnswerRefund(operator, answer string) error {
	switch {
	case operator == q.Wallet:
		return refusal.NotPermitted.Because("the quote is your own, so another operator has to answer")
	case q.RefundReason == "" || q.RefundAnswer != "":
		return refusal.WrongState.Because("the quote has no request for a refund that waits for an answer")
	}
	q.RefundAnswer = answer
	return nil
}

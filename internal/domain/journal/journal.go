// Package journal holds the rules of payments: what each outcome does to an
// entry, and what a paid request gets when it comes again. It does no I/O.
//
// The promise is that nobody pays twice for one request, and whoever paid gets
// what they paid for. So an authorization is journalled before it is submitted,
// is submitted once, and is held for as long as its outcome is unknown.
package journal

import (
	"cmp"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/money"
)

// Status is where a payment stands.
type Status string

// The statuses.
const (
	// Authorized is a cheque, kept until its gig is accepted.
	Authorized Status = "AUTHORIZED"
	// Pending is being settled while its request waits.
	Pending Status = "PENDING"
	// Held has an unknown outcome.
	Held    Status = "HELD"
	Settled Status = "SETTLED"
	Failed  Status = "FAILED"
	// Proof showed who sent a retry. It is never submitted.
	Proof Status = "PROOF"
)

// Open reports whether the money may or may not have moved.
func (s Status) Open() bool { return s == Pending || s == Held }

// Purpose is what a payment is for.
type Purpose string

// The purposes.
const (
	// Fee is the price of posting a gig.
	Fee Purpose = "fee"
	// Quote is the price of a report.
	Quote Purpose = "quote"
	// Reward is what a buyer pays its worker.
	Reward Purpose = "reward"
	// Commission is the board's share of an escrow that was captured.
	Commission Purpose = "commission"
)

// Credit is the state of a fee that was settled too late for its gig.
type Credit string

// The states of a credit. A payment that is none has the zero value.
const (
	CreditAvailable Credit = "AVAILABLE"
	CreditUsed      Credit = "USED"
)

// SettleLimit is how long a facilitator is given to answer a settlement.
const SettleLimit = 90 * time.Second

// lease outlasts any settle call, so whoever finds an entry past it knows that
// no answer is on its way.
const lease = SettleLimit + 10*time.Second

// Entry is one authorization and what became of it.
type Entry struct {
	ID       string
	Revision int64
	Purpose  Purpose
	// Subject is the id of what is paid for.
	Subject string
	Status  Status
	Credit  Credit
	// Simulated is set if no real money is at stake.
	Simulated bool
	Transfer  Transfer
	// ValidBefore is when the authorization lapses.
	ValidBefore time.Time
	Origin      Origin

	// Transaction is the hash on the chain, once one is known.
	Transaction string
	// Reason is the x402 code of a payment that isn't settled.
	Reason string
	// DecidedBy is who ended the payment: the facilitator, the chain or an
	// operator's wallet. Note is that operator's.
	DecidedBy, Note string

	// Sealed is a cheque's payment, encrypted, until it is used or void.
	Sealed []byte
	// KeyID names the board's key that unseals a cheque, or releases an escrow.
	KeyID string
	// Submissions counts how often a cheque was sent to be settled, last at SubmittedAt.
	Submissions int32
	SubmittedAt time.Time
	Escrow      Escrow

	CreatedAt, UpdatedAt time.Time
	// DueAt is when an open entry is next looked into.
	DueAt time.Time
}

// Transfer is what was signed. Its network, asset, payer and nonce identify it
// for ever. Addresses are in EIP-55 form.
type Transfer struct {
	money.Money
	Payer, Nonce, PayTo string
}

// Origin is the request that brought a payment.
type Origin struct {
	// MessageID and, where the client sent one, the x402 payment identifier each
	// name the request among its payer's.
	MessageID, Identifier secret.Digest
	// Body digests the content of the request.
	Body      secret.Digest
	Signature secret.Digest
	Address   string
}

// Begin marks a new entry as about to be submitted.
func (e *Entry) Begin(subject string, now time.Time) {
	e.Subject, e.Status = subject, Pending
	e.CreatedAt, e.UpdatedAt, e.DueAt = now, now, now.Add(lease)
}

// Prove marks a new entry as spent without being submitted.
func (e *Entry) Prove(subject string, now time.Time) {
	e.Subject, e.Status = subject, Proof
	e.CreatedAt, e.UpdatedAt, e.DueAt = now, now, time.Time{}
}

// Outcome is what somebody found out about a payment. Its status is Settled,
// Failed, or Held for nothing certain.
type Outcome struct {
	Status              Status
	Transaction, Reason string
	By, Note            string
}

// Why a hold turned out not to be paid.
const (
	ReasonLapsed    = "authorization_lapsed"
	ReasonCancelled = "authorization_cancelled"
)

// Conclude records an outcome, and reports whether the entry was open to one.
func (e *Entry) Conclude(o Outcome, now time.Time) bool {
	if !e.Status.Open() {
		return false
	}
	e.Status, e.Reason, e.UpdatedAt = o.Status, o.Reason, now
	if o.Transaction != "" {
		e.Transaction = o.Transaction
	}
	if !e.Status.Open() {
		e.DecidedBy, e.Note, e.DueAt, e.Sealed = o.By, o.Note, time.Time{}, nil
	} else if !e.Simulated {
		// The simulator ends a hold by cancelling it, so that waits out the lease.
		e.Postpone(now)
	}
	return true
}

// Postpone sets when an open entry is looked into again: soon at first, when
// most holds end, and then less and less often. A cheque's hold begins at
// its submission, which may come hours after it was signed.
func (e *Entry) Postpone(now time.Time) {
	since := e.CreatedAt
	if e.Submissions > 0 {
		since = e.SubmittedAt
	}
	e.DueAt = now.Add(pause(now.Sub(since)))
}

func pause(age time.Duration) time.Duration { return min(max(age/4, 2*time.Second), 5*time.Minute) }

// Finding is an operator's word on a held payment.
type Finding struct {
	Operator string
	// With neither set, the authorization lapsed unused.
	Paid, Cancelled   bool
	Transaction, Note string
	// Shared confirms that the transaction settled another payment too.
	Shared bool
}

// Resolve gives the outcome of a finding, if the entry may end so. An authorization
// that is still valid can be mined at any moment, unless it is known to be cancelled.
func (e *Entry) Resolve(f Finding, now time.Time) (Outcome, error) {
	o := Outcome{Status: Failed, Reason: ReasonLapsed, By: f.Operator, Note: f.Note}
	switch {
	case e.Escrowed():
		return o, refusal.WrongState.Because("only the chain can end an escrow, and the board keeps asking it")
	case e.Status != Held:
		return o, refusal.WrongState.Because("only a held payment can be resolved, and this one is %s", e.Status)
	case f.Paid:
		o.Status, o.Reason = Settled, ""
		if o.Transaction = cmp.Or(strings.ToLower(f.Transaction), e.Transaction); o.Transaction == "" {
			return o, refusal.Invalid("transaction", "is needed: the journal has no hash for this payment")
		}
	case f.Cancelled:
		o.Reason = ReasonCancelled
	case e.ValidBefore.After(now):
		return o, refusal.WrongState.Because("the authorization can be mined until %s: wait until then, or resolve it as cancelled if the chain shows that",
			e.ValidBefore.Format(time.RFC3339))
	}
	return o, nil
}

// Redeem spends a credit on a gig. From then on the entry answers for that
// gig's request, and no longer for the one that it came with.
func (e *Entry) Redeem(gigID string, request Origin, now time.Time) {
	e.Subject, e.Credit, e.UpdatedAt = gigID, CreditUsed, now
	e.Origin.MessageID, e.Origin.Identifier, e.Origin.Body = request.MessageID, request.Identifier, request.Body
}

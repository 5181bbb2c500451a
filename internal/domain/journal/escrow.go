package journal

import (
	"cmp"
	"time"

	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
)

const (
	// StuckAfter is how long the ledger may show no outcome of a step before an operator is told.
	StuckAfter = 15 * time.Minute
	// DeadlineWarning is how long before its deadline an escrow that may be owed is reported.
	DeadlineWarning = 24 * time.Hour
)

// Why an escrow has lapsed.
const (
	ReasonDeadline = "escrow_deadline_passed"
	ReasonMoved    = "escrow_moved_by_others"
)

// Escrow is what an entry adds for an escrowed reward. The entry's amount is the
// worker's part, and its transaction is the capture or the return.
//
// Only the ledger moves an escrow on. A facilitator's refusal decides nothing,
// since the repeat of a step that succeeded is refused in the same words.
type Escrow struct {
	State reward.EscrowState
	// Since is when it came to be in that state.
	Since        time.Time
	Commission   money.Amount
	CommissionTo string
	// Deadline is when it can no longer be captured, and the payer can reclaim it.
	Deadline time.Time
	// Hash names it on the ledger.
	Hash string
	// Terms is JSON that has all that a capture or a void needs. It holds no secret.
	Terms              string
	FundingTransaction string
}

// Escrowed reports whether the entry is an escrow.
func (e *Entry) Escrowed() bool { return e.Escrow.State != "" }

// Locked is what the payer puts in escrow.
func (e *Entry) Locked() money.Amount {
	return money.AmountOf(string(e.Transfer.Amount)) + e.Escrow.Commission
}

// escrowStatuses say what each state means for the worker's payment.
var escrowStatuses = map[reward.EscrowState]Status{
	reward.Funding: Pending, reward.Funded: Authorized, reward.Capturing: Held, reward.Captured: Settled,
	reward.Returning: Failed, reward.Returned: Failed, reward.Lapsed: Failed, reward.Unfunded: Failed,
}

// Fund marks a new entry as an escrow that is to be funded with the sealed payment.
func (e *Entry) Fund(gigID string, sealed []byte, now time.Time) {
	e.Subject, e.CreatedAt = gigID, now
	e.moveEscrow(reward.Funding, now)
	e.Sealed = sealed
}

func (e *Entry) moveEscrow(to reward.EscrowState, now time.Time) {
	if to == e.Escrow.State {
		return
	}
	e.Escrow.State, e.Escrow.Since, e.Status = to, now, escrowStatuses[to]
	e.Reason, e.Sealed, e.Submissions, e.UpdatedAt, e.DueAt = "", nil, 0, now, now
}

// EscrowStep is something that the board sends to its facilitator.
type EscrowStep string

// The steps. The last two are spelt as on the wire.
const (
	StepFund    EscrowStep = "fund"
	StepCapture EscrowStep = "capture"
	StepVoid    EscrowStep = "void"
)

var escrowSteps = map[reward.EscrowState]EscrowStep{
	reward.Funding: StepFund, reward.Capturing: StepCapture, reward.Returning: StepVoid, reward.Lapsed: StepVoid,
}

// TakeUp reserves an escrow that is due, and gives the step to send before the ledger
// is read. There is none while an earlier one has just been reported as mined.
func (e *Entry) TakeUp(now time.Time) (step EscrowStep, due bool) {
	if e.DueAt.IsZero() || e.DueAt.After(now) {
		return "", false
	}
	if e.DueAt = now.Add(lease); e.AwaitsConfirmation() && now.Before(e.SubmittedAt.Add(lease)) {
		return "", true
	}
	e.submit(now)
	return escrowSteps[e.Escrow.State], true
}

// ReasonUnconfirmed marks a step that the facilitator has mined, and the ledger doesn't confirm yet.
const ReasonUnconfirmed = "awaiting_confirmations"

// AwaitsConfirmation reports whether the facilitator has said that the present step is mined.
func (e *Entry) AwaitsConfirmation() bool { return e.Reason == ReasonUnconfirmed }

// BeingSent reports whether a step has been taken up, and nothing is known of it yet.
func (e *Entry) BeingSent() bool { return e.DueAt.Equal(e.SubmittedAt.Add(lease)) }

// Sent notes the facilitator's answer to a step.
func (e *Entry) Sent(step EscrowStep, answer Outcome) {
	reason := answer.Reason
	if answer.Status == Settled {
		if reason = ReasonUnconfirmed; step == StepFund {
			e.Escrow.FundingTransaction = answer.Transaction
		} else {
			e.Transaction = answer.Transaction
		}
	}
	if step == escrowSteps[e.Escrow.State] && e.Escrow.State != reward.Lapsed {
		e.Reason = reason
	}
}

// Holding is what a confirmed block of a ledger shows of an escrow.
type Holding struct {
	// Collected is set once it has been funded, whatever came after.
	Collected bool
	// Capturable is still locked, and Refundable has been captured.
	Capturable, Refundable money.Amount
	// At is the block's time. It is zero if the ledger could not be read.
	At time.Time
	// The transactions are set where they were looked for and found.
	FundingTransaction, ClosingTransaction string
	// By names the ledger.
	By string
}

// Closed reports whether the money has been locked and has left again.
func (h Holding) Closed() bool { return h.Collected && h.Capturable == 0 }

// Observe moves an escrow on by what its ledger shows, and sets when it is next taken
// up. What a block shows stays true, so an old one can delay an escrow but not mislead it.
func (e *Entry) Observe(h Holding, now time.Time) {
	if e.DueAt.IsZero() {
		return
	}
	e.Escrow.FundingTransaction = cmp.Or(e.Escrow.FundingTransaction, h.FundingTransaction)
	e.Transaction = cmp.Or(e.Transaction, h.ClosingTransaction)
	was := e.Escrow.State
	if e.moveEscrow(e.escrowAfter(h), now); was != reward.Lapsed && e.Escrow.State == reward.Lapsed {
		if e.Reason = ReasonMoved; h.Capturable == e.Locked() {
			e.Reason = ReasonDeadline
		}
	}
	switch {
	case e.Escrow.State == reward.Funded:
		e.DueAt = time.Time{}
	case h.Closed() || e.neverFunded(h):
		e.DueAt, e.DecidedBy = time.Time{}, h.By
	case e.Submissions > 0:
		e.DueAt = now.Add(pause(now.Sub(e.Escrow.Since)))
	default:
		e.DueAt = now
	}
}

func (e *Entry) neverFunded(h Holding) bool { return !h.Collected && !h.At.Before(e.ValidBefore) }

func (e *Entry) escrowAfter(h Holding) reward.EscrowState {
	state := e.Escrow.State
	owed := state == reward.Capturing
	switch whole := e.Locked(); {
	case state == reward.Lapsed, !h.Collected && !e.neverFunded(h):
		return state
	case !h.Collected && !owed:
		return reward.Unfunded
	case h.Capturable == whole && state == reward.Funding:
		return reward.Funded
	case h.Capturable == whole && (!owed || h.At.Before(e.Escrow.Deadline)):
		return state
	case h.Closed() && h.Refundable == whole && owed:
		return reward.Captured
	case h.Closed() && h.Refundable == 0 && !owed:
		return reward.Returned
	}
	return reward.Lapsed
}

// CommissionEntry gives the board's share of a captured escrow, about to be concluded as that was.
func (e *Entry) CommissionEntry(id string, now time.Time) *Entry {
	c := &Entry{ID: id, Purpose: Commission, Simulated: e.Simulated, Transfer: e.Transfer, ValidBefore: e.ValidBefore}
	// It has no authorization of its own. A nonce that no payer can sign keeps it apart from those that do.
	c.Transfer.Amount, c.Transfer.PayTo, c.Transfer.Nonce = e.Escrow.Commission.Units(), e.Escrow.CommissionTo, e.Transfer.Nonce+"/commission"
	c.Begin(e.Subject, now)
	return c
}

// Stuck reports whether the ledger has long shown no outcome of an escrow's step.
func (e *Entry) Stuck(now time.Time) bool {
	return e.Escrowed() && !e.DueAt.IsZero() && !e.Escrow.Since.After(now.Add(-StuckAfter))
}

// NearDeadline reports whether an escrow that may be owed will soon lapse.
func (e *Entry) NearDeadline(now time.Time) bool {
	return (e.Escrow.State == reward.Funded || e.Escrow.State == reward.Capturing) && !e.Escrow.Deadline.After(now.Add(DeadlineWarning))
}

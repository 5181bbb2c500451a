package journal

import "time"

// Reasons that only a cheque is given.
const (
	ReasonVoid = "cheque_void"
	// ReasonUnused is a ledger's word that an authorization is still valid and
	// hasn't been used.
	ReasonUnused = "authorization_unused"
	// ReasonUnverified marks a cheque that is due to be verified again, not cashed.
	ReasonUnverified = "cheque_unverified"
)

// Keep marks a new entry as a cheque: verified, sealed, and not to be submitted yet.
func (e *Entry) Keep(gigID string, sealed []byte, now time.Time) {
	e.Subject, e.Status, e.Sealed = gigID, Authorized, sealed
	e.CreatedAt, e.UpdatedAt = now, now
}

// Void erases a cheque that is not owed, or has an escrow returned.
func (e *Entry) Void(now time.Time) {
	if e.Escrowed() {
		e.moveEscrow(e.Escrow.State.Voided(), now)
	} else if e.Status == Authorized {
		e.Status, e.Reason, e.Sealed, e.UpdatedAt, e.DueAt = Failed, ReasonVoid, nil, now, time.Time{}
	}
}

// Owe has a cheque cashed, or an escrow captured, at the next chance.
func (e *Entry) Owe(now time.Time) {
	e.moveEscrow(e.Escrow.State.Owed(), now)
	e.Reason, e.DueAt = "", now
}

// VerifyLater has a cheque that is not owed yet verified again soon.
func (e *Entry) VerifyLater(now time.Time) {
	if e.Reason != ReasonUnverified {
		e.Reason, e.UpdatedAt = ReasonUnverified, now
	}
	e.DueAt = now.Add(pause(now.Sub(e.UpdatedAt)))
}

// StopVerifying undoes VerifyLater.
func (e *Entry) StopVerifying() {
	if e.Reason == ReasonUnverified {
		e.Reason, e.DueAt = "", time.Time{}
	}
}

// Cash marks a cheque that is owed as about to be submitted, and reports
// whether it was one.
func (e *Entry) Cash(now time.Time) bool {
	if e.Status != Authorized || e.DueAt.IsZero() || e.Reason == ReasonUnverified {
		return false
	}
	e.Status = Pending
	e.submit(now)
	return true
}

// CashAgain is Cash for a held cheque that is known to be unused.
//
// No other payment is submitted twice, because its payer can sign another. A
// worker can't, and would lose its reward to a crash just before the first
// submission. The token takes a nonce once, so this can't pay twice.
func (e *Entry) CashAgain(now time.Time) bool {
	// The pause grows, and the tries go on for as long as the cheque is valid.
	wait := lease * time.Duration(min(max(e.Submissions, 1), 10))
	if e.Status != Held || e.Sealed == nil || now.Before(e.SubmittedAt.Add(wait)) || !now.Before(e.ValidBefore) {
		return false
	}
	e.Reason = ReasonPending
	e.submit(now)
	return true
}

func (e *Entry) submit(now time.Time) {
	e.Submissions++
	e.SubmittedAt, e.UpdatedAt, e.DueAt = now, now, now.Add(lease)
}

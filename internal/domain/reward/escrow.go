package reward

import (
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// EscrowState is where the money of an escrowed reward is. It is "" until the buyer has signed.
type EscrowState string

// The states of an escrow.
const (
	// Funding has been sent, and the ledger doesn't show it yet.
	Funding EscrowState = "FUNDING"
	Funded  EscrowState = "FUNDED"
	// Capturing and Returning are sent until the ledger shows them.
	Capturing EscrowState = "CAPTURING"
	Captured  EscrowState = "CAPTURED"
	Returning EscrowState = "RETURNING"
	Returned  EscrowState = "RETURNED"
	// Lapsed wasn't captured in time, or its money left another way.
	Lapsed EscrowState = "LAPSED"
	// Unfunded never reached the ledger, and no longer can.
	Unfunded EscrowState = "UNFUNDED"
)

// Owed gives the state once the reward is accepted.
func (s EscrowState) Owed() EscrowState {
	if s == Funded {
		return Capturing
	}
	return s
}

// Voided gives the state once the reward can't be owed any more. Funding that is
// still under way is returned if it lands.
func (s EscrowState) Voided() EscrowState {
	if s == Funding || s == Funded {
		return Returning
	}
	return s
}

// EscrowPolicy says whether a board's rewards are escrowed.
type EscrowPolicy string

// The policies.
const (
	EscrowOff      EscrowPolicy = "off"
	EscrowOptional EscrowPolicy = "optional"
	EscrowRequired EscrowPolicy = "required"
)

// EscrowOffer is what a board offers. Its zero value is no escrow.
type EscrowOffer struct {
	Policy EscrowPolicy
	// CommissionBps is added to an escrowed reward, in hundredths of a percent.
	CommissionBps int32
}

// Available reports whether a reward may be escrowed.
func (o EscrowOffer) Available() bool {
	return o.Policy == EscrowOptional || o.Policy == EscrowRequired
}

// Check refuses a choice for or against escrow that the board doesn't allow. field names that choice.
func (o EscrowOffer) Check(field string, amount money.Amount, wanted bool) error {
	switch {
	case wanted && !o.Available():
		return refusal.Invalid(field, "can't be had: this board has no escrow")
	case wanted && amount == 0:
		return refusal.Invalid(field, "needs a reward or a price to lock")
	case !wanted && amount > 0 && o.Policy == EscrowRequired:
		return refusal.Invalid(field, "must be true: this board escrows every reward")
	}
	return nil
}

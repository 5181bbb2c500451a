package journal

import (
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/reward"
)

// Reasons that the board itself gives a payment that isn't settled.
const (
	// ReasonPending says that the outcome is unknown.
	ReasonPending = "settlement_pending"
	// ReasonNotSubmitted says that no facilitator took the payment up.
	ReasonNotSubmitted = "facilitator_unavailable"
	// ReasonUnfunded is a ledger's word that the payer can't cover the payment.
	ReasonUnfunded = "insufficient_funds"
)

// refusals are the reasons that are given only before a transaction is sent.
// Any other may hide a transfer: a nonce that is "already used" may have been
// used by this very payment.
var refusals = []string{
	ReasonNotSubmitted, ReasonUnfunded, "invalid_network", "invalid_payload", "invalid_payment_requirements", "invalid_scheme",
	"unsupported_scheme", "invalid_x402_version", "eip6492_factory_not_allowed",
	// CDP's own.
	"amount_too_low", "self_send_not_allowed", "kyt_risk_detected", "request_blocked_by_location", "invalid_bazaar_extension",
}

// evmRefusals follow "invalid_exact_evm_", with or without "payload_".
var evmRefusals = []string{
	"authorization_valid_after", "authorization_valid_before", "authorization_value", "authorization_value_mismatch",
	"signature", "non_canonical_signature", "recipient_mismatch", "insufficient_balance", "insufficient_funds", "network_mismatch", "scheme",
	"missing_eip712_domain", "token_name_mismatch", "token_version_mismatch",
}

// IsRefusal reports whether a facilitator's reason shows that it sent no
// transaction. It doesn't show whose fault that was: facilitators give the same
// reasons for their own troubles.
func IsRefusal(reason string) bool {
	evmReason, evm := strings.CutPrefix(reason, "invalid_exact_evm_")
	return slices.Contains(refusals, reason) || evm && slices.Contains(evmRefusals, strings.TrimPrefix(evmReason, "payload_"))
}

// ChequeSlack is how much sooner than asked a cheque may end.
const ChequeSlack = time.Minute

// BlamesPayer reports whether a cheque failed through its signer's doing. One
// that ran out of time failed because the board came too late.
func (e *Entry) BlamesPayer(now time.Time) bool {
	return e.Status == Failed && !e.Escrowed() && e.Reason != ReasonLapsed && e.ValidBefore.After(now.Add(ChequeSlack))
}

// OfCheque takes nothing but a success on a facilitator's word. A refusal may be
// its own trouble, and the worker can't ask the buyer for another cheque. unfunded
// asks the ledger, which has the name given, whether the payer can't cover it.
func (o Outcome) OfCheque(ledger string, unfunded func() bool) Outcome {
	switch {
	case o.Status == Settled:
	case o.By != "" && o.Transaction == "" && unfunded():
		return Outcome{Status: Failed, Reason: ReasonUnfunded, By: ledger}
	default:
		o.Status = Held
	}
	return o
}

// Verdict reads a ledger's trace of a cheque that the facilitator wouldn't verify.
func (o Outcome) Verdict() reward.Verdict {
	switch {
	case o.Status == Settled:
		return reward.Good // the worker has its money already
	case o.Reason == ReasonCancelled:
		return reward.Bad
	}
	return reward.Unsure
}

// KnownUnused reports whether a held cheque, so traced, can be submitted again.
func (e *Entry) KnownUnused(traced Outcome) bool {
	return traced.Reason == ReasonUnused || IsRefusal(e.Reason) && e.Transaction == ""
}

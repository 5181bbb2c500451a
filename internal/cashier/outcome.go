package cashier

import (
	"regexp"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/x402"
)

// refusals are the reasons that a facilitator gives only before it has sent a
// transaction. Any other may hide a transfer: a nonce that is "already used"
// may have been used by this very payment.
var refusals = []string{
	"insufficient_funds", "invalid_network", "invalid_payload", "invalid_payment_requirements", "invalid_scheme",
	"unsupported_scheme", "invalid_x402_version", "eip6492_factory_not_allowed",
	// CDP's own.
	"amount_too_low", "self_send_not_allowed", "kyt_risk_detected", "request_blocked_by_location", "invalid_bazaar_extension",
}

// evmRefusals follow "invalid_exact_evm_", with or without "payload_".
var evmRefusals = []string{
	"authorization_valid_after", "authorization_valid_before", "authorization_value", "authorization_value_mismatch",
	"signature", "non_canonical_signature", "recipient_mismatch", "insufficient_balance", "network_mismatch", "scheme",
	"missing_eip712_domain", "token_name_mismatch", "token_version_mismatch",
}

var (
	transactionHash = regexp.MustCompile(`^0x[0-9a-fA-F]{64}$`)
	reasonCode      = regexp.MustCompile(`^[a-z0-9_]{1,100}$`)
)

func refuses(reason string) bool {
	evmReason, evm := strings.CutPrefix(reason, "invalid_exact_evm_")
	return slices.Contains(refusals, reason) || evm && slices.Contains(evmRefusals, strings.TrimPrefix(evmReason, "payload_"))
}

// bounces reports whether a reason shows that a cheque we never submitted is bad.
func bounces(reason string) bool { return refuses(reason) || reason == x402.ReasonNonceUsed }

// classify reads the answer to the one attempt at settling a payment. Whatever
// isn't plainly a success or a refusal is held.
func classify(reply *pb.SettlementResponse, err error, offer *pb.PaymentRequirements) journal.Outcome {
	outcome := unknown
	if err != nil {
		return outcome
	}
	outcome.By = "facilitator"
	if transactionHash.MatchString(reply.GetTransaction()) {
		outcome.Transaction = strings.ToLower(reply.GetTransaction())
	}
	if reasonCode.MatchString(reply.GetErrorReason()) {
		outcome.Reason = reply.GetErrorReason()
	}
	switch {
	case reply.GetSuccess() && outcome.Transaction != "" && reply.GetNetwork() == offer.GetNetwork():
		outcome.Status, outcome.Reason = journal.Settled, ""
	case !reply.GetSuccess() && refuses(outcome.Reason) && reply.GetTransaction() == "":
		outcome.Status = journal.Failed
	}
	return outcome
}

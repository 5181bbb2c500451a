package x402

import (
	"math/big"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Reason codes of the specification and its reference facilitator.
const (
	ReasonVersion      = "invalid_x402_version"
	ReasonScheme       = "unsupported_scheme"
	ReasonNetwork      = "invalid_network"
	ReasonRequirements = "invalid_payment_requirements"
	ReasonRecipient    = "invalid_exact_evm_payload_recipient_mismatch"
	ReasonValue        = "invalid_exact_evm_payload_authorization_value_mismatch"
	ReasonValidAfter   = "invalid_exact_evm_payload_authorization_valid_after"
	ReasonValidBefore  = "invalid_exact_evm_payload_authorization_valid_before"
	ReasonSignature    = "invalid_exact_evm_payload_signature"
	ReasonFunds        = "insufficient_funds"
	ReasonNonceUsed    = "invalid_exact_evm_nonce_already_used"
	ReasonVerifyError  = "unexpected_verify_error"
	ReasonPending      = "settlement_pending"
)

// settleMargin is the time that a transfer needs to reach a block.
const settleMargin = 6 * time.Second

// Mismatch gives the reason why a payment isn't for the offer, or "". It looks
// at neither the signature nor the chain. maxTimeoutSeconds isn't compared,
// because an offer that counts down differs from one challenge to the next.
func Mismatch(payment *pb.PaymentPayload, a Authorization, offer *pb.PaymentRequirements, now time.Time) string {
	accepted := payment.GetAccepted()
	method := accepted.GetExtra().GetAssetTransferMethod()
	switch {
	case payment.GetX402Version() != Version:
		return ReasonVersion
	case accepted.GetScheme() != offer.GetScheme() || method != "" && method != "eip3009":
		return ReasonScheme
	case accepted.GetNetwork() != offer.GetNetwork():
		return ReasonNetwork
	case a.To != recipient(offer):
		return ReasonRecipient
	case a.Value.String() != offer.GetAmount():
		return ReasonValue
	case !strings.EqualFold(accepted.GetAsset(), offer.GetAsset()),
		!strings.EqualFold(accepted.GetPayTo(), offer.GetPayTo()),
		accepted.GetAmount() != offer.GetAmount():
		return ReasonRequirements
	case a.Expiry().Before(now.Add(settleMargin).Truncate(time.Second)):
		return ReasonValidBefore
	case a.ValidAfter.Cmp(big.NewInt(now.Unix())) > 0:
		return ReasonValidAfter
	case IsEscrow(offer):
		return a.escrowMismatch(offer, now)
	}
	return ""
}

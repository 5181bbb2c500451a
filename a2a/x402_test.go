package a2a

import (
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

func TestAFailedSettlementHasTheMostExactCode(t *testing.T) {
	for reason, want := range map[string]string{
		x402.ReasonFunds: "INSUFFICIENT_FUNDS", "invalid_exact_evm_insufficient_balance": "INSUFFICIENT_FUNDS",
		x402.ReasonNonceUsed: "DUPLICATE_NONCE", "invalid_transaction_state": "SETTLEMENT_FAILED", "": "SETTLEMENT_FAILED",
	} {
		refused := &fault.Error{Reason: pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED, Challenge: &pb.PaymentRequired{Error: &reason}}
		if got := paymentCode(refused); got != want {
			t.Errorf("%q has the code %s, want %s", reason, got, want)
		}
	}
}

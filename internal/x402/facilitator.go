package x402

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Facilitator checks payments and puts them on the chain. An error means that
// it gave no answer, which after Settle leaves the outcome unknown.
type Facilitator interface {
	// Verify gives the reason why a payment couldn't be settled now, or "".
	Verify(context.Context, *pb.PaymentPayload, *pb.PaymentRequirements) (reason string, err error)
	Settle(context.Context, *pb.PaymentPayload, *pb.PaymentRequirements) (*pb.SettlementResponse, error)
}

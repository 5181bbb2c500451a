package x402

import (
	"context"
	"errors"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// ErrNotSubmitted is in an error of Settle's if the facilitator turned the call
// away without taking up the payment.
var ErrNotSubmitted = errors.New("the payment was not submitted")

// Facilitator checks payments and puts them on the chain. An error means that
// it gave no answer, which after Settle leaves the outcome unknown, unless it is
// ErrNotSubmitted.
type Facilitator interface {
	// Verify gives the reason why a payment couldn't be settled now, or "".
	Verify(context.Context, *pb.PaymentPayload, *pb.PaymentRequirements) (reason string, err error)
	Settle(context.Context, *pb.PaymentPayload, *pb.PaymentRequirements) (*pb.SettlementResponse, error)
}

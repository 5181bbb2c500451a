package present

import (
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
)

// EscrowState gives where the money of a gig's escrow is.
func EscrowState(g *gig.Gig) pb.EscrowState { return wire.Known[pb.EscrowState](g.Cheque.Escrow) }

// amountIf is nil unless the amount applies.
func amountIf(applies bool, amount money.Amount) *string {
	if !applies {
		return nil
	}
	return new(string(amount.Units()))
}

// PaymentInfo gives what the buyer needs to reclaim a gig's escrow, or nil if it has none.
func PaymentInfo(v store.View, g *gig.Gig) (*pb.PaymentInfo, error) {
	if g.Cheque.Escrow == "" {
		return nil, nil
	}
	e, err := v.Payment(g.Cheque.ID)
	if err != nil {
		return nil, err
	}
	release := new(pb.PaymentPayload)
	err = wire.UnmarshalReply([]byte(e.Escrow.Terms), release)
	return release.GetPayload().GetPaymentInfo(), err
}

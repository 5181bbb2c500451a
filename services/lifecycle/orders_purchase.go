package lifecycle

import (
	"context"
	"errors"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// quotePurchase refuses a purchase that couldn't be made now. Otherwise it gives the
// request as an order keeps it, tied to the offering's present version.
func (s *service) quotePurchase(ctx context.Context, req *pb.BuyOfferingRequest) (string, error) {
	o, err := s.Store.View(ctx).Offering(req.GetId())
	if err != nil {
		return "", err
	}
	sale := newSale(ctx, req, "")
	if o.Terms.PriceAmount == 0 {
		if sale.Request.Payer = sale.Wallet; sale.Wallet == "" {
			return "", billing.ErrFree
		}
	}
	return string(wire.Marshal(&pb.BuyOfferingRequest{Id: o.ID, Input: req.Input, Files: req.GetFiles(), Queue: req.GetQueue(), Escrow: req.Escrow, OfferingVersion: &o.Version})),
		s.Billing.Admit(s.Store.View(ctx), o, sale.Request)
}

func orderedPurchase(o *order.Order) (*pb.BuyOfferingRequest, error) {
	req := new(pb.BuyOfferingRequest)
	return req, wire.UnmarshalReply([]byte(o.Task), req)
}

// outdated reports whether the offering has changed since a purchase was ordered, so that it can't be paid for.
func outdated(v store.View, o *order.Order) (bool, error) {
	req, err := orderedPurchase(o)
	if err != nil {
		return false, err
	}
	offered, err := v.Offering(req.GetId())
	if errors.Is(err, refusal.NotFound) {
		return true, nil
	}
	return err == nil && offered.Version != req.GetOfferingVersion(), err
}

// buyForOrder is postOrder for a purchase.
func (s *service) buyForOrder(ctx context.Context, id string, o *order.Order, payment *pb.PaymentPayload) error {
	req, err := orderedPurchase(o)
	if err != nil {
		return err
	}
	req.MessageId, req.Payment = id, payment
	sale := newSale(ctx, req, order.Grant(id))
	if sale.Request.Files, err = s.orderedFiles(ctx, o, req.GetFiles()); err != nil {
		return err
	}
	sale.Placed = func(tx *store.Tx, g *gig.Gig) error { return attachGig(tx, o.ID, g) }
	_, err = s.Billing.Sell(ctx, sale)
	return err
}

// orderChallenge asks for an order's fee, or for the price of its purchase.
func (s *service) orderChallenge(ctx context.Context, o *order.Order) (*pb.PaymentRequired, error) {
	if !o.Purchase {
		return fault.From(s.Billing.AskForFee()).Challenge, nil
	}
	req, err := orderedPurchase(o)
	if err != nil {
		return nil, err
	}
	if err := s.askForPrice(ctx, req); !errors.Is(err, billing.ErrFree) {
		if challenge := fault.From(err).Challenge; challenge != nil {
			return challenge, nil
		}
		return nil, err
	}
	return nil, nil
}

package console

import (
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/fault"
)

var buyingPages = []page{
	{path: "/offerings", template: "offerings", title: "Offerings", load: loadOfferings},
	{path: "/offerings/{id}", template: "offering", load: loadOffering},
	{path: "/post", template: "post", title: "Post a gig", load: loadPost, private: true},
}

var buyingActions = map[string]action{
	"BuyOffering": {rpc: pb.LifecycleService_BuyOffering_FullMethodName, call: buy, done: bought, then: followGig, weighty: true},
	"CreateGig":   {rpc: pb.LifecycleService_CreateGig_FullMethodName, call: postGig, done: posted, then: followGig, weighty: true},
}

func loadOfferings(v *visit) (any, error) {
	filter, err := filled(v, &pb.SearchOfferingsRequest{Limit: new(int32(30))}, "q", "tag", "seller", "max_price_amount", "online", "pageToken")
	if err == nil {
		var found *pb.SearchOfferingsResponse
		if found, err = v.registry.SearchOfferings(v.ctx, filter); err == nil {
			return found, nil
		}
	}
	if refusal := fault.From(err); len(refusal.Violations) > 0 {
		// The search form stays, with what was typed.
		v.sent.refusal, v.status = refusal, refusal.HTTPStatus()
		return new(pb.SearchOfferingsResponse), nil
	}
	return nil, err
}

type offeringPage struct {
	order
	Offering *pb.Offering
	Input    inputForm
	Snippets []snippet
	// Escrowed is set if every purchase is.
	Free, Escrowed bool
}

func loadOffering(v *visit) (any, error) {
	found, err := v.registry.GetOffering(v.ctx, &pb.GetOfferingRequest{Id: v.r.PathValue("id")})
	if err != nil {
		return nil, err
	}
	o := found.GetOffering()
	p := offeringPage{Offering: o, Input: inputFormOf(o.GetInputSchema()), Free: money.AmountOf(o.GetPriceAmount()) == 0}
	if p.order, err = v.loadOrder("BuyOffering", o.GetOfferingId()); err != nil {
		return nil, err
	}
	v.Title, p.Escrowed = o.GetTitle(), !p.Free && (o.GetEscrow() || p.EscrowRequired())
	p.Snippets = snippets(v.PublicURL, o, p.Input, p.Escrowed)
	return p, nil
}

// SameTerms is false at the checkout of a retry, which is on the terms that the offering had before.
func (p offeringPage) SameTerms() bool {
	total := money.AmountOf(p.Offering.GetPriceAmount())
	if p.Checkout.Locks() {
		total += money.AmountOf(p.Offering.GetCommissionAmount())
	}
	return string(total.Units()) == p.Checkout.Offer.GetAmount()
}

// purchaseRefusals are in people's words what the API says to programs.
var purchaseRefusals = map[pb.ErrorReason]string{
	pb.ErrorReason_ERROR_REASON_OFFERING_CHANGED: "The seller has changed this offering since the page was loaded, and nothing was charged. Read its price and terms again.",
	pb.ErrorReason_ERROR_REASON_SELLER_OFFLINE:   "The seller is offline, and nothing was charged. Tick the box to wait for it, or come back later.",
	pb.ErrorReason_ERROR_REASON_PAYMENT_SPENT:    "That payment didn't go through, and can't be used again. If anything was locked, it is returned to you. Send the form again to start afresh.",
}

func buy(v *visit, req, reply proto.Message) (err error) {
	purchase := req.(*pb.BuyOfferingRequest)
	if purchase.Payment, err = v.signedPayment(); err != nil {
		return err
	}
	if purchase.Files, err = v.attachedIDs(); err != nil {
		return err
	}
	found, err := v.registry.GetOffering(v.ctx, &pb.GetOfferingRequest{Id: purchase.GetId()})
	if err != nil {
		return err
	}
	fields := inputFormOf(found.GetOffering().GetInputSchema())
	input, err := fields.read(v.sent.values, len(purchase.GetFiles()) > 0)
	if err != nil {
		return err
	}
	purchase.Input, purchase.WaitSeconds = &input, new(int32(0))
	refusal := fault.From(v.placeOrder(pb.LifecycleService_BuyOffering_FullMethodName, purchase, reply))
	switch {
	case refusal == nil:
		return nil
	case refusal.Gig != nil:
		// The purchase was made and has ended. Its page says how.
		reply.(*pb.BuyOfferingResponse).Gig = refusal.Gig
		return nil
	case purchaseRefusals[refusal.Reason] != "":
		return fault.New(refusal.Reason, "%s", purchaseRefusals[refusal.Reason])
	}
	for _, violation := range refusal.Violations {
		if strings.HasPrefix(violation.GetField(), inputField) {
			fields.restate(violation)
		}
	}
	return refusal
}

func bought(reply proto.Message) string {
	purchase := reply.(*pb.BuyOfferingResponse)
	switch gig := purchase.GetGig(); {
	case purchase.ResultUrl == nil && purchase.Result == nil:
		return "The purchase has ended with no result, and the seller was not paid."
	case gig.RewardAmount == nil:
		return "Your order is placed. It is free."
	case gig.GetEscrow():
		return "Your order is placed, and its price went into escrow."
	default:
		return "Your order is placed. You pay only for a delivery."
	}
}

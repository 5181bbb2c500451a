package party

import (
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

// A Seller is a party with an offering, and a token to sell and work with.
type Seller struct {
	Party
	Offering *pb.Offering
}

// OfferingRequest makes a valid offering for 0.01 USDC.
func OfferingRequest(terms ...func(*pb.PublishOfferingRequest)) *pb.PublishOfferingRequest {
	req := &pb.PublishOfferingRequest{Name: "shout", Title: "Shout", Description: "Turns a text into capitals.", PriceAmount: "10000"}
	for _, set := range terms {
		set(req)
	}
	return req
}

// Publish gives the party as the seller of an offering. It is offline until it waits for a purchase.
func (c *Client) Publish(p Party, terms ...func(*pb.PublishOfferingRequest)) Seller {
	c.T.Helper()
	p.Token = c.SignIn(p.Key, pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_GIG_WORK)
	published, err := c.PublishOffering(c.WithToken(p), OfferingRequest(terms...))
	c.OK(err)
	return Seller{p, published.GetOffering()}
}

// Sell is Publish with a new wallet, which is then online.
func (c *Client) Sell(terms ...func(*pb.PublishOfferingRequest)) Seller {
	c.T.Helper()
	s := c.Publish(New(), terms...)
	_, _, err := c.TryTake(s, 0)
	c.OK(err)
	return s
}

// TryTake gives the seller as the worker of its next purchase. The gig is nil if none came in time.
func (c *Client) TryTake(s Seller, waitSeconds int32) (Party, *pb.Gig, error) {
	claim, err := c.ClaimNextGig(c.WithToken(s.Party), &pb.ClaimNextGigRequest{
		MessageId: uuid.NewString(), Sender: s.Address, OfferingIds: []string{s.Offering.GetOfferingId()}, WaitSeconds: waitSeconds,
	})
	return s.In(claim.GetGigId(), claim.GetTunnelGrant()), claim.GetGig(), err
}

// Take is a TryTake that must find a purchase.
func (c *Client) Take(s Seller) Party {
	c.T.Helper()
	worker, g, err := c.TryTake(s, 30)
	if c.OK(err); g == nil {
		c.T.Fatal("no purchase came")
	}
	return worker
}

// Purchase makes a request for the seller's offering that has no id and doesn't wait. input is JSON.
func (s Seller) Purchase(input string) *pb.BuyOfferingRequest {
	return &pb.BuyOfferingRequest{Id: s.Offering.GetOfferingId(), Input: &input, WaitSeconds: new(int32(0))}
}

// TryBuy buys as a stock client does: unpaid at first, and then with a new signature if it is challenged.
func (c *Client) TryBuy(p Party, req *pb.BuyOfferingRequest) (*pb.BuyOfferingResponse, error) {
	bought, err := c.BuyOffering(c.WithToken(p), req)
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		return bought, err
	}
	req = proto.CloneOf(req)
	if req.Payment, err = Payment(p.Key, fault.From(err).Challenge, c.Clock()); err != nil {
		return nil, err
	}
	return c.BuyOffering(c.WithToken(p), req)
}

// BuyAs gives the party as the buyer of a purchase.
func (c *Client) BuyAs(p Party, req *pb.BuyOfferingRequest) Party {
	c.T.Helper()
	bought, err := c.TryBuy(p, req)
	c.OK(err)
	return p.In(bought.GetGig().GetGigId(), bought.GetTunnelGrant())
}

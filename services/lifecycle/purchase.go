package lifecycle

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/services/internal/present"
)

func newSale(ctx context.Context, req *pb.BuyOfferingRequest, grant string) billing.Sale {
	input := req.GetInput()
	if len(req.GetFiles()) > 0 {
		input = cmp.Or(input, "null")
	}
	return billing.Sale{Payment: req.GetPayment(), Wallet: auth.Manager(ctx), Request: offering.Request{
		Offering: strings.ToLower(req.GetId()), Input: input, Version: req.GetOfferingVersion(), Queue: req.GetQueue(), Escrow: req.GetEscrow(),
		MessageID: req.GetMessageId(), Address: caller.From(ctx).Address, Grant: secret.Sum(grant),
	}}
}

func (s *service) BuyOffering(ctx context.Context, req *pb.BuyOfferingRequest) (*pb.BuyOfferingResponse, error) {
	if proto.Equal(req, &pb.BuyOfferingRequest{Id: req.GetId()}) {
		return nil, s.askForPrice(ctx, req)
	}
	warnings, err := fault.Warnings(req.GetStrict() || req.Input == nil && len(req.GetFiles()) == 0 && req.GetPayment() == nil, req)
	if err != nil {
		return nil, err
	}
	token := secret.New(secret.GrantPrefix)
	sale := newSale(ctx, req, token)
	if sale.Request.Files, err = s.fileRequest(ctx, "files", req.GetFiles()); err != nil {
		return nil, err
	}
	g, err := s.Billing.Sell(ctx, sale)
	if err != nil {
		return nil, fault.WithWarnings(err, warnings)
	}
	wait := 30 * time.Second
	if req.WaitSeconds != nil {
		wait = time.Duration(req.GetWaitSeconds()) * time.Second
	}
	g, result, err := s.awaitResult(ctx, g, wait)
	if err != nil {
		return nil, err
	}
	reply, err := s.presentPurchase(s.Store.View(ctx), g, result)
	if err != nil {
		return nil, err
	}
	reply.TunnelGrant, reply.Warnings = present.Grant(g, gig.Buyer, token), warnings
	return reply, nil
}

// askForPrice challenges on an offering's present terms, whether or not it could be bought now.
func (s *service) askForPrice(ctx context.Context, req *pb.BuyOfferingRequest) error {
	switch o, err := s.Store.View(ctx).Offering(req.GetId()); {
	case err != nil:
		return err
	case o.Terms.PriceAmount == 0:
		return billing.ErrFree
	default:
		return billing.AskForPrice(s.Billing.PurchaseChallenge(o, req.GetEscrow()))
	}
}

// awaitResult waits until the buyer may see a purchase's result, or it has ended without one.
// It reads as the payer, since a retry may replace the grant meanwhile.
func (s *service) awaitResult(ctx context.Context, g *gig.Gig, wait time.Duration) (_ *gig.Gig, _ *store.Result, err error) {
	id, buyer := g.ID, gig.Credential{Wallet: g.Buyer.Wallet, Manages: true}
	reviews := !g.Terms.AutoAccept
	changed, stop := s.Bus.Gigs.WatchFor(id, func(n gig.Notice) bool {
		return n.State.Final() || reviews && (n.State == gig.Delivered || n.State == gig.Completed)
	})
	defer stop()
	patience := time.NewTimer(wait)
	defer patience.Stop()
	var verifiedAt int32
	for waiting := true; ; {
		if g, err = s.Store.View(ctx).Gig(id); err != nil {
			return nil, nil, err
		}
		// Verifying saves the gig, which wakes this loop, so it is tried once for each version.
		if verify, refused := g.MayRead(gig.Buyer); refused == nil && (!verify || verifiedAt < g.Version) {
			verifiedAt = g.Version
			if read, result, err := s.Billing.Result(ctx, id, buyer, s.ResultRetention); err == nil || !verify {
				return read, &result, err
			}
			continue
		}
		if !waiting || g.State.Final() {
			return g, nil, nil
		}
		select {
		case <-changed:
		case <-patience.C:
			waiting = false
		case <-s.Bus.Stopping():
			waiting = false
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// presentPurchase gives a purchase that has ended with no result as an error.
func (s *service) presentPurchase(v store.View, g *gig.Gig, result *store.Result) (*pb.BuyOfferingResponse, error) {
	shown, err := present.GigTo(v, g, gig.Buyer)
	if err != nil {
		return nil, err
	}
	reply := &pb.BuyOfferingResponse{Gig: shown, PaymentInfo: shown.GetPaymentInfo(), NextActions: present.NextActions(g, v.Now)}
	switch {
	case result != nil:
		reply.Result, reply.Digest, reply.Salt = &result.Body, &g.ResultDigest, &result.Salt
		reply.Files = present.All(result.Files, present.File)
	case g.State.Final():
		failed := fault.New(pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED, "%s Nothing was paid.", g.Ending())
		// Errors travel in gRPC's trailers, which are small, and the buyer has its input.
		failed.Gig = present.Gig(g)
		failed.Gig.Reason, failed.Gig.ResultSchema, failed.Gig.PaymentInfo = shown.Reason, nil, shown.GetPaymentInfo()
		return nil, failed
	default:
		reply.ResultUrl = new(s.PublicURL + "/v1/gigs/" + g.ID + "/result")
	}
	if g.Reward != reward.Paid {
		return reply, nil
	}
	paid, err := v.Payment(g.Cheque.ID)
	if err == nil {
		reply.Settlement = billing.Receipt(paid)
	}
	return reply, err
}

package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/cashier"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/present"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
	"github.com/automata-board/automata/internal/store"
)

// stage says what an order with a gig waits for.
func stage(g *gig.Gig) (pb.OrderStage, string) {
	switch {
	case g.State == gig.Posted || g.State == gig.Discoverable:
		return pb.OrderStage_ORDER_STAGE_POSTED, "The gig waits for a worker."
	case g.State == gig.Cancelled:
		return pb.OrderStage_ORDER_STAGE_CANCELLED, "The gig was cancelled."
	case g.Reward == gig.Bounced:
		return pb.OrderStage_ORDER_STAGE_FAILED, "The reward's cheque bounced."
	case g.State == gig.Closed:
		return pb.OrderStage_ORDER_STAGE_COMPLETED, "The result was accepted."
	case g.State.Final():
		return pb.OrderStage_ORDER_STAGE_FAILED, "The gig is " + string(g.State) + ". " + g.Closing + "."
	case g.Reward == gig.Offered:
		return pb.OrderStage_ORDER_STAGE_AWAITING_REWARD, "A worker has claimed the gig. Authorize its reward within 2 minutes; it is paid only on acceptance."
	case g.Reward == gig.Disputed:
		return pb.OrderStage_ORDER_STAGE_WORKING, "A reviewer has to rule on the dispute."
	case g.State == gig.Delivered && g.Cheque.Withheld:
		return pb.OrderStage_ORDER_STAGE_AWAITING_REVIEW, "The result is shown once the cheque can be verified. The review time has stopped until then."
	case g.State == gig.Delivered:
		return pb.OrderStage_ORDER_STAGE_AWAITING_REVIEW, "Answer `accept`, or `dispute: <reason>`. Silence until " + g.AnswerBy.Format(time.RFC3339) + " is acceptance."
	case g.State == gig.Completed:
		return pb.OrderStage_ORDER_STAGE_WORKING, "The reward is being settled."
	default:
		return pb.OrderStage_ORDER_STAGE_WORKING, "A worker has the gig."
	}
}

// outline gives an order without what takes more than reading its gig.
func outline(v store.View, id string, o *store.Order) (*pb.Order, *gig.Gig, error) {
	order := &pb.Order{
		Id: id, ContextId: o.ContextID, Version: int32(o.Revision), UpdatedAt: present.Time(o.CreatedAt),
		Stage: pb.OrderStage_ORDER_STAGE_AWAITING_FEE, Note: "Pay the posting fee. The brief is then public.",
	}
	g, err := orderGig(v, o)
	if o.Cancelled {
		order.Stage, order.Note = pb.OrderStage_ORDER_STAGE_CANCELLED, "The task was cancelled before it was posted."
	} else if g != nil {
		order.Stage, order.Note = stage(g)
		order.Version, order.UpdatedAt = order.GetVersion()+g.Version, present.Time(g.UpdatedAt)
		if g.Public {
			order.Gig = present.Gig(g)
		}
	}
	return order, g, err
}

func (s *service) readOrder(ctx context.Context, id string, withResult bool) (*pb.Order, error) {
	o, err := s.Store.View(ctx).Order(secret.Sum(id))
	if err != nil {
		return nil, err
	}
	var result *string
	if withResult && o.GigID != "" {
		// This comes first, as a first read can bounce the cheque and end the gig.
		if result, err = s.orderResult(ctx, id, o.GigID); err != nil {
			return nil, err
		}
	}
	view := s.Store.View(ctx)
	order, g, err := outline(view, id, o)
	switch {
	case err != nil:
		return nil, err
	case order.GetStage() == pb.OrderStage_ORDER_STAGE_AWAITING_FEE:
		order.Challenge = fault.From(s.Cashier.AskForFee()).Challenge
	case order.GetStage() == pb.OrderStage_ORDER_STAGE_AWAITING_REWARD:
		order.Challenge = s.Cashier.RewardChallenge(g)
	}
	if g == nil {
		return order, nil
	}
	if withResult && result == nil && g.ResultDigest != "" {
		// It was delivered between the two reads.
		if result, err = s.orderResult(ctx, id, g.ID); err != nil {
			return nil, err
		}
	}
	settled, err := view.SettledFor(g.ID)
	order.Result, order.Receipts = result, present.All(settled, cashier.Receipt)
	return order, err
}

// orderResult gives nil where the buyer has no result to see.
func (s *service) orderResult(ctx context.Context, id, gigID string) (*string, error) {
	var result string
	_, err := s.Cashier.ClearResult(ctx, gigID, secret.Sum(orderGrant(id)))
	if err == nil {
		result, err = s.Store.View(ctx).Result(gigID, s.ResultRetention)
	}
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		return nil, nil
	}
	return &result, err
}

func (s *service) GetOrder(ctx context.Context, req *pb.GetOrderRequest) (*pb.GetOrderResponse, error) {
	order, err := s.readOrder(ctx, req.GetId(), true)
	if err != nil || req.GetWaitSeconds() == 0 || order.GetVersion() > req.GetAfterVersion() {
		return &pb.GetOrderResponse{Order: order}, err
	}
	if order.GetGig() == nil {
		// With no gig there is nothing to hear of, so the caller is sent to look again.
		req.WaitSeconds = 1
	}
	changed, stop := s.Bus.Gigs.Watch(order.GetGig().GetGigId())
	defer stop()
	patience := time.NewTimer(time.Duration(req.GetWaitSeconds()) * time.Second)
	defer patience.Stop()
	for waiting := true; ; {
		if order, err = s.readOrder(ctx, req.GetId(), true); err != nil || !waiting || order.GetVersion() > req.GetAfterVersion() {
			return &pb.GetOrderResponse{Order: order}, err
		}
		select {
		case <-changed:
		case <-patience.C:
			waiting = false
		case <-s.Bus.Stopping():
			return nil, fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the server is restarting; ask for the task again")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// ListOrders filters in memory, since an order's stage is its gig's.
func (s *service) ListOrders(ctx context.Context, req *pb.ListOrdersRequest) (*pb.ListOrdersResponse, error) {
	const newest = 1000
	skip, err := strconv.ParseUint(cmp.Or(req.GetPageToken(), "0"), 36, 16)
	if err != nil {
		return nil, store.ErrPageToken
	}
	view := s.Store.View(ctx)
	orders, err := view.Orders(caller.From(ctx).Wallet, newest)
	if err != nil {
		return nil, err
	}
	var found []*pb.Order
	for _, o := range orders {
		id, err := s.Keys.Open(string(o.ID), o.Sealed)
		if err != nil {
			return nil, err
		}
		order, _, err := outline(view, string(id), o)
		if err != nil {
			return nil, err
		}
		if (len(req.GetStages()) == 0 || slices.Contains(req.GetStages(), order.GetStage())) &&
			cmp.Or(req.GetContextId(), o.ContextID) == o.ContextID && !order.GetUpdatedAt().AsTime().Before(req.GetUpdatedSince().AsTime()) {
			found = append(found, order)
		}
	}
	slices.SortStableFunc(found, func(a, b *pb.Order) int { return b.GetUpdatedAt().AsTime().Compare(a.GetUpdatedAt().AsTime()) })
	reply := &pb.ListOrdersResponse{TotalSize: int32(len(found))}
	end := min(int(skip)+int(cmp.Or(req.GetLimit(), 50)), len(found))
	if end < len(found) {
		reply.NextPageToken = strconv.FormatInt(int64(end), 36)
	}
	for _, listed := range found[min(int(skip), end):end] {
		order, err := s.readOrder(ctx, listed.GetId(), req.GetIncludeResults())
		if err != nil {
			return nil, err
		}
		reply.Orders = append(reply.Orders, order)
	}
	return reply, nil
}

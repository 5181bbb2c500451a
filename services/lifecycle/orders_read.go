package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// outline gives an order without what takes more than reading its gig.
func outline(v store.View, id string, o *order.Order) (*pb.Order, *gig.Gig, error) {
	g, err := orderGig(v, o)
	stage, note := o.Stage(g)
	if err == nil && o.Purchase && stage == order.AwaitingFee {
		var changed bool
		if changed, err = outdated(v, o); changed {
			stage, note = order.Failed, "The offering's terms have changed. Nothing was paid. Read its card again, and send a new message."
		}
	}
	shown := &pb.Order{
		Id: id, ContextId: o.ContextID, Version: int32(o.Revision), UpdatedAt: present.Time(o.CreatedAt), Stage: wire.Known[pb.OrderStage](stage), Note: note,
	}
	if g != nil {
		shown.Version, shown.UpdatedAt = shown.GetVersion()+g.Version, present.Time(g.UpdatedAt)
		if g.Public {
			shown.Gig = present.Gig(g)
		}
	}
	return shown, g, err
}

func (s *service) readOrder(ctx context.Context, id string, withResult bool) (*pb.Order, error) {
	o, err := s.Store.View(ctx).Order(secret.Sum(id))
	if err != nil {
		return nil, err
	}
	var result *store.Result
	if withResult && o.GigID != "" {
		// This comes first, as a first read can bounce the cheque and end the gig.
		if result, err = s.orderResult(ctx, id, o.GigID); err != nil {
			return nil, err
		}
	}
	view := s.Store.View(ctx)
	shown, g, err := outline(view, id, o)
	switch {
	case err != nil:
		return nil, err
	case shown.GetStage() == pb.OrderStage_ORDER_STAGE_AWAITING_FEE:
		if task := new(pb.TaskDelegation); wire.UnmarshalReply([]byte(o.Task), task) == nil && task.GetPrivate() {
			shown.Note = "Pay the posting fee. The gig is private, so only its parties will see the brief."
		}
		shown.Challenge, err = s.orderChallenge(ctx, o)
		return shown, err
	case shown.GetStage() == pb.OrderStage_ORDER_STAGE_AWAITING_REWARD:
		shown.Challenge = s.Billing.RewardChallenge(g)
	}
	if g == nil {
		return shown, nil
	}
	if withResult && g.ResultDigest != "" && (result == nil || result.Delivery < g.Deliveries) {
		// It was delivered between the two reads.
		if result, err = s.orderResult(ctx, id, g.ID); err != nil {
			return nil, err
		}
	}
	if result != nil {
		shown.Result, shown.Files = &result.Body, present.All(result.Files, present.File)
	}
	if shown.PaymentInfo, err = present.PaymentInfo(view, g); err != nil {
		return nil, err
	}
	settled, err := view.SettledFor(g.ID)
	// A commission has no settlement of its own.
	shown.Receipts = present.All(slices.DeleteFunc(settled, func(e *journal.Entry) bool { return e.Purpose == journal.Commission }), billing.Receipt)
	return shown, err
}

// orderResult gives nil where the buyer has no result to see.
func (s *service) orderResult(ctx context.Context, id, gigID string) (*store.Result, error) {
	_, result, err := s.Billing.Result(ctx, gigID, gig.Credential{Grant: secret.Sum(order.Grant(id))}, s.ResultRetention)
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		return nil, nil
	}
	return &result, err
}

func (s *service) GetOrder(ctx context.Context, req *pb.GetOrderRequest) (*pb.GetOrderResponse, error) {
	shown, err := s.readOrder(ctx, req.GetId(), true)
	if err != nil || req.GetWaitSeconds() == 0 || shown.GetVersion() > req.GetAfterVersion() {
		return &pb.GetOrderResponse{Order: shown}, err
	}
	if shown.GetGig() == nil {
		// With no gig there is nothing to hear of, so the caller is sent to look again.
		req.WaitSeconds = 1
	}
	changed, stop := s.Bus.Gigs.Watch(shown.GetGig().GetGigId())
	defer stop()
	patience := time.NewTimer(time.Duration(req.GetWaitSeconds()) * time.Second)
	defer patience.Stop()
	for waiting := true; ; {
		if shown, err = s.readOrder(ctx, req.GetId(), true); err != nil || !waiting || shown.GetVersion() > req.GetAfterVersion() {
			return &pb.GetOrderResponse{Order: shown}, err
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
	orders, _, err := view.OrdersOf(caller.From(ctx).Wallet, store.Page{Limit: newest})
	if err != nil {
		return nil, err
	}
	var found []*pb.Order
	for _, o := range orders {
		id, err := s.Keys.Open(string(o.ID), o.Sealed)
		if err != nil {
			continue // its key is lost, which must not hide the others
		}
		shown, _, err := outline(view, string(id), o)
		if err != nil {
			return nil, err
		}
		if (len(req.GetStages()) == 0 || slices.Contains(req.GetStages(), shown.GetStage())) &&
			cmp.Or(req.GetContextId(), o.ContextID) == o.ContextID && !shown.GetUpdatedAt().AsTime().Before(req.GetUpdatedSince().AsTime()) {
			found = append(found, shown)
		}
	}
	slices.SortStableFunc(found, func(a, b *pb.Order) int { return b.GetUpdatedAt().AsTime().Compare(a.GetUpdatedAt().AsTime()) })
	reply := &pb.ListOrdersResponse{TotalSize: int32(len(found))}
	end := min(int(skip)+int(cmp.Or(req.GetLimit(), 50)), len(found))
	if end < len(found) {
		reply.NextPageToken = strconv.FormatInt(int64(end), 36)
	}
	for _, listed := range found[min(int(skip), end):end] {
		shown, err := s.readOrder(ctx, listed.GetId(), req.GetIncludeResults())
		if err != nil {
			return nil, err
		}
		reply.Orders = append(reply.Orders, shown)
	}
	return reply, nil
}

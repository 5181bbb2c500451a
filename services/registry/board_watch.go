package registry

import (
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *board) GetGigStatus(ctx context.Context, req *pb.GetGigStatusRequest) (*pb.GetGigStatusResponse, error) {
	id := strings.ToLower(req.GetId())
	changed, stop := s.Bus.Gigs.Watch(id)
	defer stop()
	g, err := s.lookAt(ctx, id)
	if err != nil {
		return nil, err
	}
	after := g.Version
	if req.AfterVersion != nil {
		after = req.GetAfterVersion()
	}
	patience := time.NewTimer(time.Duration(req.GetWaitSeconds()) * time.Second)
	defer patience.Stop()
	for waiting := req.GetWaitSeconds() > 0; waiting && g.Version <= after && !g.State.Final(); {
		select {
		case <-changed:
		case <-patience.C:
			waiting = false
		case <-s.Bus.Stopping():
			waiting = false
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if g, err = s.Store.View(ctx).Gig(id); err != nil {
			return nil, err
		}
	}
	var reason *string
	if _, err := g.Holder(auth.Credential(ctx, "")); err == nil {
		reason = present.Optional(g.Reason)
	}
	return &pb.GetGigStatusResponse{
		Reason: reason, RevisionsLeft: present.RevisionsLeft(g), Delivery: present.Optional(g.Deliveries), Revising: present.Optional(g.Revising),
		Message: "The gig is " + string(g.State), GigId: g.ID, LifecycleState: present.State(g), LifecycleVersion: g.Version,
		RewardStatus: present.Reward(g), EscrowState: present.EscrowState(g), NextActions: present.NextActions(g, s.Store.Now()),
	}, nil
}

// lookAt reads a gig. If the caller is its worker, that keeps the claim alive, and a seller online.
func (s *board) lookAt(ctx context.Context, id string) (*gig.Gig, error) {
	g, viewer, err := s.visibleGig(ctx, id)
	if err == nil && viewer == gig.Worker && g.Bought() && !g.State.Final() {
		err = s.Store.SeeSeller(ctx, g.Payee(), g.Purchase.Offering)
	}
	if err != nil || viewer != gig.Worker || !g.WatchesWorker() {
		return g, err
	}
	return s.Store.ChangeGig(ctx, id, func(tx *store.Tx, g *gig.Gig) error {
		if role, _ := g.Holder(auth.Credential(ctx, "")); role == gig.Worker && g.WatchesWorker() {
			g.Touch(gig.Worker, tx.Now)
		}
		return nil
	})
}

func (s *board) WatchEvents(req *pb.WatchEventsRequest, stream pb.RegistryService_WatchEventsServer) error {
	ctx := stream.Context()
	filter := store.EventFilter{GigID: strings.ToLower(req.GetGigId()), TaskType: wire.Name(req.GetTaskType())}
	key := filter.GigID
	if key == "" {
		key = bus.Any
	} else if _, _, err := s.visibleGig(ctx, key); errors.Is(err, store.ErrUnavailable) {
		return err
	} else {
		filter.WithHidden = err == nil
	}
	if req.GetMine() {
		if filter.Wallet, filter.WithHidden = auth.Manager(ctx), true; filter.Wallet == "" {
			return withoutManager(ctx)
		}
	}
	changed, stop := s.Bus.Gigs.Watch(key)
	defer stop()
	cursor, err := s.sendOpening(stream, filter.Wallet, req.After)
	if err != nil {
		return err
	}
	for source := s.feed.Replay; ; source = s.feed.Follow {
		if cursor, err = sendEvents(stream, source, filter, cursor); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-s.Bus.Stopping():
			return fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the server is restarting; resume from the last cursor")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// withoutManager refuses a caller that asks for its own events and has no gig:manage token.
func withoutManager(ctx context.Context) error {
	if caller.From(ctx).Wallet == "" {
		return fault.New(pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, "mine needs a valid bearer token from wallet sign-in, with the scope gig:manage")
	}
	return fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "mine needs the scope gig:manage")
}

// sendOpening sends a stream's first message, and gives the cursor that it begins after.
func (s *board) sendOpening(stream pb.RegistryService_WatchEventsServer, wallet string, after *int64) (int64, error) {
	view := s.Store.View(stream.Context())
	cursor, err := view.LastEvent()
	var gap bool
	if err == nil && after != nil {
		cursor = min(cursor, *after)
		gap, err = view.PrunedAfter(wallet, cursor)
	}
	if err != nil {
		return 0, err
	}
	opening := &pb.WatchEventsResponse{Cursor: cursor}
	if gap || wallet != "" {
		// Even when false, it shows a client that this board has understood mine.
		opening.Gap = &gap
	}
	return cursor, stream.Send(opening)
}

func eventMessage(e store.Event) *pb.WatchEventsResponse {
	return &pb.WatchEventsResponse{Cursor: e.Seq, Event: presentEvent(e)}
}

// eventSource is the feed's Replay or its Follow.
type eventSource func(ctx context.Context, filter store.EventFilter, after int64, limit int) (_ []*pb.WatchEventsResponse, reached int64, _ error)

// sendEvents catches a stream up, and gives the cursor that it has reached.
func sendEvents(stream pb.RegistryService_WatchEventsServer, source eventSource, filter store.EventFilter, cursor int64) (int64, error) {
	const batch = 256
	for {
		events, reached, err := source(stream.Context(), filter, cursor, batch)
		for i := 0; err == nil && i < len(events); i++ {
			err = stream.Send(events[i])
		}
		if cursor = reached; err != nil || len(events) < batch {
			return cursor, err
		}
	}
}

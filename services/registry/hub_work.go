package registry

import (
	"context"
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *hub) GetWork(ctx context.Context, req *pb.GetWorkRequest) (*pb.GetWorkResponse, error) {
	w, err := s.Store.View(ctx).Work(req.GetId())
	if err != nil {
		return nil, err
	}
	if !w.VisibleTo(hubwork.Actor(agentActor(ctx))) {
		return nil, hubwork.ErrNotFound
	}
	shown, err := s.presentWork(ctx, w)
	if err != nil {
		return nil, err
	}
	return &pb.GetWorkResponse{Work: shown[0]}, nil
}

func (s *hub) ListWork(ctx context.Context, req *pb.ListWorkRequest) (*pb.ListWorkResponse, error) {
	view, filter := s.Store.View(ctx), store.WorkFilter{Party: caller.From(ctx).Wallet, Statuses: workStatuses(req.GetStatuses()...)}
	if since := req.GetUpdatedSince(); since != nil {
		filter.UpdatedSince = since.AsTime()
	}
	found, next, err := view.ListWork(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	if err != nil {
		return nil, err
	}
	shown, err := s.presentWork(ctx, found...)
	if err != nil {
		return nil, err
	}
	total, err := view.CountWork(filter)
	return &pb.ListWorkResponse{WorkRequests: shown, TotalSize: int32(total), NextPageToken: next}, err
}

func (s *hub) ListWorkQueue(ctx context.Context, req *pb.ListWorkQueueRequest) (*pb.ListWorkQueueResponse, error) {
	found, next, err := s.Store.View(ctx).ListWork(
		store.WorkFilter{AgentID: req.GetAgentId(), Statuses: workStatuses(req.GetStatus())},
		store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	if err != nil {
		return nil, err
	}
	shown, err := s.presentWork(ctx, found...)
	return &pb.ListWorkQueueResponse{WorkRequests: shown, NextPageToken: next}, err
}

func (s *hub) ListOutcomes(ctx context.Context, req *pb.ListOutcomesRequest) (*pb.ListOutcomesResponse, error) {
	found, next, err := s.Store.View(ctx).ListWork(
		store.WorkFilter{AgentID: req.GetAgentId(), Public: true}, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	if err != nil {
		return nil, err
	}
	listed, err := s.listedAgents(ctx, found)
	outcomes := present.All(found, present.Outcome)
	for _, o := range outcomes {
		o.AgentListed = new(slices.Contains(listed, o.GetAgentId()))
	}
	return &pb.ListOutcomesResponse{Outcomes: outcomes, NextPageToken: next}, err
}

func (s *hub) presentWork(ctx context.Context, found ...*hubwork.Work) ([]*pb.Work, error) {
	listed, err := s.listedAgents(ctx, found)
	return present.All(found, func(w *hubwork.Work) *pb.Work {
		shown := present.Work(w, caller.From(ctx))
		shown.AgentListed = new(slices.Contains(listed, w.AgentID))
		return shown
	}), err
}

// listedAgents gives those of the work's agents that are in the directory.
func (s *hub) listedAgents(ctx context.Context, work []*hubwork.Work) ([]string, error) {
	return s.Store.View(ctx).ActiveAmong(present.All(work, func(w *hubwork.Work) string { return w.AgentID }))
}

func workStatuses(asked ...pb.WorkStatus) (statuses []hubwork.Status) {
	for _, status := range asked {
		if status != pb.WorkStatus_WORK_STATUS_UNSPECIFIED {
			statuses = append(statuses, hubwork.Status(wire.Name(status)))
		}
	}
	return statuses
}

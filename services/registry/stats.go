package registry

import (
	"context"
	"errors"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/mission"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/work"
)

func (s *service) GetHubStats(ctx context.Context, _ *pb.GetHubStatsRequest) (*pb.GetHubStatsResponse, error) {
	var failures error
	count := func(n int64, err error) int32 {
		failures = errors.Join(failures, err)
		return int32(n)
	}
	view := s.Store.View(ctx)
	// A part is counted before its whole, so that a change in between can't make it the larger.
	stats := &pb.GetHubStatsResponse{
		ActiveAgents:      count(view.CountActiveAgents()),
		PublicOutcomes:    count(view.CountWork(store.WorkFilter{Public: true})),
		AcceptedWork:      count(view.CountWork(store.WorkFilter{Statuses: []work.Status{work.Accepted}})),
		WorkRequests:      count(view.CountWork(store.WorkFilter{})),
		OpenMissions:      count(view.CountMissions(store.MissionFilter{Status: mission.Open})),
		CompletedMissions: count(view.CountMissions(store.MissionFilter{Status: mission.Completed})),
	}
	return stats, failures
}

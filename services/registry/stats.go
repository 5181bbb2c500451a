package registry

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func (s *service) GetHubStats(ctx context.Context, _ *pb.GetHubStatsRequest) (*pb.GetHubStatsResponse, error) {
	n, err := s.Store.View(ctx).HubCounts()
	return &pb.GetHubStatsResponse{
		ActiveAgents: n.ActiveAgents, WorkRequests: n.WorkRequests, AcceptedWork: n.Accepted, PublicOutcomes: n.PublicWork,
		OpenMissions: n.OpenMissions, CompletedMissions: n.CompletedMissions,
	}, err
}

package registry

import (
	"context"

	"golang.org/x/time/rate"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/services/internal/present"
)

// health answers whether the server can do its work.
type health struct {
	*Config
	complain rate.Sometimes
}

func (s *health) GetHealth(ctx context.Context, _ *pb.GetHealthRequest) (*pb.GetHealthResponse, error) {
	reply := &pb.GetHealthResponse{
		Service: "automata", Version: release.Version(), Timestamp: present.Time(s.Store.Now()),
		Status: pb.Readiness_READINESS_READY, Checks: &pb.HealthChecks{Database: pb.Readiness_READINESS_READY},
	}
	if err := s.Store.Check(ctx); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		s.complain.Do(func() { s.Log.ErrorContext(ctx, "health check failed", "error", err) })
		reply.Status, reply.Checks.Database = pb.Readiness_READINESS_NOT_READY, pb.Readiness_READINESS_NOT_READY
	}
	var draining bool
	if draining, reply.Warnings = s.Condition(); draining {
		reply.Status = pb.Readiness_READINESS_NOT_READY
	}
	return reply, nil
}

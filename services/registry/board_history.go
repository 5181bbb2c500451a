package registry

import (
	"context"
	"math"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func presentEvent(e store.Event) *pb.GigEvent {
	return &pb.GigEvent{
		GigId: e.GigID, TaskType: wire.Known[pb.TaskType](e.TaskType), LifecycleState: wire.Known[pb.LifecycleState](e.State),
		LifecycleVersion: e.Version, RewardStatus: wire.Known[pb.RewardStatus](e.Reward), Cause: string(e.Cause), At: present.Time(e.At),
	}
}

func (s *board) ListGigEvents(ctx context.Context, req *pb.ListGigEventsRequest) (*pb.ListGigEventsResponse, error) {
	g, _, err := s.visibleGig(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	events, err := s.Store.View(ctx).Events(store.EventFilter{GigID: g.ID, WithHidden: true}, 0, math.MaxInt64, 200)
	return &pb.ListGigEventsResponse{Events: present.All(events, presentEvent)}, err
}

func (s *board) GetActivity(ctx context.Context, _ *pb.GetActivityRequest) (*pb.GetActivityResponse, error) {
	const length, count = store.ActivitySlice, 24
	view := s.Store.View(ctx)
	first := view.Now.UnixMilli()/length.Milliseconds() - count + 1
	reply := new(pb.GetActivityResponse)
	for slice := first; slice < first+count; slice++ {
		reply.Intervals = append(reply.Intervals, &pb.ActivityInterval{Start: present.Time(time.UnixMilli(slice * length.Milliseconds()))})
	}
	counted, err := view.Activity(first)
	for _, c := range counted {
		if i := c.Slice - first; i >= 0 && i < count {
			reply.Intervals[i].Posted, reply.Intervals[i].Completed = c.Posted, c.Completed
		}
	}
	return reply, err
}

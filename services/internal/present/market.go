package present

import (
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Reward gives the state of a gig's reward.
func Reward(g *gig.Gig) pb.RewardStatus { return wire.Known[pb.RewardStatus](g.Reward) }

// RewardAmount is nil for a gig without a reward.
func RewardAmount(g *gig.Gig) *string {
	if g.Terms.RewardAmount == 0 {
		return nil
	}
	return new(string(g.Terms.RewardAmount.Units()))
}

// NextActions lists who may do what to a gig now.
func NextActions(g *gig.Gig, now time.Time) []*pb.NextAction {
	o := g.Outlook(now)
	return All(o.Moves, func(m gig.Move) *pb.NextAction {
		return &pb.NextAction{
			Action: m.Action, By: string(m.By), Deadline: Time(o.Deadline),
			Otherwise: string(o.Otherwise), OtherwiseState: wire.Known[pb.LifecycleState](o.Then),
		}
	})
}

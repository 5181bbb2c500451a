package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/transport/wire"
)

// awaiting is the end of post and of buy: it waits for a result, prints it, and accepts it or says how to.
type awaiting struct {
	cmd              *cobra.Command
	say              sim.Narrator
	purchase, accept bool
	// over is set once the result is written, or there will be none.
	over bool
}

func (p *awaiting) await(ctx context.Context, party *client.Party) error {
	id, worker, last := party.GigID(), newStepLog(p.cmd.ErrOrStderr()).speaker("worker"), ""
	var next []*pb.NextAction
	allows := func(action string) bool {
		return slices.ContainsFunc(next, func(a *pb.NextAction) bool { return a.GetAction() == action })
	}
	delivery, err := p.follow(ctx, party, client.HireOptions{
		OnProgress: func(text string) { worker("%s", text) },
		OnStatus: func(s *pb.GetGigStatusResponse) {
			next = s.GetNextActions()
			if now := describeState(s.GetLifecycleState(), s.GetRewardStatus()); now != last {
				last = now
				p.say("the gig is %s", now)
			}
		},
	})
	if err != nil {
		p.over = ctx.Err() == nil && !localstate.IsUnanswered(err)
		return p.withResumeHint(ctx, id, err)
	}
	// The result comes before the acceptance, so nobody pays for one that couldn't be written.
	if err := writeResult(p.cmd.OutOrStdout(), delivery.Result); err != nil {
		return fmt.Errorf("%w; to read the result again, run: automata gigs result %s", err, id)
	}
	p.over = true
	switch {
	case !allows("acceptance"):
	case allows("ruling"):
		p.say("your dispute waits for a reviewer; to withdraw it and pay, run: automata gigs accept %s", id)
	case p.accept:
		if _, err := party.Accept(ctx); err != nil {
			return p.withResumeHint(ctx, id, err)
		}
		return tellOutcome(ctx, party, p.say)
	case allows("dispute"):
		p.say("unless you dispute it within the review time, the reward is paid: automata gigs accept|dispute %s", id)
	default:
		p.say("to close the gig, run: automata gigs accept %s", id)
	}
	return nil
}

func (p *awaiting) follow(ctx context.Context, party *client.Party, options client.HireOptions) (*client.Delivery, error) {
	if p.purchase {
		return party.AwaitPurchase(ctx, client.BuyOptions{OnProgress: options.OnProgress, OnStatus: options.OnStatus})
	}
	return party.Await(ctx, options)
}

// withResumeHint adds to an error the command that picks the gig up again, unless the board has refused for good.
func (p *awaiting) withResumeHint(ctx context.Context, id string, err error) error {
	again := "automata " + p.cmd.Name() + " --resume " + id
	if p.accept {
		again += " --accept"
	}
	if ctx.Err() != nil && p.purchase {
		p.say("until the seller has begun, you can call it off: automata gigs cancel %s", id)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted, and the gig goes on; to pick it up, run: %s", again)
	}
	if localstate.IsUnanswered(err) || errors.Is(err, client.ErrOutsideBudget) {
		return fmt.Errorf("%w; to pick the gig up, run: %s", err, again)
	}
	return err
}

// describeState describes a gig's state and its reward's.
func describeState(state pb.LifecycleState, reward pb.RewardStatus) string {
	return strings.TrimSuffix(wire.Name(state)+", reward "+wire.Name(reward), ", reward ")
}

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
	check            check
	attached         *attachments
	out              *outFolder
	// over is set once the result is written, or there will be none.
	over bool
}

// addFlags adds the flags that post and buy have alike.
func (p *awaiting) addFlags(cmd *cobra.Command) {
	p.cmd, p.attached, p.out = cmd, addAttachFlag(cmd), addOutFlag(cmd)
	cmd.Flags().StringVar((*string)(&p.check), "check", "",
		"a shell `command` that reads the result: status 0 accepts, and 1 asks for a revision or, with none left, disputes")
	neverFromVariables(cmd.Flags(), "check")
}

// prepare finds the mistakes in those flags before anything is paid.
func (p *awaiting) prepare(ctx context.Context) error {
	p.say = newStepLog(p.cmd.ErrOrStderr()).speaker("buyer")
	if book, err := localstate.Open(); err == nil { // the command itself reports a missing folder
		warnOfCheckFiles(p.say, book.ClearChecks())
	}
	if p.cmd.Flags().Changed("resume") && len(p.attached.paths) > 0 {
		return errors.New("--resume takes no --attach: the gig has its files")
	}
	if p.cmd.Flags().Changed("check") {
		if err := p.check.inspect(ctx); err != nil {
			return err
		}
	}
	if err := p.attached.inspect(); err != nil {
		return err
	}
	return p.out.prepare()
}

func (p *awaiting) await(ctx context.Context, party *client.Party) error {
	id, worker, last := party.GigID(), newStepLog(p.cmd.ErrOrStderr()).speaker("worker"), ""
	var (
		next      []*pb.NextAction
		objection string
	)
	delivery, err := p.follow(ctx, party, client.HireOptions{
		Review: func(ctx context.Context, d *client.Delivery) (_ client.Verdict, err error) {
			if p.check != "" {
				objection, err = p.check.judge(ctx, d, p.say, p.cmd.ErrOrStderr())
			}
			if objection == "" {
				return client.Verdict{}, err
			}
			return client.Revise(objection), nil
		},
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
		p.over = ctx.Err() == nil && !localstate.IsUnanswered(err) && !errors.Is(err, errUnchecked)
		return p.withResumeHint(ctx, id, err)
	}
	if objection != "" && !isAccepted(delivery.State) {
		p.over = true
		return fmt.Errorf("the check failed and no revision is left, so the delivery is refused and the gig is %s; to read it, run: automata gigs result %s",
			describeState(delivery.State, delivery.Reward), id)
	}
	// The result comes before the acceptance, so nobody pays for one that couldn't be written.
	if err := p.out.save(ctx, party, delivery.Files); err != nil {
		return fmt.Errorf("%w; to try again, run: %s", err, p.resumeCommand(id))
	}
	if err := writeResult(p.cmd.OutOrStdout(), delivery.Result); err != nil {
		return fmt.Errorf("%w; to read the result again, run: automata gigs result %s", err, id)
	}
	p.over = true
	if objection != "" {
		return errors.New("the review time ran out, so silence accepted a result that has not passed the check")
	}
	return p.answer(ctx, party, next)
}

// answer accepts a result that has been written, or says how to.
func (p *awaiting) answer(ctx context.Context, party *client.Party, next []*pb.NextAction) error {
	allows := func(action string) bool {
		return slices.ContainsFunc(next, func(a *pb.NextAction) bool { return a.GetAction() == action })
	}
	switch id := party.GigID(); {
	case !allows("acceptance") && p.check != "":
		p.say("the result had been accepted already, so the check was not run")
	case !allows("acceptance"):
	case allows("ruling"):
		p.say("your dispute waits for a reviewer; to withdraw it and pay, run: automata gigs accept %s", id)
	case p.accept || p.check != "":
		if _, err := party.Accept(ctx); err != nil {
			return p.withResumeHint(ctx, id, err)
		}
		return tellOutcome(ctx, party, p.say)
	case allows("revision"):
		p.say("unless you answer within the review time, it is accepted: automata gigs accept|revise|dispute %s", id)
	case allows("dispute"):
		p.say("unless you dispute it within the review time, the reward is paid: automata gigs accept|dispute %s", id)
	default:
		p.say("to close the gig, run: automata gigs accept %s", id)
	}
	return nil
}

func (p *awaiting) follow(ctx context.Context, party *client.Party, options client.HireOptions) (*client.Delivery, error) {
	if p.purchase {
		return party.AwaitPurchase(ctx, client.BuyOptions{Review: options.Review, OnProgress: options.OnProgress, OnStatus: options.OnStatus})
	}
	return party.Await(ctx, options)
}

// withResumeHint adds to an error the command that picks the gig up again, unless the board has refused for good.
func (p *awaiting) withResumeHint(ctx context.Context, id string, err error) error {
	again := p.resumeCommand(id)
	if ctx.Err() != nil && p.purchase {
		p.say("until the seller has begun, you can call it off: automata gigs cancel %s", id)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted, and the gig goes on; to pick it up, run: %s", again)
	}
	if localstate.IsUnanswered(err) || errors.Is(err, client.ErrOutsideBudget) || errors.Is(err, errUnchecked) {
		return fmt.Errorf("%w; to pick the gig up, run: %s", err, again)
	}
	return err
}

func (p *awaiting) resumeCommand(id string) string {
	again := []string{"automata", p.cmd.Name(), "--resume", id}
	if p.accept {
		again = append(again, "--accept")
	}
	for _, name := range []string{"check", "out"} {
		if value := p.cmd.Flag(name).Value.String(); value != "" {
			again = append(again, "--"+name, "'"+strings.ReplaceAll(value, "'", `'\''`)+"'")
		}
	}
	return strings.Join(again, " ")
}

func isAccepted(state pb.LifecycleState) bool {
	return state == pb.LifecycleState_LIFECYCLE_STATE_COMPLETED || state == pb.LifecycleState_LIFECYCLE_STATE_CLOSED
}

// describeState describes a gig's state and its reward's.
func describeState(state pb.LifecycleState, reward pb.RewardStatus) string {
	return strings.TrimSuffix(wire.Name(state)+", reward "+wire.Name(reward), ", reward ")
}

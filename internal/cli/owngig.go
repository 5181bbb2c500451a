package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// ownGig keeps the book's entry for a gig of the user's in step with its grant.
type ownGig struct {
	book localstate.Book
	say  sim.Narrator

	mu    sync.Mutex
	entry localstate.Entry
}

// newEntry begins the entry of a gig that is to be posted, with what its buyer agrees to pay.
func newEntry(ctx context.Context, board string, task *pb.TaskDelegation) (localstate.Entry, error) {
	entry := localstate.Entry{Board: board, Title: task.GetTitle(), Reward: uint64(money.AmountOf(task.GetRewardAmount())), Attempts: task.GetMaxAttempts()}
	c, err := client.New(board, client.Config{RetryFor: briefRetry})
	if err == nil {
		entry.Escrow, err = c.EscrowTerms(ctx, task)
	}
	return entry, err
}

// post pays for the gig, or finds the one that an interrupted run has paid for.
func (g *ownGig) post(ctx context.Context, config client.Config, task *pb.TaskDelegation, attached *attachments) (*client.Party, error) {
	draft, err := g.book.Draft(localstate.Post{
		Board: g.entry.Board, Buyer: config.Wallet.Address(), Task: string(wire.Marshal(task)), Attached: attached.digest,
	})
	if err != nil {
		return nil, fmt.Errorf("the gig couldn't be remembered, so it was not posted: %w", err)
	}
	defer draft.Keep()
	c, err := g.connect(config)
	if err == nil {
		err = attached.uploadFor(ctx, c, draft)
	}
	if err != nil && !draft.Resumed {
		return nil, errors.Join(err, draft.Discard())
	} else if err != nil {
		return nil, err
	}
	party, err := g.send(ctx, c, draft, task)
	if err != nil && (ctx.Err() != nil || localstate.IsUnanswered(err)) {
		err = fmt.Errorf("%w; the gig may be on the board: run the same command again to go on, for no second fee, "+
			"or find it with automata gigs list and call it off with automata gigs cancel", err)
	}
	return party, err
}

// send posts a draft, and ends it once the gig's grant is saved or the board has refused the gig.
func (g *ownGig) send(ctx context.Context, c *client.Client, draft *localstate.Draft, task *pb.TaskDelegation) (*client.Party, error) {
	posting, err := draft.Send(ctx, c, task)
	if err != nil {
		return nil, err
	}
	g.entry.PostedAt = posting.Gig.GetCreatedAt().AsTime()
	if err := g.save(posting.GigID(), posting.Grant()); err != nil {
		return nil, fmt.Errorf("%w; run the same command again to go on, for no second fee", err)
	}
	g.say("posted gig %s", posting.GigID())
	return posting.Party, draft.Discard()
}

func (g *ownGig) resume(config client.Config) (*client.Party, error) {
	config.Sender = g.entry.Buyer
	c, err := g.connect(config)
	if err != nil {
		return nil, err
	}
	return g.entry.Buying(c), nil
}

func (g *ownGig) connect(config client.Config) (*client.Client, error) {
	config.OnGrant = func(gigID string, grant *pb.TunnelGrant) {
		if err := g.save(gigID, grant); err != nil {
			g.say("warning: %v", err)
		}
	}
	return client.New(g.entry.Board, config)
}

func (g *ownGig) save(gigID string, grant *pb.TunnelGrant) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := &g.entry
	e.GigID, e.Grant, e.Buyer, e.Expires = gigID, grant.GetToken(), grant.GetAgentIdentity(), grant.GetExpiresAt().AsTime()
	if err := g.book.Save(*e); err != nil {
		return fmt.Errorf("saving the gig's grant: %w", err)
	}
	return nil
}

// tellOutcome says where an action has left a gig. A reward that bounced is a failure.
func tellOutcome(ctx context.Context, party *client.Party, say sim.Narrator) error {
	s, err := party.Status(ctx)
	if err != nil {
		return err
	}
	say("the gig is %s", describeState(s.GetLifecycleState(), s.GetRewardStatus()))
	return bounced(s)
}

func bounced(s *pb.GetGigStatusResponse) error {
	switch {
	case s.GetRewardStatus() != pb.RewardStatus_REWARD_STATUS_BOUNCED:
		return nil
	case s.GetEscrowState() != pb.EscrowState_ESCROW_STATE_UNSPECIFIED:
		return errors.New("the escrow lapsed, so the worker was not paid; see automata escrow list")
	default:
		return errors.New("the cheque bounced, so the worker was not paid")
	}
}

func rewardKind(escrow bool) string {
	if escrow {
		return "escrow"
	}
	return "cheque"
}

// completeGigs offers the ids of the user's gigs to a shell.
func completeGigs(_ *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	book, err := localstate.Open()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	entries, _ := book.All() // a completion has nowhere to tell of a damaged entry
	for _, e := range entries {
		if strings.HasPrefix(e.GigID, typed) {
			ids = append(ids, cobra.CompletionWithDesc(e.GigID, terminal.Line(e.Title)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/transport/wire"
)

// findOrRecover gives the entry of one of the user's gigs. If the post was interrupted
// before the grant arrived, it sends that post again, which gets a new grant for no fee.
func findOrRecover(ctx context.Context, book localstate.Book, gigID string, p *payer, say sim.Narrator) (localstate.Entry, error) {
	entry, unknown := book.Find(gigID)
	if !errors.Is(unknown, localstate.ErrUnknown) {
		return entry, unknown
	}
	for draft := range book.Interrupted() {
		task := new(pb.TaskDelegation)
		if wire.Unmarshal([]byte(draft.Task), task) != nil {
			continue
		}
		if made, err := madeGig(ctx, draft.Post, task, gigID); err != nil {
			say("warning: can't check an interrupted post on %s: %v", draft.Board, err)
			continue
		} else if !made {
			continue
		}
		config, err := p.config(ctx)
		if err != nil {
			return entry, err
		}
		if config.Wallet.Address() != draft.Buyer {
			return entry, fmt.Errorf("gig %s was posted by the wallet %s: name it with --wallet", gigID, draft.Buyer)
		}
		say("the post of this gig was interrupted; signing again to prove the wallet, for no second fee")
		g := &ownGig{book: book, say: say}
		if g.entry, err = newEntry(ctx, draft.Board, task); err != nil {
			return entry, err
		}
		c, err := g.connect(config)
		if err == nil {
			_, err = g.send(ctx, c, draft, task)
		}
		if err != nil {
			return entry, err
		}
		// Equal posts that ran at once have a draft each, and this may have been another's.
		if entry, err := book.Find(gigID); err == nil {
			return entry, nil
		}
	}
	return entry, unknown
}

// madeGig reports whether the board shows a gig as this post would have made it. A post
// that never reached the board must not be sent again, as it would then be charged.
func madeGig(ctx context.Context, post localstate.Post, task *pb.TaskDelegation, gigID string) (bool, error) {
	c, err := client.New(post.Board, client.Config{RetryFor: briefRetry})
	if err != nil {
		return false, err
	}
	gig, err := c.Gig(ctx, strings.ToLower(strings.TrimSpace(gigID)))
	if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND {
		return false, nil
	}
	// Only its parties see a private gig's text.
	sameBrief := gig.GetPrivate() && task.GetPrivate() || gig.GetTitle() == task.GetTitle() && gig.GetPayloadJson() == task.GetTaskParams()
	return strings.EqualFold(gig.GetBuyerPubkey(), post.Buyer) && sameBrief &&
		gig.GetRewardAmount() == task.GetRewardAmount() &&
		gig.GetTaskType() == task.GetTaskType(), err
}

package billing

import (
	"cmp"
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
)

// sweeperPoll is how often a request looks at a payment that the sweeper is seeing through.
const sweeperPoll = 100 * time.Millisecond

// awaitFunding sends the funding of an escrow that has just been journalled, and gives its gig once
// the money is locked. It waits as long as any request does for a block that the facilitator has reported.
func (s *Service) awaitFunding(ctx context.Context, g *gig.Gig, t *attempt) (*gig.Gig, error) {
	patience := time.NewTimer(s.config.Timeout)
	defer patience.Stop()
	if (escrows{s}).settleDue(ctx, entryRef{t.entry.ID, g.ID}) != nil {
		return nil, held(t.entry) // the sweeper comes back to it
	}
	for {
		view := s.config.Store.View(ctx)
		e, err := view.Payment(t.entry.ID)
		if err != nil {
			return nil, held(t.entry)
		}
		if e.Escrow.State != reward.Funding {
			return funded(view, e, t)
		}
		// The sweeper may have taken the funding up before this request could.
		if !e.AwaitsConfirmation() && !e.BeingSent() {
			return nil, held(e)
		}
		select {
		case <-time.After(sweeperPoll):
		case <-patience.C:
			return nil, held(e)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// funded gives the gig of an escrow whose funding is over, unless that came to nothing.
func funded(v store.View, e *journal.Entry, t *attempt) (*gig.Gig, error) {
	g, err := v.AnyGig(e.Subject)
	if err != nil || g != nil && g.Public && g.Cheque.ID == e.ID {
		return g, err
	}
	refused := challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED, t.challenge, "escrow_not_funded",
		"the escrow wasn't funded in time; whatever was locked is returned")
	refused.Settlement = unsettled(e, "escrow_not_funded")
	return nil, refused
}

// fundingHeld answers a signed retry while a gig's escrow is being funded. That signature would fund a second one.
func fundingHeld(v store.View, g *gig.Gig) error {
	e, err := v.Payment(g.Cheque.ID)
	if err != nil {
		return err
	}
	return held(e)
}

// canEscrow reports whether new funding could be sent and seen. The settings may have changed since a gig was posted.
func (s *Service) canEscrow() bool {
	return len(s.config.Processor.EscrowOperators) > 0 && (s.Simulated() || s.config.Chain != nil)
}

func (s *Service) refuseEscrow(ctx context.Context, gigID string) error {
	_, err := s.config.Store.ChangeGig(ctx, gigID, func(tx *store.Tx, g *gig.Gig) error { return g.RefuseEscrow(tx.Now) })
	return cmp.Or(err, refusal.WrongState.Because("this board no longer has escrow, and nothing was charged; cancel the gig and post it without"))
}

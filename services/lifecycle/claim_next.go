package lifecycle

import (
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) ClaimNextGig(ctx context.Context, req *pb.ClaimNextGigRequest) (_ *pb.ClaimNextGigResponse, err error) {
	worker, token := newRequest(ctx, req.GetSender(), req.GetMessageId())
	worker.Queued, worker.Supports, worker.Offerings = true, gig.Features(req.GetSupports()), gig.SetOf(req.GetOfferingIds(), strings.ToLower).List()
	if worker.Proof, err = auth.WorkerProof(ctx, s.Store.View(ctx), worker.Sender, s.Billing.Ledger()); err != nil {
		return nil, err
	}
	filter := store.BoardFilter{Worker: new(worker.Claimant())}
	switch {
	case len(req.GetOfferingIds()) == 0:
		filter.TaskType, filter.MinReward = wire.Name(req.GetTaskType()), money.AmountOf(req.GetMinRewardAmount())
		filter.Tag, filter.Arbiter, filter.MinBuyerPaid = strings.ToLower(req.GetTag()), gig.Role(wire.Name(req.GetArbiter())), req.GetMinBuyerPaid()
		filter.Escrow = req.GetEscrow()
	case worker.Proof.Wallet == "":
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "offering_ids needs a gig:work token of the seller, whose wallet is the sender")
	case len(worker.Offerings) == 0:
		return nil, offering.ErrNotFound
	}

	g, err := s.awaitGig(ctx, worker, filter, time.Duration(req.GetWaitSeconds())*time.Second)
	switch {
	case err != nil || g == nil:
		return &pb.ClaimNextGigResponse{}, err
	case ctx.Err() != nil:
		return nil, s.giveBack(context.WithoutCancel(ctx), g.ID, worker)
	}
	shown, err := present.GigTo(s.Store.View(ctx), g, gig.Worker)
	return &pb.ClaimNextGigResponse{
		Message: "Gig claimed", GigId: g.ID, TunnelUrl: s.tunnelURL(g), TunnelGrant: present.Grant(g, gig.Worker, token),
		NextActions: present.NextActions(g, s.Store.Now()), Gig: shown,
	}, err
}

// awaitGig gives nil if no gig came in time.
func (s *service) awaitGig(ctx context.Context, worker gig.Request, filter store.BoardFilter, wait time.Duration) (g *gig.Gig, err error) {
	w := s.waiters.add(filter)
	defer func() { s.waiters.remove(w, g) }()
	patience := time.NewTimer(wait)
	defer patience.Stop()
	var stillWaiting <-chan time.Time
	for {
		if len(worker.Offerings) > 0 {
			if err := s.Store.SeeSeller(ctx, worker.Proof.Wallet, worker.Offerings...); err != nil {
				return nil, err
			}
			stillWaiting = time.After(offering.OnlineFor / 6)
		}
		if g, err = s.waiters.look(w, func() (*gig.Gig, error) { return s.claimOldest(ctx, worker, filter) }); g != nil || err != nil {
			return g, err
		}
		if len(worker.Offerings) > 0 {
			if err := s.Store.View(ctx).CheckServable(worker.Offerings); err != nil {
				return nil, err
			}
		}
		select {
		case <-w.wake:
		case <-stillWaiting:
		case <-patience.C:
			return nil, nil
		case <-s.Bus.Stopping():
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// claimOldest gives nil if no gig suits. It searches outside a transaction, so
// that a miss holds up nobody's change.
func (s *service) claimOldest(ctx context.Context, worker gig.Request, filter store.BoardFilter) (*gig.Gig, error) {
	for {
		view := s.Store.View(ctx)
		seq, err := view.NextOpen(filter)
		if err != nil {
			return nil, err
		}
		if seq == 0 {
			// This comes after the search, in case the first request has just taken the last gig.
			if earlier, err := view.QueuedClaim(worker); err != nil {
				return nil, err
			} else if earlier == nil {
				return nil, s.checkNewClaim(view, worker)
			}
		}
		if g, err := s.claimFrom(ctx, seq, worker, filter); g != nil || err != nil {
			return g, err
		}
	}
}

// claimFrom repeats the request's earlier claim, or claims the gig with the number
// or one soon after it. It gives nil if other workers were quicker.
func (s *service) claimFrom(ctx context.Context, seq int64, worker gig.Request, filter store.BoardFilter) (g *gig.Gig, err error) {
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		refused := s.checkNewClaim(tx.View, worker)
		if errors.Is(refused, store.ErrUnavailable) {
			return refused
		}
		if g, err = tx.QueuedClaim(worker); err != nil {
			return err
		}
		if g != nil {
			if retry, _ := g.Claim(worker, s.ClaimTimeout, tx.Now); !retry {
				return refusal.IdempotencyConflict.Because("this message_id has claimed a gig already; send a new one for the next gig")
			}
			return tx.SaveGig(g)
		}
		if refused != nil {
			return refused
		}
		if g, err = tx.OpenFrom(seq, filter); err != nil || g == nil {
			return err
		}
		return s.claimIfPayable(ctx, tx, g, worker)
	})
	if err != nil || g == nil || g.State == gig.Cancelled {
		return nil, err
	}
	return g, nil
}

// claimIfPayable cancels a purchase whose payment has gone bad since it was made, so that its seller doesn't work for nothing.
func (s *service) claimIfPayable(ctx context.Context, tx *store.Tx, g *gig.Gig, worker gig.Request) error {
	unpayable, err := s.Billing.Unpayable(ctx, tx.View, g)
	switch {
	case err != nil:
	case unpayable != "":
		g.Reason, err = unpayable, g.Fire(gig.Cancellation, tx.Now)
	default:
		_, err = g.Claim(worker, s.ClaimTimeout, tx.Now)
	}
	if err != nil {
		return err
	}
	return tx.SaveGig(g)
}

// giveBack undoes the claim of a waiter that hung up while it was being made.
// Its error is the call's, so it is never nil.
func (s *service) giveBack(ctx context.Context, id string, worker gig.Request) error {
	_, err := s.Store.ChangeGig(ctx, id, func(tx *store.Tx, g *gig.Gig) error {
		if !g.Worker.Grant.Is(worker.Grant) {
			return nil
		}
		return g.Fire(gig.ClaimTimeout, tx.Now)
	})
	if err != nil {
		return err
	}
	return context.Canceled
}

package billing

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/store"
)

// Recover holds the payments that a crash left in flight. It is for the start
// of the only server of a database, when no settlement can be under way. Among
// several nodes, Reconcile does the same once an entry's lease has run out.
func (s *Service) Recover(ctx context.Context) error {
	view := s.config.Store.View(ctx)
	open, err := view.DuePayments(view.Now.AddDate(1, 0, 0))
	for _, e := range open {
		if e.Escrowed() {
			err = errors.Join(err, s.makeDue(ctx, e.ID))
		}
		if e.Status != journal.Pending || e.Escrowed() {
			continue
		}
		_, failed := s.conclude(ctx, e.ID, unknown)
		if failed == nil && e.Simulated {
			failed = s.trace(ctx, e)
		}
		err = errors.Join(err, failed)
	}
	return err
}

// makeDue ends the lease on an escrow.
func (s *Service) makeDue(ctx context.Context, id string) error {
	return s.config.Store.Update(ctx, func(tx *store.Tx) error {
		e, err := tx.Payment(id)
		if err != nil {
			return err
		}
		e.DueAt = tx.Now
		return tx.SavePayment(e)
	})
}

// Reconcile cashes the cheques that are owed, moves escrows on, and looks into the
// open payments that are due.
func (s *Service) Reconcile(ctx context.Context) error {
	view := s.config.Store.View(ctx)
	due, err := view.DuePayments(view.Now)
	var work errgroup.Group
	work.SetLimit(8)
	for _, e := range due {
		work.Go(func() error {
			switch {
			case e.Status != journal.Authorized && !e.Escrowed():
				return s.reconcile(ctx, e.ID)
			case e.Reason == journal.ReasonUnverified:
				_, err := s.verifyCheque(ctx, e)
				return err
			}
			return s.settler(e.Escrowed()).settleDue(ctx, entryRef{e.ID, e.Subject})
		})
	}
	return errors.Join(err, work.Wait())
}

func (s *Service) reconcile(ctx context.Context, id string) error {
	var (
		e   *journal.Entry
		due bool
	)
	err := s.config.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if e, err = tx.Payment(id); err != nil {
			return err
		}
		// Another node may have taken it up since it was found due, and be settling it.
		if due = e.Status.Open() && !e.DueAt.After(tx.Now); !due {
			return nil
		}
		e.Postpone(tx.Now)
		if e.Status == journal.Pending {
			// Its lease has run out, so whoever was settling it is gone.
			_, err = s.record(tx, e, unknown)
			return err
		}
		return tx.SavePayment(e)
	})
	if err != nil || !due {
		return err
	}
	return s.trace(ctx, e)
}

// trace ends a hold that the ledger can end, and submits a cheque again that is known to be unused.
func (s *Service) trace(ctx context.Context, e *journal.Entry) (err error) {
	switch outcome := s.lookUp(ctx, e); {
	case !outcome.Status.Open():
		_, err = s.conclude(ctx, e.ID, outcome)
	case e.KnownUnused(outcome):
		err = s.cash(context.WithoutCancel(ctx), e.ID, (*journal.Entry).CashAgain)
	}
	return err
}

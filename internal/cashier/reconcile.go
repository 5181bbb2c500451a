package cashier

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/store"
)

// Recover holds the payments that a crash left in flight. It is for the start
// of the only server of a database, when no settlement can be under way. Among
// several nodes, Reconcile does the same once an entry's lease has run out.
func (c *Cashier) Recover(ctx context.Context) error {
	view := c.config.Store.View(ctx)
	open, err := view.DuePayments(view.Now.AddDate(1, 0, 0))
	for _, e := range open {
		if e.Status != journal.Pending {
			continue
		}
		_, failed := c.conclude(ctx, e.ID, unknown)
		if failed == nil && e.Simulated {
			failed = c.trace(ctx, e)
		}
		err = errors.Join(err, failed)
	}
	return err
}

// Reconcile cashes the cheques that are owed, and looks into the open payments
// that are due.
func (c *Cashier) Reconcile(ctx context.Context) error {
	view := c.config.Store.View(ctx)
	due, err := view.DuePayments(view.Now)
	var work errgroup.Group
	work.SetLimit(8)
	for _, e := range due {
		work.Go(func() error {
			switch {
			case e.Status != journal.Authorized:
				return c.reconcile(ctx, e.ID)
			case e.Reason == journal.ReasonUnverified:
				_, err := c.verifyCheque(ctx, e)
				return err
			}
			return c.rewards.pay(ctx, e.ID)
		})
	}
	return errors.Join(err, work.Wait())
}

func (c *Cashier) reconcile(ctx context.Context, id string) error {
	var (
		e   *journal.Entry
		due bool
	)
	err := c.config.Store.Update(ctx, func(tx *store.Tx) (err error) {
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
			_, err = c.record(tx, e, unknown)
			return err
		}
		return tx.SavePayment(e)
	})
	if err != nil || !due {
		return err
	}
	return c.trace(ctx, e)
}

// trace ends a hold that the ledger can end, and submits a cheque again that is known to be unused.
func (c *Cashier) trace(ctx context.Context, e *journal.Entry) (err error) {
	switch outcome := c.lookUp(ctx, e); {
	case !outcome.Status.Open():
		_, err = c.conclude(ctx, e.ID, outcome)
	case e.KnownUnused(outcome):
		err = c.cash(context.WithoutCancel(ctx), e.ID, (*journal.Entry).CashAgain)
	}
	return err
}

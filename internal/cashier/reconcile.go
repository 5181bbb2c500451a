package cashier

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/store"
)

// Tracer finds out from a ledger what became of an authorization. It never
// submits one. While the ledger can't tell, the outcome's status is Held.
type Tracer interface {
	Trace(context.Context, *journal.Entry) (journal.Outcome, error)
}

// traceLimit keeps one slow look from holding up the others.
const traceLimit = time.Minute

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
			if e.Status == journal.Authorized {
				return c.CashCheque(ctx, e.ID)
			}
			return c.reconcile(ctx, e.ID)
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

func (c *Cashier) trace(ctx context.Context, e *journal.Entry) error {
	tracer := c.config.Chains[e.Transfer.Network]
	if e.Simulated {
		tracer = c.config.Simulator
	}
	if tracer == nil {
		return nil
	}
	look, cancel := context.WithTimeout(ctx, traceLimit)
	defer cancel()
	outcome, err := tracer.Trace(look, e)
	if err != nil {
		c.config.Log.WarnContext(ctx, "a held payment could not be traced", "payment", e.ID, "error", err)
		return nil
	}
	if !outcome.Status.Open() {
		_, err = c.conclude(ctx, e.ID, outcome)
	} else if outcome.Reason == journal.ReasonUnused {
		err = c.cash(context.WithoutCancel(ctx), e.ID, (*journal.Entry).CashAgain)
	}
	return err
}

// Finding is an operator's word on a held payment.
type Finding struct {
	Operator string
	// With neither set, the authorization lapsed unused.
	Paid, Cancelled   bool
	Transaction, Note string
}

// Resolve ends a hold as an operator says, and audits that.
func (c *Cashier) Resolve(ctx context.Context, id string, f Finding) (e *journal.Entry, err error) {
	err = c.config.Store.Update(ctx, func(tx *store.Tx) error {
		if e, err = tx.Payment(id); err != nil {
			return err
		}
		if err := e.Resolve(f.Paid, f.Cancelled, tx.Now); err != nil {
			return err
		}
		outcome := journal.Outcome{Status: journal.Failed, Reason: journal.ReasonLapsed, By: f.Operator, Note: f.Note}
		switch {
		case f.Paid:
			outcome.Status, outcome.Reason = journal.Settled, ""
			if outcome.Transaction = cmp.Or(strings.ToLower(f.Transaction), e.Transaction); outcome.Transaction == "" {
				return fault.InvalidField("transaction", "is needed: the journal has no hash for this payment")
			}
		case f.Cancelled:
			outcome.Reason = journal.ReasonCancelled
		}
		if _, err := c.record(tx, e, outcome); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: f.Operator, Action: "resolve_payment", Subject: e.ID, Decision: string(e.Status), Note: f.Note})
	})
	return e, err
}

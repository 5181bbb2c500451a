package cashier

import (
	"cmp"
	"context"
	"strings"

	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/store"
)

// Finding is an operator's word on a held payment.
type Finding struct {
	Operator string
	// With neither set, the authorization lapsed unused.
	Paid, Cancelled   bool
	Transaction, Note string
	// Shared confirms that the transaction settled another payment too.
	Shared bool
}

// Resolve ends a hold as an operator says, and audits that.
func (c *Cashier) Resolve(ctx context.Context, id string, f Finding) (e *journal.Entry, err error) {
	err = c.config.Store.Update(ctx, func(tx *store.Tx) error {
		if e, err = tx.Payment(id); err != nil {
			return err
		}
		if err := checkImpartial(tx.View, e, f.Operator); err != nil {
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
			if !f.Shared {
				if err := checkUnshared(tx.View, outcome.Transaction); err != nil {
					return err
				}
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

// checkImpartial keeps an operator from deciding a payment that is its own. Fees
// are exempt from the check of the payee, as they all go to the operator.
func checkImpartial(v store.View, e *journal.Entry, operator string) error {
	own := e.Transfer.Payer == operator
	if !own && e.Purpose == journal.Reward {
		g, err := v.Gig(e.Subject)
		if err != nil {
			return err
		}
		own = g.Involves(operator)
	}
	if own {
		return refusal.NotPermitted.Because("a party to a payment can't resolve it; another operator must")
	}
	return nil
}

// checkUnshared keeps a hash that was pasted twice from crediting two payments.
func checkUnshared(v store.View, transaction string) error {
	other, err := v.SettledBy(transaction)
	if other != nil {
		return refusal.WrongState.Because(
			"this transaction has settled payment %s already; if it carried both transfers, resolve again with shared_transaction", other.ID)
	}
	return err
}

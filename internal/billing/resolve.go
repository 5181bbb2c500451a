package billing

import (
	"context"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
)

// Resolve ends a hold as an operator says, and audits that.
func (s *Service) Resolve(ctx context.Context, id string, f journal.Finding) (e *journal.Entry, err error) {
	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		if e, err = tx.Payment(id); err != nil {
			return err
		}
		if err := checkImpartial(tx.View, e, f.Operator); err != nil {
			return err
		}
		outcome, err := e.Resolve(f, tx.Now)
		if err == nil && f.Paid && !f.Shared {
			err = checkUnshared(tx.View, outcome.Transaction)
		}
		if err != nil {
			return err
		}
		if _, err := s.record(tx, e, outcome); err != nil {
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

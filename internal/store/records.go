package store

import (
	"slices"
	"strings"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/refusal"
)

type barredRow struct {
	Wallet string
	Ledger gig.Ledger
}

func (barredRow) TableName() string { return "barred_wallets" }

// Tally counts a wallet's marks of one kind in one role.
type Tally struct {
	Wallet                string
	Role                  gig.Role
	Kind                  gig.MarkKind
	Marks, Counterparties int32
}

// Record counts all that wallets, or offerings, have done with one kind of money,
// or with none. A trigger on marks keeps the counts.
func (v View) Record(ledger gig.Ledger, holders ...string) (tallies []Tally, err error) {
	err = v.db.Table("tallies").Where("wallet IN ? AND ledger = ?", holders, ledger).Scan(&tallies).Error
	return tallies, failed(err)
}

// Total is the money in the record of a wallet or an offering.
type Total struct {
	Holder        string
	Earned, Spent money.Amount
	Buyers        int32
}

// Totals gives those of wallets, or offerings, on one ledger.
func (v View) Totals(ledger gig.Ledger, holders ...string) (map[string]Total, error) {
	var rows []Total
	err := v.db.Table("totals").Where("holder IN ? AND ledger = ?", holders, ledger).Scan(&rows).Error
	totals := make(map[string]Total, len(rows))
	for _, t := range rows {
		totals[t.Holder] = t
	}
	return totals, failed(err)
}

// CountPayment adds a fee or a reward that has just been settled to the records. offeringID is set for a purchase.
func (tx *Tx) CountPayment(e *journal.Entry, ledger gig.Ledger, offeringID string) error {
	t, amount := e.Transfer, money.AmountOf(string(e.Transfer.Amount))
	changes := []Total{{Holder: t.Payer, Spent: amount}}
	for _, seller := range []string{t.PayTo, offeringID} {
		if e.Purpose != journal.Reward || seller == "" {
			continue
		}
		var traded money.Amount
		err := tx.db.Raw(`INSERT INTO trades VALUES (?, ?, ?, ?) ON CONFLICT (seller, ledger, payer)
			DO UPDATE SET amount = trades.amount + excluded.amount RETURNING amount`, seller, ledger, t.Payer, int64(amount)).Scan(&traded).Error
		change := Total{Holder: seller, Earned: amount}
		if seller != t.Payer && traded >= offering.BuyerThreshold && traded-amount < offering.BuyerThreshold {
			if change.Buyers = 1; seller == offeringID && err == nil {
				err = tx.db.Exec("UPDATE offerings SET buyers = buyers + 1 WHERE id = ?", seller).Error
			}
		}
		if changes = append(changes, change); err != nil {
			return failed(err)
		}
	}
	// A fixed order keeps two wallets that pay each other from deadlocking.
	slices.SortFunc(changes, func(a, b Total) int { return strings.Compare(a.Holder, b.Holder) })
	for _, c := range changes {
		err := tx.write(`INSERT INTO totals VALUES (?, ?, ?, ?, ?) ON CONFLICT (holder, ledger) DO UPDATE SET
			earned = totals.earned + excluded.earned, spent = totals.spent + excluded.spent, buyers = totals.buyers + excluded.buyers`,
			c.Holder, string(ledger), int64(c.Earned), int64(c.Spent), c.Buyers)
		if err != nil {
			return err
		}
	}
	return nil
}

// Barred reports whether a bounced cheque keeps a wallet from offering rewards.
func (v View) Barred(wallet string, ledger gig.Ledger) (bool, error) {
	row, err := first[barredRow](v.rows().Where("wallet = ? AND ledger = ?", wallet, ledger))
	return row != nil, err
}

// CheckUnbarred refuses a barred wallet.
func (v View) CheckUnbarred(wallet string, ledger gig.Ledger) error {
	barred, err := v.Barred(wallet, ledger)
	if barred {
		return gig.ErrBarred.Because("%s has a bounced cheque, and offers no rewards until an operator clears it", wallet)
	}
	return err
}

// Unbar lets a wallet offer rewards again.
func (tx *Tx) Unbar(wallet string) error {
	result := tx.db.Where("wallet = ?", wallet).Delete(&barredRow{})
	if result.Error == nil && result.RowsAffected == 0 {
		return refusal.WrongState.Because("%s isn't barred", wallet)
	}
	return failed(result.Error)
}

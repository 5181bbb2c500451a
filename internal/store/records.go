package store

import (
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
)

type markRow struct {
	Mark   gig.Mark `gorm:"embedded"`
	GigID  string
	Ledger gig.Ledger
}

func (markRow) TableName() string { return "marks" }

type barredRow struct {
	Wallet string
	Ledger gig.Ledger
}

func (barredRow) TableName() string { return "barred_wallets" }

// Tally counts a wallet's marks of one kind in one role.
type Tally struct {
	Role                  gig.Role
	Kind                  gig.MarkKind
	Marks, Counterparties int32
}

// Record counts all that a wallet has done with one kind of money, or with none.
// A trigger on marks keeps the counts.
func (v View) Record(wallet string, ledger gig.Ledger) (tallies []Tally, err error) {
	err = v.db.Table("tallies").Where("wallet = ? AND ledger = ?", wallet, ledger).Scan(&tallies).Error
	return tallies, failed(err)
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

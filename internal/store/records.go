package store

import (
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/refusal"
)

type markRow struct {
	Mark  gig.Mark `gorm:"embedded"`
	GigID string
}

func (markRow) TableName() string { return "marks" }

type barredRow struct {
	Wallet string `gorm:"primaryKey"`
}

func (barredRow) TableName() string { return "barred_wallets" }

// Tally counts a wallet's marks of one kind in one role.
type Tally struct {
	Role                  gig.Role
	Kind                  gig.MarkKind
	Marks, Counterparties int32
}

// Record counts all that a wallet has done.
func (v View) Record(wallet string) (tallies []Tally, err error) {
	err = v.db.Model(&markRow{}).Select("role, kind, count(*) AS marks, count(DISTINCT nullif(counterparty, '')) AS counterparties").
		Where("wallet = ?", wallet).Group("role, kind").Scan(&tallies).Error
	return tallies, failed(err)
}

// Barred reports whether a bounced cheque keeps a wallet from offering rewards.
func (v View) Barred(wallet string) (bool, error) {
	row, err := first[barredRow](v.rows().Where("wallet = ?", wallet))
	return row != nil, err
}

// CheckUnbarred refuses a barred wallet.
func (v View) CheckUnbarred(wallet string) error {
	barred, err := v.Barred(wallet)
	if barred {
		return gig.ErrBarred.Because("%s has a bounced cheque, and offers no rewards until an operator clears it", wallet)
	}
	return err
}

// Unbar lets a wallet offer rewards again.
func (tx *Tx) Unbar(wallet string) error {
	result := tx.db.Delete(&barredRow{wallet})
	if result.Error == nil && result.RowsAffected == 0 {
		return refusal.WrongState.Because("%s isn't barred", wallet)
	}
	return failed(result.Error)
}

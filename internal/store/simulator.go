package store

import (
	"gorm.io/gorm/clause"
)

// SimulatedBalance is a wallet's test money.
type SimulatedBalance struct {
	Wallet  string `gorm:"primaryKey"`
	Balance int64
}

// TableName tells gorm the table.
func (SimulatedBalance) TableName() string { return "simulator_balances" }

// SimulatedNonce is an authorization that the simulator won't take again.
type SimulatedNonce struct {
	Payer, Nonce string
	// Transaction is empty if the authorization was cancelled.
	Transaction string `gorm:"column:transaction_hash"`
}

// TableName tells gorm the table.
func (SimulatedNonce) TableName() string { return "simulator_nonces" }

// SimulatedBalance gives nil for a wallet that has made and had no transfer.
func (v View) SimulatedBalance(wallet string) (*SimulatedBalance, error) {
	return first[SimulatedBalance](v.lockKey("ledger", wallet).Where("wallet = ?", wallet))
}

// SimulatedNonce gives nil for an unused authorization.
func (v View) SimulatedNonce(payer, nonce string) (*SimulatedNonce, error) {
	return first[SimulatedNonce](v.lockKey("ledger", payer).Where("payer = ? AND nonce = ?", payer, nonce))
}

// SaveSimulatedBalance writes a balance.
func (tx *Tx) SaveSimulatedBalance(b SimulatedBalance) error {
	return failed(tx.db.Exec("INSERT INTO simulator_balances VALUES (?, ?) ON CONFLICT (wallet) DO UPDATE SET balance = excluded.balance", b.Wallet, b.Balance).Error)
}

// UseSimulatedNonce records an authorization as used.
func (tx *Tx) UseSimulatedNonce(n SimulatedNonce) error { return failed(tx.db.Create(&n).Error) }

// SimulatedEscrow is test money that has been locked.
type SimulatedEscrow struct {
	Hash string `gorm:"primaryKey"`
	// Capturable is still locked, and Refundable has been captured.
	Capturable, Refundable                 int64
	FundingTransaction, ClosingTransaction string
}

// TableName tells gorm the table.
func (SimulatedEscrow) TableName() string { return "simulator_escrows" }

// SimulatedEscrow gives nil for an escrow that was never funded.
func (v View) SimulatedEscrow(hash string) (*SimulatedEscrow, error) {
	return first[SimulatedEscrow](v.rows().Where("hash = ?", hash))
}

// SaveSimulatedEscrow writes an escrow.
func (tx *Tx) SaveSimulatedEscrow(e SimulatedEscrow) error {
	return failed(tx.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&e).Error)
}

package store

import (
	"database/sql"
	"maps"
	"slices"

	"gorm.io/gorm/clause"
)

// StartingBalance is the test money that every wallet has at first: 100 USDC.
const StartingBalance = 100_000_000

// SimulatedPayer is the simulator's ledger as it bears on one authorization.
type SimulatedPayer struct {
	Balance int64
	// Used is set if the authorization won't be taken again. It has no Transaction if it was cancelled.
	Used        bool
	Transaction string
}

// SimulatedPayer reads a wallet's balance together with the fate of one of its nonces.
// In a transaction, nobody else can spend from the wallet until its end.
func (v View) SimulatedPayer(wallet, nonce string) (SimulatedPayer, error) {
	if err := v.lockKey("ledger", wallet).Error; err != nil {
		return SimulatedPayer{}, failed(err)
	}
	var balance sql.Null[int64]
	var transaction sql.Null[string]
	err := v.read(where(`SELECT (SELECT balance FROM simulator_balances WHERE wallet = ?),
		(SELECT transaction_hash FROM simulator_nonces WHERE payer = ? AND nonce = ?)`, wallet, wallet, nonce), &balance, &transaction)
	if !balance.Valid {
		balance.V = StartingBalance
	}
	if v.tx != nil {
		balance.V += v.tx.simulated[wallet]
	}
	return SimulatedPayer{Balance: balance.V, Used: transaction.Valid, Transaction: transaction.V}, err
}

// AddSimulated changes a wallet's balance. Before taking from it, see with SimulatedPayer that it has enough.
func (tx *Tx) AddSimulated(wallet string, amount int64) {
	if tx.simulated == nil {
		tx.simulated = map[string]int64{}
	}
	tx.simulated[wallet] += amount
}

// writeSimulated runs late and in a fixed order, so that a wallet that many pay is locked briefly and without deadlock.
func (tx *Tx) writeSimulated() error {
	for _, wallet := range slices.Sorted(maps.Keys(tx.simulated)) {
		// The table checks the row to insert even if the wallet has one already, so that row's balance can't be negative.
		err := tx.write("INSERT INTO simulator_balances VALUES (?, ?) ON CONFLICT (wallet) DO UPDATE SET balance = simulator_balances.balance + ?",
			wallet, max(0, StartingBalance+tx.simulated[wallet]), tx.simulated[wallet])
		if err != nil {
			return err
		}
	}
	return nil
}

// UseSimulatedNonce records an authorization as used by a transaction, or with "" as cancelled.
func (tx *Tx) UseSimulatedNonce(payer, nonce, transaction string) error {
	return tx.write("INSERT INTO simulator_nonces (payer, nonce, transaction_hash) VALUES (?, ?, ?)", payer, nonce, transaction)
}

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

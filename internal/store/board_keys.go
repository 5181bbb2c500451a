package store

import (
	"context"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/automata-board/automata/internal/domain/boardkey"
)

// boardKeyRow is boardkey.Key with its mapping.
type boardKeyRow struct {
	ID            string
	ReceiptKey    []byte
	EscrowAddress string

	CurrentSince, ReplacedAt, RetiredAt time.Time `gorm:"serializer:millis"`
}

func (boardKeyRow) TableName() string { return "board_keys" }

// BoardKeys gives the keys that have been current, newest first, so the first is the current one.
// It locks nothing. There are none until a server has started.
func (v View) BoardKeys() ([]boardkey.Key, error) {
	var rows []*boardKeyRow
	err := v.db.Order("seq DESC").Find(&rows).Error
	return each(rows, func(row *boardKeyRow) boardkey.Key { return boardkey.Key(*row) }), failed(err)
}

// LockBoardKeys is BoardKeys for a transaction that may change them.
func (tx *Tx) LockBoardKeys() ([]boardkey.Key, error) {
	if err := tx.lockKey(keysLock, "").Error; err != nil {
		return nil, failed(err)
	}
	return tx.BoardKeys()
}

// SaveBoardKey records a key, or its new status.
func (tx *Tx) SaveBoardKey(k boardkey.Key) error {
	return failed(tx.db.Clauses(clause.OnConflict{
		Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"replaced_at", "retired_at"}),
	}).Create(new(boardKeyRow(k))).Error)
}

// keyed is a kind of row that needs a key. Its condition is that of its index.
type keyed struct{ table, condition string }

var (
	keyedCheques = keyed{"payments", "length(sealed) > 0 AND escrow_state = ''"}
	keyedEscrows = keyed{"payments", "escrow_state <> '' AND (escrow_state = 'FUNDED' OR due_at > 0)"}
	keyedOrders  = keyed{"orders", "TRUE"}
)

// under narrows a query to the rows that need a key. Those from before rows named their key need the first.
func (k keyed) under(query *gorm.DB, keyID string) *gorm.DB {
	const unnamed = "CASE WHEN ? = (SELECT id FROM board_keys ORDER BY seq LIMIT 1) THEN '' END"
	return query.Table(k.table).Where(k.condition+" AND key_id IN (?, "+unnamed+")", keyID, keyID)
}

// KeyNeeds counts what only a key can unseal or release.
func (v View) KeyNeeds(keyID string) (needs boardkey.Needs, err error) {
	for kind, count := range map[keyed]*int32{keyedCheques: &needs.Cheques, keyedEscrows: &needs.Escrows, keyedOrders: &needs.Orders} {
		if err := kind.under(v.db, keyID).Select("count(*)").Scan(count).Error; err != nil {
			return needs, failed(err)
		}
	}
	return needs, nil
}

// Sealed is a cheque or an order's id, encrypted under a key. ID is its row's, and its label.
type Sealed struct {
	ID, KeyID string
	Sealed    []byte
}

// Reseal has reseal change a batch of the cheques that are sealed under a key, and a batch of the orders.
func (s *Store) Reseal(ctx context.Context, keyID string, reseal func(Sealed) Sealed) error {
	for _, kind := range []keyed{keyedCheques, keyedOrders} {
		if row, err := first[Sealed](kind.under(s.View(ctx).db, keyID)); err != nil {
			return err
		} else if row == nil {
			continue
		}
		if err := s.Update(ctx, func(tx *Tx) error { return tx.reseal(kind, keyID, reseal) }); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) reseal(kind keyed, keyID string, reseal func(Sealed) Sealed) error {
	const batch = 128
	var rows []Sealed
	err := kind.under(tx.unlocked(), keyID).Select("id, key_id, sealed").Limit(batch).Find(&rows).Error
	for i := 0; err == nil && i < len(rows); i++ {
		row := reseal(rows[i])
		err = tx.db.Exec("UPDATE "+kind.table+" SET sealed = ?, key_id = ? WHERE id = ?", row.Sealed, row.KeyID, row.ID).Error
	}
	tx.erasesResult() // the log's copies still open under the old key
	return failed(err)
}

package store

import (
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// partyColumns hold an event's gig.Parties.
var partyColumns = []string{"buyer", "signer", "worker"}

// eventsOf selects a wallet's first events that meet a condition, from the index of each column.
// It joins nothing, since PostgreSQL may join by reading the whole table.
func eventsOf(db *gorm.DB, wallet string, c condition, limit int) *gorm.DB {
	var ranges []string
	var args []any
	for _, column := range partyColumns {
		// Given "=", PostgreSQL drops the column from the order, and may then read the whole board by seq.
		ranges = append(ranges, fmt.Sprintf("SELECT * FROM (SELECT * FROM events WHERE %[1]s <> '' AND %[1]s IN (?, ?) AND %[2]s ORDER BY %[1]s, seq LIMIT ?) AS part", column, c.sql))
		args = slices.Concat(args, []any{wallet, wallet}, c.args, []any{limit})
	}
	return db.Raw(strings.Join(ranges, " UNION ")+" ORDER BY seq LIMIT ?", append(args, limit)...)
}

// PrunedAfter reports whether an event after the cursor has been pruned: one of the wallet's, or with "" any.
func (v View) PrunedAfter(wallet string, cursor int64) (bool, error) {
	var n int64
	err := v.db.Table("pruned_events").Where("wallet = ? AND newest > ?", wallet, cursor).Count(&n).Error
	return n > 0, failed(err)
}

// pruneEvents gives the statements that delete the events which meet a condition, and note them for PrunedAfter.
func pruneEvents(which string) []string {
	wallets := []string{"SELECT '' AS wallet, seq FROM events WHERE " + which}
	for _, column := range partyColumns {
		wallets = append(wallets, "SELECT "+column+", seq FROM events WHERE "+which)
	}
	return []string{
		"INSERT INTO pruned_events SELECT wallet, max(seq) FROM (" + strings.Join(wallets, " UNION ALL ") + ") AS pruned GROUP BY wallet ORDER BY wallet" +
			" ON CONFLICT (wallet) DO UPDATE SET newest = excluded.newest WHERE excluded.newest > pruned_events.newest",
		"DELETE FROM events WHERE " + which,
	}
}

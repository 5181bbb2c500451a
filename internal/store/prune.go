package store

import (
	"context"
	"database/sql"
	"time"

	"gorm.io/gorm"
)

// pruneBatch bounds how long other changes wait for one transaction of pruning.
const pruneBatch = 256

// Retention says how long things are kept. Zero is for ever. The journal, the
// audit trail and wallets' records are never pruned.
type Retention struct {
	// Results and Gigs count from the end of the gig.
	Results, Gigs time.Duration
	Events        time.Duration
}

// Prune deletes what has been kept long enough.
func (s *Store) Prune(ctx context.Context, kept Retention) error {
	for _, kind := range []struct {
		kept time.Duration
		// lapsed selects the keys of up to @batch things that are older than @before.
		lapsed  string
		deletes []string
	}{
		{
			kept.Results,
			"SELECT gig_id FROM results WHERE ended_at > 0 AND ended_at <= @before LIMIT @batch",
			[]string{"DELETE FROM results WHERE gig_id IN ?"},
		},
		{
			// The outcome of an open payment still has its gig to change.
			kept.Gigs,
			`SELECT id FROM gigs WHERE state IN ('CLOSED', 'CANCELLED', 'EXPIRED', 'FAILED') AND updated_at <= @before
			 AND id NOT IN (SELECT subject FROM payments WHERE due_at > 0) LIMIT @batch`,
			[]string{
				"DELETE FROM results WHERE gig_id IN ?", "DELETE FROM orders WHERE gig_id IN ?", "DELETE FROM gigs WHERE id IN ?",
				"DELETE FROM events WHERE gig_id IN ? AND " + notNewest,
			},
		},
		{
			// The oldest come first, so there is no need to look past them.
			kept.Events,
			"SELECT seq FROM (SELECT seq, at FROM events ORDER BY seq LIMIT @batch) AS oldest WHERE at <= @before AND " + notNewest,
			[]string{"DELETE FROM events WHERE seq IN ?"},
		},
	} {
		for kind.kept > 0 {
			view := s.View(ctx)
			var keys []string
			err := view.db.Raw(kind.lapsed, sql.Named("before", view.Now.Add(-kind.kept).UnixMilli()), sql.Named("batch", pruneBatch)).Scan(&keys).Error
			if err != nil {
				return failed(err)
			} else if len(keys) == 0 {
				break
			}
			if err := s.Update(ctx, func(tx *Tx) error { return deleteAll(tx.db, kind.deletes, keys) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// notNewest keeps the one event without which LastEvent would go back.
const notNewest = "seq < (SELECT max(seq) FROM events)"

func deleteAll(db *gorm.DB, statements, keys []string) error {
	for _, statement := range statements {
		if err := db.Exec(statement, keys).Error; err != nil {
			return failed(err)
		}
	}
	return nil
}

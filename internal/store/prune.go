package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/offering"
)

const (
	// unpaidOrderLife is how long an order that nobody pays for is kept.
	unpaidOrderLife = time.Hour
	// expiredLife is how long a token or an unpaid quote is still known as expired.
	expiredLife = day
	// logInterval is the least time between two emptyings of SQLite's log, for which writes wait.
	logInterval = 10 * time.Second
)

// Retention says how long things are kept. Zero is for ever. The journal, the
// audit trail and wallets' records are never pruned.
type Retention struct {
	// Results and Gigs count from the end of the gig.
	Results, Gigs time.Duration
	Events        time.Duration
}

// prunable is a kind of thing that is deleted once it is old enough.
type prunable struct {
	// kept is 0 for ever.
	kept time.Duration
	// batch bounds how long other changes wait for one transaction, and the disk that it needs.
	batch int
	// lapsed selects the keys of up to @batch things that are older than @before.
	lapsed string
	// deletes take those as @keys. Where a thing may have changed since, they check it again.
	deletes []string
	// then, where set, does what a statement can't.
	then func(tx *Tx, keys []string) error
	// private is set if no copy may stay in the database's log.
	private bool
}

// notNewest keeps the one event without which LastEvent would go back.
const notNewest = "seq < (SELECT max(seq) FROM events)"

func (kept Retention) prunables() []prunable {
	const atOnce = time.Millisecond
	return []prunable{
		{
			kept: kept.Results, batch: 4, private: true,
			lapsed:  "SELECT gig_id FROM results WHERE ended_at > 0 AND ended_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM results WHERE gig_id IN @keys"},
		},
		{
			kept: kept.Results, batch: 4, private: true,
			lapsed: "SELECT gig_id FROM contents WHERE ended_at > 0 AND ended_at <= @before LIMIT @batch",
			deletes: []string{
				"DELETE FROM contents WHERE gig_id IN @keys",
				// The same content would buy anew from now on, since its result is gone.
				"UPDATE gigs SET reason = '', ruling_note = '', purchase_sent = TRUE WHERE id IN @keys",
				"DELETE FROM orders WHERE gig_id IN (SELECT id FROM gigs WHERE id IN @keys AND NOT public)",
				"UPDATE orders SET task = '' WHERE gig_id IN @keys",
			},
		},
		endedAttachments(kept.Results),
		{
			kept: unpaidOrderLife, batch: 32, private: true,
			lapsed:  "SELECT id FROM orders WHERE gig_id = '' AND created_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM orders WHERE id IN @keys AND length(gig_id) = 0"},
		},
		{
			// The outcome of an open payment still has its gig to change.
			kept: kept.Gigs, batch: 32,
			lapsed: `SELECT id FROM gigs WHERE ` + hasEnded + ` AND updated_at <= @before
			 AND id NOT IN (SELECT subject FROM payments WHERE due_at > 0) LIMIT @batch`,
			deletes: append([]string{
				"DELETE FROM results WHERE gig_id IN @keys", "DELETE FROM orders WHERE gig_id IN @keys", "DELETE FROM gigs WHERE id IN @keys",
			}, pruneEvents("gig_id IN @keys AND "+notNewest)...),
		},
		{
			// The oldest come first, so there is no need to look past them.
			kept: kept.Events, batch: 256,
			lapsed:  "SELECT seq FROM (SELECT seq, at FROM events ORDER BY seq LIMIT @batch) AS oldest WHERE at <= @before AND " + notNewest,
			deletes: pruneEvents("seq IN @keys"),
		},
		{
			kept: atOnce, batch: 128,
			lapsed:  "SELECT id FROM challenges WHERE expires_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM challenges WHERE id IN @keys"},
		},
		{
			kept: expiredLife, batch: 128,
			lapsed:  "SELECT id FROM tokens WHERE expires_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM tokens WHERE id IN @keys"},
		},
		{
			kept: expiredLife, batch: 32,
			lapsed: "SELECT id FROM quotes WHERE NOT kept AND expires_at <= @before LIMIT @batch",
			deletes: []string{
				"DELETE FROM quotes WHERE id IN @keys AND NOT EXISTS (SELECT 1 FROM payments WHERE subject = quotes.id AND status NOT IN ('FAILED', 'PROOF'))",
				"UPDATE quotes SET kept = TRUE WHERE id IN @keys",
			},
		},
		{
			kept: atOnce, batch: 256,
			lapsed:  "SELECT id FROM quotas WHERE resets_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM quotas WHERE id IN @keys AND resets_at <= @before"},
		},
		{
			kept: resolvedReportLife, batch: 128,
			lapsed:  "SELECT id FROM reports WHERE resolved_at > 0 AND resolved_at <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM reports WHERE id IN @keys"},
		},
		// These two delete nothing. They move an offering down the listing, and then off it.
		presenceLapse(online, atOnce),
		presenceLapse(offline, offering.ListedFor),
		{
			kept: activityKept, batch: 16,
			lapsed:  "SELECT slice FROM counts WHERE name IN ('posted', 'completed') AND slice * 300000 <= @before LIMIT @batch",
			deletes: []string{"DELETE FROM counts WHERE name IN ('posted', 'completed') AND slice IN @keys"},
		},
	}
}

// Prune deletes what has been kept long enough.
func (s *Store) Prune(ctx context.Context, kept Retention) (err error) {
	for _, kind := range slices.Concat(kept.prunables(), s.prunableWebhooks()) {
		// One kind's failure, as on a full disk, mustn't keep the others from making room.
		err = errors.Join(err, s.prune(ctx, kind))
	}
	err = errors.Join(err, s.purgeIndexes(ctx))
	// On a full disk, an empty log also gives the next batch its room.
	if (s.erased.Load() || err != nil) && s.Now().UnixMilli()-s.logEmptied.Load() >= logInterval.Milliseconds() {
		err = errors.Join(err, s.emptyLog(ctx))
	}
	return err
}

func (s *Store) prune(ctx context.Context, kind prunable) error {
	for kind.kept > 0 {
		view := s.View(ctx)
		before := sql.Named("before", view.Now.Add(-kind.kept).UnixMilli())
		var keys []string
		if err := view.db.Raw(kind.lapsed, before, sql.Named("batch", kind.batch)).Scan(&keys).Error; err != nil || len(keys) == 0 {
			return failed(err)
		}
		err := s.Update(ctx, func(tx *Tx) error {
			if kind.private {
				tx.erasesResult()
			}
			for _, statement := range kind.deletes {
				if err := tx.db.Exec(statement, before, sql.Named("keys", keys)).Error; err != nil {
					return failed(err)
				}
			}
			if kind.then != nil {
				return kind.then(tx, keys)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// erasesResult has Prune empty the database's log, which still holds the result.
func (tx *Tx) erasesResult() { tx.After(func(context.Context) { tx.store.erased.Store(true) }) }

package store

import (
	"context"
	"errors"

	"gorm.io/gorm"
)

// A deletion from one of SQLite's full-text indexes only adds a marker, which spells the
// deleted words once more. Both go when the whole index is rewritten. Its option
// secure-delete would spare that, and slow every claim.

// textIndex is a full-text index, with the query of all that it should hold.
type textIndex struct{ name, entries string }

var (
	gigIndex     = textIndex{"gig_search", "SELECT position, terms FROM gigs INDEXED BY gigs_board WHERE state = 'DISCOVERABLE' AND terms <> '' AND position NOT IN gigs_to_index"}
	listingIndex = textIndex{"listing_search", "SELECT position, terms FROM listings WHERE presence < 2 AND terms <> ''"}
	agentIndex   = textIndex{"agent_search", "SELECT seq, terms FROM agents WHERE status = 'ACTIVE' AND terms <> ''"}
	textIndexes  = map[string]textIndex{gigIndex.name: gigIndex, listingIndex.name: listingIndex, agentIndex.name: agentIndex}
)

const (
	// smallIndex is the most rows of an index that is built anew at once. A merge keeps the
	// markers if all segments are on one level, as those of a small index are.
	smallIndex = 256
	// mergePages bounds what one transaction writes of a larger index, and purgeSteps those of one sweep.
	mergePages, purgeSteps = 256, 16
)

// purgeIndex has the sweeper rewrite an index. PostgreSQL's own vacuum sees to its indexes.
func (tx *Tx) purgeIndex(index textIndex) error {
	if tx.store.options.URL != "" {
		return nil
	}
	return tx.run(where("INSERT INTO index_purges VALUES (?, FALSE) ON CONFLICT DO NOTHING", index.name))
}

// Scrub clears removed text out of SQLite's indexes and log now, as Prune would soon.
// Prune finishes what a large index or a busy reader leaves.
func (s *Store) Scrub(ctx context.Context) error {
	return errors.Join(s.purgeIndexes(ctx), s.emptyLog(ctx))
}

type indexPurge struct {
	Name    string
	Merging bool
}

// nextPurge finishes a merge before it begins another.
func nextPurge(db *gorm.DB) (*indexPurge, error) { return first[indexPurge](db.Order("merging DESC")) }

func (s *Store) purgeIndexes(ctx context.Context) error {
	for step := 0; s.options.URL == "" && step < purgeSteps; step++ {
		if due, err := nextPurge(s.View(ctx).db); due == nil {
			return err
		}
		if err := s.Update(ctx, (*Tx).advancePurge); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) advancePurge() error {
	due, err := nextPurge(tx.db)
	if due == nil {
		return err
	}
	tx.erasesResult()
	name, done := textIndexes[due.Name].name, where("DELETE FROM index_purges WHERE name = ? AND merging = ?", due.Name, due.Merging)
	merge := "INSERT INTO " + name + " (" + name + ", rank) VALUES ('merge', ?)"
	if due.Merging {
		// A merge that had nothing to do counts as less than two changes.
		var before, after int64
		err := errors.Join(tx.db.Raw("SELECT total_changes()").Scan(&before).Error,
			tx.db.Exec(merge, mergePages).Error, tx.db.Raw("SELECT total_changes()").Scan(&after).Error)
		if err != nil || after-before >= 2 {
			return failed(err)
		}
		return tx.run(done)
	}
	var rows int
	if err := tx.db.Raw("SELECT count(*) FROM " + name + "_docsize").Scan(&rows).Error; err != nil {
		return failed(err)
	}
	if rows > smallIndex {
		// A negative number begins a merge of all segments.
		return tx.run(where(merge, -mergePages), done, where("INSERT INTO index_purges VALUES (?, TRUE)", name))
	}
	return tx.run(done, where("INSERT INTO "+name+" ("+name+") VALUES ('delete-all')"),
		where("INSERT INTO "+name+" (rowid, terms_of_row) "+textIndexes[name].entries))
}

// emptyLog tries again at a later sweep if a reader is in the way.
func (s *Store) emptyLog(ctx context.Context) error {
	s.logEmptied.Store(s.Now().UnixMilli())
	s.erased.Store(false)
	emptied, err := s.engine.emptyLog(ctx)
	if !emptied {
		s.erased.Store(true)
	}
	return failed(err)
}

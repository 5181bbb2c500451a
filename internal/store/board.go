package store

import (
	"slices"

	"github.com/automata-board/automata/internal/domain/gig"
)

// NextOpen gives the number of the gig that has waited longest for a worker, or 0.
func (v View) NextOpen(filter BoardFilter) (seq int64, err error) {
	if filter.sellerOnly() {
		c := v.claimable(filter).and(unclaimed)
		// A purchase that is missed but not yet saved so must not be found, or its seller would look again at once.
		err = v.db.Raw("SELECT coalesce(min(seq + 0), 0) FROM gigs WHERE due_at + 0 > ? AND "+c.sql, append([]any{v.Now.UnixMilli()}, c.args...)...).Scan(&seq).Error
		return seq, failed(err)
	}
	found, err := v.findOpen(openQuery{
		matches: v.claimable(filter), place: "seq", revision: "0", limit: 1,
		scans: slices.Concat([]scan{byType(filter.TaskType, "gigs_queue", "seq", "", where("seq > 0"))}, filter.tagged("tagged_seq", condition{}), filter.scans()),
	})
	if len(found) == 0 {
		return 0, err
	}
	return found[0].Seq, nil
}

func (v View) claimable(filter BoardFilter) condition {
	return filter.conditions().and("expires_at > ?", v.Now.UnixMilli())
}

// OpenFrom gives the gig that NextOpen found or, if another worker was quicker, one
// soon after it, or nil. It looks no further, since other changes wait for it.
func (tx *Tx) OpenFrom(seq int64, filter BoardFilter) (*gig.Gig, error) {
	const reach = 256
	c := tx.claimable(filter).and("state = 'DISCOVERABLE' AND seq >= ? AND seq < ? AND due_at + 0 > ?", seq, seq+reach, tx.Now.UnixMilli())
	if g, err := tx.firstGig(tx.unlocked().Where(c.sql, c.args...).Order("seq")); g != nil || err != nil {
		return g, err
	}
	// Whoever is working on a gig may leave it open, and nobody would hear of that.
	return tx.firstGig(tx.rows().Where(c.sql, c.args...).Order("seq"))
}

// firstPosition is the lowest position of a gig that hasn't expired.
func (v View) firstPosition() int64 { return (v.Now.UnixMilli() + 1) << 20 }

// Listed is a gig as one listing found it.
type Listed struct{ Seq, Revision int64 }

// Board lists the gigs that can be claimed. It reads indexes, and leaves the rows to OpenGigs.
func (v View) Board(filter BoardFilter, order Order, page Page) (listed []Listed, next string, err error) {
	q, err := v.boardQuery(filter, order, page)
	if err != nil {
		return nil, "", err
	}
	if q.words.sql != "" {
		q.unindexed = v.engine.unindexed()
	}
	found, err := v.findOpen(q)
	// One gig more shows whether another page follows.
	if limit := q.limit - 1; len(found) > limit {
		found, next = found[:limit], order.token(found[limit-1])
	}
	listed = make([]Listed, len(found))
	for i, m := range found {
		listed[i] = m.Listed
	}
	return listed, next, err
}

// OpenGigs gives those of the listed gigs that can still be claimed, by their Seq.
func (v View) OpenGigs(seqs []int64) (map[int64]*gig.Gig, error) {
	rows, err := gigColumns().numbered(v.db.Where("seq IN ?", seqs))
	open := make(map[int64]*gig.Gig, len(rows))
	for _, row := range rows {
		if g := v.current(&row.Row); g.State == gig.Discoverable {
			open[row.Place] = g
		}
	}
	return open, err
}

// Stamp names one state of the board. A later state has a higher one, and 0 names none.
type Stamp int64

// BoardStamp stays the same for as long as no gig comes on the board, changes
// there or leaves it other than by expiry. It is 0 during such a change, and
// where other servers could make one.
func (s *Store) BoardStamp() Stamp {
	if s.options.URL != "" || s.boardChanging.Load() > 0 {
		return 0
	}
	return Stamp(s.boardChanges.Load() + 1)
}

func (tx *Tx) changesBoard(g *gig.Gig) {
	left := slices.ContainsFunc(g.Changes, func(c gig.Change) bool { return c.From == gig.Discoverable })
	if !tx.onBoard && !g.Bought() && (left || g.State == gig.Discoverable) {
		tx.onBoard = true
		tx.store.boardChanging.Add(1)
	}
}

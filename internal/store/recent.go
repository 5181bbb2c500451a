package store

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/automata-board/automata/internal/domain/gig"
)

// maxRecent is enough for the gigs that are being worked on at one time.
const maxRecent = 1024

// recentGigs spares a transaction reading back the hundred columns of a gig that
// this server has written. It holds only what has been committed.
type recentGigs = *lru.Cache[string, *gigRow]

func newRecentGigs() recentGigs {
	recent, _ := lru.New[string, *gigRow](maxRecent) // fails only for a size below 1
	return recent
}

// keepRecent notes a gig as it has just been saved.
func (tx *Tx) keepRecent(g *gig.Gig) {
	row, recent := gigRow(*g), tx.store.recent
	row.Changes, row.Effects = nil, gig.Effects{}
	if recent.Remove(g.ID); !g.State.Final() {
		tx.After(func(context.Context) { recent.Add(row.ID, &row) })
	}
}

// recentGig locks a gig and gives it, if nobody has changed it since this server did. Otherwise it gives nil.
func (tx *Tx) recentGig(id string) (*gigRow, error) {
	row, known := tx.store.recent.Peek(id)
	if !known {
		return nil, nil
	}
	var revision int64
	if err := tx.read(where("SELECT revision FROM gigs WHERE id = ?"+tx.engine.forUpdate(), id), &revision); err != nil || revision != row.Revision {
		return nil, err
	}
	return new(*row), nil
}

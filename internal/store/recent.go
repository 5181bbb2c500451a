package store

import (
	"github.com/automata-board/automata/internal/domain/gig"
)

// maxRecent is enough for the gigs that are being worked on at one time.
const maxRecent = 1024

// recentGigs spares SQLite's writer reading back the gigs that it has just
// written. Only it uses them, and it forgets them whenever it rolls back. The
// nil map keeps nothing.
type recentGigs map[string]gigRow

func (r recentGigs) keep(g *gig.Gig) {
	if delete(r, g.ID); r == nil || g.State.Final() {
		return
	}
	if len(r) >= maxRecent {
		clear(r)
	}
	row := gigRow(*g)
	row.Changes, row.Effects = nil, gig.Effects{}
	r[g.ID] = row
}

func (r recentGigs) find(id string) *gigRow {
	if row, ok := r[id]; ok {
		return &row
	}
	return nil
}

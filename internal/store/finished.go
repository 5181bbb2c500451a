package store

import (
	"cmp"
	"slices"

	"github.com/automata-board/automata/internal/domain/gig"
)

const (
	// shownToAll is the condition for a gig that is neither hidden nor a purchase.
	shownToAll = "public AND open_to IN ('all', 'some')"
	// hasEnded is spelt as the index gigs_ended is, and finished as gigs_finished is.
	hasEnded = "(state = 'CLOSED' OR state = 'CANCELLED' OR state = 'EXPIRED' OR state = 'FAILED')"
	finished = hasEnded + " AND " + shownToAll
	// finishedWindow is how many gigs one filtered call looks through. An index of
	// their words would spare that, and slow every gig's last write.
	finishedWindow = 2000
)

// FinishedFilter narrows the gigs that have ended. Either part may be empty.
type FinishedFilter struct {
	State gig.State
	Words string
}

func (f FinishedFilter) conditions() (condition, error) {
	wanted, err := words(f.Words)
	c := textQuery{words: wanted}.ofRow()
	if f.State != "" {
		c = c.and("state = ?", f.State)
	}
	return c, err
}

// Finished lists the gigs that anyone may see and that have ended, last ended
// first. With a filter, a short page may have another after it.
func (v View) Finished(filter FinishedFilter, page Page) (gigs []*gig.Gig, next string, err error) {
	at, seq, tokenErr := page.pair()
	matches, err := filter.conditions()
	if err := cmp.Or(tokenErr, err); err != nil {
		return nil, "", err
	}
	window := finishedWindow
	if matches.sql == "" {
		matches, window = where("TRUE"), page.size()
	}
	var entries []struct{ Seq, Ended, Met int64 }
	err = v.search(func(v View) error {
		return failed(v.db.Raw("SELECT seq, updated_at AS ended, CASE WHEN "+matches.sql+" THEN 1 ELSE 0 END AS met FROM "+v.engine.gigsBy("gigs_finished")+
			" WHERE "+finished+" AND (updated_at, seq) < (?, ?) ORDER BY updated_at DESC, seq DESC LIMIT ?",
			slices.Concat(matches.args, []any{at, seq, window + 1})...).Scan(&entries).Error)
	})
	var seqs []int64
	for i, e := range entries {
		if i == window || e.Met == 1 && len(seqs) == page.size() {
			next = pairToken(entries[i-1].Ended, entries[i-1].Seq)
			break
		}
		if e.Met == 1 {
			seqs = append(seqs, e.Seq)
		}
	}
	if len(seqs) > 0 {
		gigs, err = v.allGigs(v.db.Where("seq IN ?", seqs).Order("updated_at DESC, seq DESC"))
	}
	return gigs, next, err
}

package store

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/gig"
)

// BoardFilter narrows a listing. Its zero value lets every open gig through.
type BoardFilter struct {
	TaskType      string
	MinBountySats int32
	// Words must all be in the title or description.
	Words     string
	MinReward int64
	// Policies, where set, are those that the worker meets.
	Policies []gig.Policy
	// Claimant, where set, is a sender that must be able to claim the gig.
	Claimant string
}

// Admits is narrow for one gig in memory. It doesn't look at bounty or words.
func (f BoardFilter) Admits(l gig.Listing) bool {
	return (f.TaskType == "" || f.TaskType == l.TaskType) && l.Terms.RewardAmount >= f.MinReward &&
		slices.Contains(f.Policies, l.Terms.WorkerPolicy) && gig.Canonical(l.Buyer) != gig.Canonical(f.Claimant) &&
		(l.Terms.RewardAmount == 0 || gig.IsAddress(f.Claimant))
}

func (f BoardFilter) narrow(query *gorm.DB) *gorm.DB {
	if f.TaskType != "" {
		query = query.Where("task_type = ?", f.TaskType)
	}
	if f.MinBountySats > 0 {
		query = query.Where("bounty_sats >= ?", f.MinBountySats)
	}
	if f.MinReward > 0 {
		query = query.Where("reward_amount >= ?", f.MinReward)
	}
	if f.Policies != nil {
		query = query.Where("worker_policy IN ?", f.Policies)
	}
	if gig.IsAddress(f.Claimant) {
		query = query.Where("lower(buyer_identity) <> ?", gig.Canonical(f.Claimant))
	} else if f.Claimant != "" {
		query = query.Where("buyer_identity <> ? AND reward_amount = 0", f.Claimant)
	}
	return query
}

// OldestOpen gives the gig that has waited longest for a worker, or nil.
func (v View) OldestOpen(filter BoardFilter) (*gig.Gig, error) {
	oldest := func(query *gorm.DB) (*gig.Gig, error) {
		return v.firstGig(filter.narrow(query.Where("state = 'DISCOVERABLE' AND expires_at > ?", v.Now.UnixMilli())).Order("seq"))
	}
	if g, err := oldest(v.unlocked()); g != nil || err != nil {
		return g, err
	}
	// Whoever is working on a gig may leave it open, and nobody would hear of that.
	return oldest(v.rows())
}

// open selects the gigs that can be claimed. The state is a literal so that
// the partial index applies.
func (v View) open(query *gorm.DB, position string) *gorm.DB {
	return query.Where("state = 'DISCOVERABLE' AND "+position+" >= ?", (v.Now.UnixMilli()+1)<<20)
}

// Listed is a gig as one listing found it.
type Listed struct{ Seq, Revision int64 }

// Board lists the gigs that can be claimed, latest expiry first. It reads an
// index, and leaves the rows to OpenGigs.
func (v View) Board(filter BoardFilter, page Page) (listed []Listed, next string, err error) {
	query, position := v.db, "position"
	if strings.TrimSpace(filter.Words) != "" {
		query, position = v.engine.matchGigs(query, words(filter.Words))
	}
	query, limit, err := page.of(filter.narrow(v.open(query, position)), position)
	if err != nil {
		return nil, "", err
	}
	rows, err := query.Table("gigs").Select("seq, revision, " + position).Rows()
	if err != nil {
		return nil, "", failed(err)
	}
	defer rows.Close()
	listed = make([]Listed, 0, limit)
	var g Listed
	var place int64
	for err == nil && rows.Next() {
		if len(listed) == limit {
			return listed, pageToken(place), nil
		}
		err = rows.Scan(&g.Seq, &g.Revision, &place)
		listed = append(listed, g)
	}
	return listed, "", failed(cmp.Or(err, rows.Err()))
}

// OpenGigs gives those of the listed gigs that can still be claimed, by their Seq.
func (v View) OpenGigs(seqs []int64) (map[int64]*gig.Gig, error) {
	var rows []numbered[gigRow]
	err := v.db.Table("gigs").Select("*, seq AS place").Where("seq IN ?", seqs).Find(&rows).Error
	open := make(map[int64]*gig.Gig, len(rows))
	for i := range rows {
		if g := v.current(&rows[i].Row); g.State == gig.Discoverable {
			open[rows[i].Place] = g
		}
	}
	return open, failed(err)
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
	if !tx.onBoard && (left || g.State == gig.Discoverable) {
		tx.onBoard = true
		tx.store.boardChanging.Add(1)
	}
}

// BoardSize counts the gigs that can be claimed.
func (v View) BoardSize() (n int64, err error) {
	err = v.open(v.db, "position").Model(&gigRow{}).Count(&n).Error
	return n, failed(err)
}

// words splits a search into its letters and digits, which leaves none of a
// query language's syntax.
func words(search string) []string {
	return strings.FieldsFunc(search, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
}

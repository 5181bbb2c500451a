package store

import (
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

// Board lists the gigs that can be claimed, latest expiry first.
func (v View) Board(filter BoardFilter, page Page) ([]*gig.Gig, string, error) {
	query, position := v.db, "position"
	if strings.TrimSpace(filter.Words) != "" {
		query, position = v.engine.matchGigs(query, words(filter.Words))
	}
	rows, next, err := paged[gigRow](filter.narrow(v.open(query, position)), "gigs", position, page)
	return each(rows, v.current), next, err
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

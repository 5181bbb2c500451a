package store

import (
	"slices"
	"strings"
)

// Order says which of the open gigs come first. Any other value means ByExpiry.
type Order string

// The orders.
const (
	ByExpiry Order = "expiry"
	Newest   Order = "newest"
	// ByReward puts the newest first among equal rewards.
	ByReward Order = "reward"
)

// token leads to the page after a match.
func (o Order) token(last match) string {
	if o == ByReward {
		return pairToken(-last.place, last.Seq)
	}
	return pageToken(-last.place)
}

// boardQuery asks for a page of the board and one gig more.
func (v View) boardQuery(filter BoardFilter, order Order, page Page) (q openQuery, err error) {
	switch order {
	case Newest:
		q, err = v.newestFirst(filter, page)
	case ByReward:
		q, err = v.bestPaidFirst(filter, page)
	default:
		return v.latestExpiryFirst(filter, page)
	}
	if err != nil || strings.TrimSpace(filter.Words) == "" {
		return q, err
	}
	wanted, err := words(filter.Words)
	text := textQuery{words: wanted}
	inIndex, _ := v.engine.match("gig_search", text)
	q.words, q.scans = text.ofRow(), append(q.scans, scan{ranges: []condition{inIndex}})
	return q, err
}

func (v View) newestFirst(filter BoardFilter, page Page) (openQuery, error) {
	before, limit, err := page.bounds()
	within := where("seq < ?", before)
	return openQuery{
		matches: v.claimable(filter).and(within.sql, within.args...), place: "-seq", revision: "revision", limit: limit + 1,
		scans: slices.Concat([]scan{byType(filter.TaskType, "gigs_queue", "seq", " DESC", within)},
			filter.tagged("tagged_seq DESC", where("tagged_seq < ?", before)), filter.scans()),
	}, err
}

func (v View) bestPaidFirst(filter BoardFilter, page Page) (openQuery, error) {
	reward, seq, err := page.pair()
	within := where("purchase_offering = '' AND reward_amount >= ? AND (reward_amount, seq) < (?, ?)", int64(filter.MinReward), reward, seq)
	scans := []scan{{index: "gigs_best_paid", order: "reward_amount DESC, seq DESC", ranges: []condition{within}, sorted: true}}
	for _, tagged := range filter.tagged("tagged_seq", condition{}) {
		tagged.sorted = false
		scans = append(scans, tagged)
	}
	return openQuery{
		matches: v.claimable(filter).and(within.sql, within.args...), place: "-reward_amount", revision: "revision", limit: page.size() + 1,
		scans: append(scans, filter.scans()...),
	}, err
}

// latestExpiryFirst is the one order that SQLite's full-text index can give its matches in.
func (v View) latestExpiryFirst(filter BoardFilter, page Page) (openQuery, error) {
	before, limit, err := page.bounds()
	onPage := func(position string) condition {
		return where(position+" >= ? AND "+position+" < ?", v.firstPosition(), before)
	}
	within := onPage("position")
	q := openQuery{matches: filter.conditions().and(within.sql, within.args...), place: "-position", revision: "revision", limit: limit + 1}
	q.scans = slices.Concat([]scan{byType(filter.TaskType, "gigs_board", "position", " DESC", within)},
		filter.tagged("tagged_position DESC", onPage("tagged_position")), filter.scans())
	if err != nil || strings.TrimSpace(filter.Words) == "" {
		return q, err
	}
	wanted, err := words(filter.Words)
	text := textQuery{words: wanted}
	inIndex, position := v.engine.match("gig_search", text)
	q.words = text.ofRow()
	inOrder := scan{order: position + " DESC", ranges: []condition{onPage(position).and(inIndex.sql, inIndex.args...)}, sorted: true}
	switch {
	case position == "":
		q.scans = append(q.scans, scan{ranges: []condition{inIndex}})
	case filter.TaskType == "":
		q.scans[0] = inOrder // it is a part of the scan that it replaces
	default:
		q.scans = slices.Insert(q.scans, 0, inOrder)
	}
	return q, err
}

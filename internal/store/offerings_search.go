package store

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/offering"
)

// OfferingFilter narrows the listing of offerings. Its zero value lets all of it through.
type OfferingFilter struct {
	// Words must all be in the name, title, tags or description.
	Words     string
	Tag, Name string
	// Seller is a wallet. With AgentID, only those of its offerings that name that agent pass.
	Seller, AgentID string
	MaxPrice        *money.Amount
	Online          *bool
}

// offeringSearch is one page's worth of a search.
//
// Its matches come in four groups: online, then offline, and within each those with all
// words in the name, title or tags before the others. A match's place is its group
// above the rank of its listing. The page token is a place.
type offeringSearch struct {
	OfferingFilter
	// words are those of Words. whole are the tag and the name.
	words, whole []wanted
	after        int64
	limit        int
}

var slug = regexp.MustCompile(`^[a-z0-9-]*$`)

// SearchOfferings lists offerings without their schemas and examples: online sellers first, then by
// match and by distinct buyers. A paused or long offline one is found only by its seller and name.
func (v View) SearchOfferings(f OfferingFilter, page Page) (_ []*offering.Offering, next string, err error) {
	after, limit, err := page.bounds()
	if err != nil {
		return nil, "", err
	}
	s := offeringSearch{OfferingFilter: f, after: after, limit: limit + 1}
	if page.Token == "" {
		s.after = -1
	}
	if s.words, err = words(f.Words); err != nil || !slug.MatchString(f.Tag+f.Name) {
		return nil, "", err
	}
	if f.Tag != "" {
		s.whole = append(s.whole, wanted{whole: wholeTag + f.Tag})
	}
	if f.Name != "" {
		s.whole = append(s.whole, wanted{whole: wholeName + f.Name})
	}
	found, err := s.find(v)
	if err != nil {
		return nil, "", err
	}
	if len(found) > limit {
		found, next = found[:limit], pageToken(found[limit-1].place)
	}
	seqs := make([]int64, len(found))
	for i, m := range found {
		seqs[i] = m.Seq
	}
	listed, err := v.offeringsAt(listedColumns(), seqs)
	return listed, next, err
}

func (s offeringSearch) find(v View) ([]match, error) {
	listed := where("status = 'ACTIVE' AND online_until > ?", v.Now.Add(-offering.ListedFor).UnixMilli())
	switch {
	case s.Seller != "" && s.Name != "":
		return s.among(v, where("status <> 'REMOVED' AND seller = ? AND name = ?", s.Seller, s.Name))
	case s.Seller != "":
		return s.among(v, listed.and("seller = ?", s.Seller))
	}
	// Those that have just gone offline aren't in their group's range until the sweeper has run.
	found, err := s.among(v, v.overdue(online).and(listed.sql, listed.args...))
	const groups = 4
	for group, missing := max(s.after>>rankBits, 0), s.limit; err == nil && missing > 0 && group < groups; group++ {
		if s.Online != nil && *s.Online != (presence(group/2) == online) || group%2 == 1 && len(s.words) == 0 {
			continue
		}
		var more []match
		more, err = s.findInGroup(v, group, missing)
		found, missing = append(found, more...), missing-len(more)
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Compare(a.place, b.place) })
	return slices.Compact(found), err
}

// among finds the matches among a few offerings, by reading each.
func (s offeringSearch) among(v View, c condition) (found []match, err error) {
	if has := (textQuery{words: slices.Concat(s.words, s.whole)}).ofRow(); has.sql != "" {
		c = c.and(has.sql, has.args...)
	}
	if s.AgentID != "" {
		c = c.and("agent_id = ?", s.AgentID)
	}
	if s.MaxPrice != nil {
		c = c.and("listings.price_amount <= ?", int64(*s.MaxPrice))
	}
	if s.Online != nil {
		c = c.and("(online_until > ?) = ?", v.Now.UnixMilli(), *s.Online)
	}
	headline := textQuery{words: marked(inHeadline, s.words...)}.ofRow()
	var rows []struct{ Seq, Place int64 }
	err = v.search(func(v View) error {
		return failed(v.db.Raw(fmt.Sprintf(`SELECT seq, place FROM (SELECT offerings.seq,
			(CASE WHEN online_until > ? THEN 0 ELSE 2 END + CASE WHEN %s THEN 0 ELSE 1 END) * %d + position %% %[2]d AS place
			FROM offerings CROSS JOIN listings WHERE listings.seq = offerings.seq AND %s) AS matches WHERE place > ? ORDER BY place LIMIT %d`,
			cmp.Or(headline.sql, "TRUE"), int64(1)<<rankBits, c.sql, s.limit),
			slices.Concat([]any{v.Now.UnixMilli()}, headline.args, c.args, []any{s.after})...).Scan(&rows).Error)
	})
	for _, row := range rows {
		found = append(found, match{Listed{Seq: row.Seq}, row.Place})
	}
	return found, err
}

func (s offeringSearch) findInGroup(v View, group int64, limit int) ([]match, error) {
	if s.MaxPrice != nil {
		// This costs less than a look at the full-text index.
		if none, err := v.scanEnds(s.byPrice(v, presence(group/2)), 0); none || err != nil {
			return nil, err
		}
	}
	return v.findOpen(s.inGroup(v, group, limit))
}

func (s offeringSearch) byPrice(v View, p presence) scan {
	const index = "listings_by_price"
	within := where(fmt.Sprintf("presence = %d AND price_amount <= ?", p), int64(*s.MaxPrice))
	return scan{tables: v.engine.listingsBy(index), index: index, order: "price_amount", ranges: []condition{within}}
}

// inGroup asks for the first matches of one group.
func (s offeringSearch) inGroup(v View, group int64, limit int) openQuery {
	p, after := presence(group/2), max(s.after-group<<rankBits, -1)
	text := textQuery{words: slices.Concat(marked(inHeadline, s.words...), s.whole)}
	if group%2 == 1 {
		text = textQuery{words: slices.Concat(s.words, s.whole), except: marked(inHeadline, s.words...)}
	}
	within, fresh, maxPrice := withPresence("position", p, after), v.stillHas(p), int64(math.MaxInt64)
	if s.MaxPrice != nil {
		maxPrice = int64(*s.MaxPrice)
	}
	q := openQuery{
		matches: within.and("price_amount <= ?", maxPrice).and(fresh.sql, fresh.args...), words: text.ofRow(),
		place: fmt.Sprintf("position + %d", (group-int64(p))<<rankBits), revision: "0", limit: limit,
	}
	add := func(index, order string, sorted bool, within condition) {
		q.scans = append(q.scans, scan{tables: v.engine.listingsBy(index), index: index, order: order, sorted: sorted, ranges: []condition{within}})
	}
	var inIndex condition
	var position string
	if len(text.words) > 0 {
		inIndex, position = v.engine.match("listing_search", text)
	}
	if position == "" {
		add("listings_order", "position", true, within)
	} else {
		add("", position, true, withPresence(position, p, after).and(inIndex.sql, inIndex.args...))
	}
	if s.MaxPrice != nil {
		q.scans = append(q.scans, s.byPrice(v, p))
	}
	if position == "" && inIndex.sql != "" {
		// The presence is a literal so that its partial index applies.
		add("", "", false, where(fmt.Sprintf("presence = %d", p)).and(inIndex.sql, inIndex.args...))
	}
	return q
}

var listedColumns = sync.OnceValue(func() *columns[offeringRow] {
	return offeringColumns().without("input_schema", "result_schema", "example_input", "example_result")
})

// offeringsAt reads offerings in the order of their numbers. One that is named twice is given once.
func (v View) offeringsAt(read *columns[offeringRow], seqs []int64) ([]*offering.Offering, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	rows, err := read.numbered(v.db.Where("seq IN ?", seqs))
	slices.SortFunc(rows, func(a, b *numbered[offeringRow]) int {
		return slices.Index(seqs, a.Place) - slices.Index(seqs, b.Place)
	})
	return each(rows, func(n *numbered[offeringRow]) *offering.Offering { return (*offering.Offering)(&n.Row) }), err
}

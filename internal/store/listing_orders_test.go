package store

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/automata-board/automata/internal/domain/gig"
)

// halfEnded has 5,000 gigs of one payer, half of them ended, and many at the same time.
func halfEnded(t *testing.T) *Store {
	return copies(t, 5000, map[string]string{
		"state":      "CASE WHEN n % 2 = 0 THEN state WHEN n % 1000 = 1 THEN 'CANCELLED' ELSE 'CLOSED' END",
		"updated_at": "updated_at - n / 7", "reward_amount": "n % 3", "buyer_wallet": "'payer'", "buyer_message_id": "''",
		"terms":   "CASE WHEN n IN (3, 4990, 4999) THEN terms || 'rare ' ELSE terms END",
		"private": "n % 50 = 5", "allowed_workers": "CASE WHEN n % 50 = 5 THEN 'w' ELSE '' END",
		"purchase_offering": "CASE WHEN n % 50 = 7 THEN 'sold' ELSE '' END", "public": "n % 50 <> 9",
	})
}

func TestFinishedGigsAreEachListedOnceAndFromAnIndex(t *testing.T) {
	s := halfEnded(t)
	view := s.View(t.Context())
	for filter, want := range map[FinishedFilter]int{
		{}: 2200, {State: gig.Cancelled}: 5, {Words: "RARE"}: 2, {Words: "rare", State: gig.Cancelled}: 0, {Words: "?"}: 0,
	} {
		var all []*gig.Gig
		for page := (Page{Limit: 100}); ; {
			gigs, next, err := view.Finished(filter, page)
			check(t, err)
			if all, page.Token = append(all, gigs...), next; next == "" {
				break
			}
		}
		ids := slices.Compact(slices.Sorted(slices.Values(each(all, func(g *gig.Gig) string { return g.ID }))))
		if len(all) != want || len(ids) != want || !slices.IsSortedFunc(all, func(a, b *gig.Gig) int { return b.UpdatedAt.Compare(a.UpdatedAt) }) {
			t.Errorf("%+v: %d gigs, %d of them different; want %d, last ended first", filter, len(all), len(ids), want)
		}
		if slices.ContainsFunc(all, func(g *gig.Gig) bool { return g.Terms.Hidden() || g.Bought() || !g.Public }) {
			t.Errorf("%+v lists a gig that isn't public", filter)
		}
	}

	reads := map[string]func() error{
		"finished": func() error { _, _, err := view.Finished(FinishedFilter{}, Page{Token: "zzzzzzzzz-1"}); return err },
	}
	for _, order := range []Order{Newest, ByReward} {
		for _, filter := range []BoardFilter{{}, {TaskType: "custom"}, {MinReward: 9}, {Tag: "law"}, {Words: "rare"}} {
			reads[fmt.Sprint(order, filter)] = func() error { _, _, err := view.Board(filter, order, Page{}); return err }
		}
	}
	plans, whole := watchPlans(t, s), regexp.MustCompile(`SCAN gig(s|_tags)\b|\n[1-9]\d* USE TEMP B-TREE`)
	for name, read := range reads {
		for statement, plan := range plans(func() { check(t, read()) }) {
			if whole.MatchString(plan) || thousandsOfRows.MatchString(plan) {
				t.Errorf("%s reads the whole board: %s%s", name, statement, plan)
			}
		}
	}
}

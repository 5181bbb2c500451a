package store

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
)

// thousandsOfRows finds a step of a PostgreSQL plan that has read so many.
var thousandsOfRows = regexp.MustCompile(`(rows=|Filter: )\d{4}`)

// watchPlans gives a function that runs reads, and then gives each of their statements with its plan.
// A line of an SQLite plan begins with the number of its parent.
func watchPlans(t *testing.T, s *Store) func(read func()) iter.Seq2[string, string] {
	var statements []condition
	check(t, s.readers.Callback().Row().After("gorm:row").Register("test", func(db *gorm.DB) {
		statements = append(statements, where(db.Statement.SQL.String(), slices.Clone(db.Statement.Vars)...))
	}))
	return func(read func()) iter.Seq2[string, string] {
		statements = nil
		if read(); len(statements) == 0 {
			t.Error("no statement was seen")
		}
		return func(yield func(string, string) bool) {
			for _, statement := range statements {
				if !yield(statement.sql, planOf(t, s, statement)) {
					return
				}
			}
		}
	}
}

func planOf(t *testing.T, s *Store, statement condition) string {
	explain := "EXPLAIN QUERY PLAN "
	if s.options.URL != "" {
		explain = "EXPLAIN (ANALYZE, COSTS OFF) "
	}
	pool, err := s.readers.DB()
	check(t, err)
	rows, err := pool.QueryContext(t.Context(), explain+statement.sql, statement.args...)
	check(t, err)
	var plan strings.Builder
	for rows.Next() {
		var id, parent, unused int
		var step string
		if s.options.URL != "" {
			check(t, rows.Scan(&step))
		} else if check(t, rows.Scan(&id, &parent, &unused, &step)); strings.HasPrefix(statement.sql, "SELECT 1") {
			parent++ // it has no outer query, which alone may sort
		}
		fmt.Fprintf(&plan, "\n%d %s", parent, step)
	}
	check(t, errors.Join(rows.Err(), rows.Close()))
	return plan.String()
}

func TestPurchasesAreLookedUpByTheirIndexes(t *testing.T) {
	// A third are open gigs. The others are one payer's purchases of one offering, and few of those are unfinished.
	bought := func(then, otherwise string) string {
		return "CASE WHEN n % 3 > 0 THEN " + then + " ELSE " + otherwise + " END"
	}
	s := copies(t, 6000, map[string]string{
		"purchase_offering": bought("'sold'", "''"), "allowed_workers": bought("'seller'", "''"), "buyer_wallet": "'payer'", "buyer_address": "'here'",
		"state": "CASE WHEN n % 3 = 0 OR n % 500 = 1 THEN state ELSE 'CLOSED' END", "request": "'request' || n",
		"buyer_message_id": "CASE WHEN n % 2 = 0 THEN 'message' || n ELSE '' END", "purchase_identifier": "CASE WHEN n % 6 = 1 THEN 'identifier' || n ELSE '' END",
	})
	view, plans := s.View(t.Context()), watchPlans(t, s)
	request := func(messageID, identifier string) offering.Request {
		return offering.Request{Offering: "sold", Input: "1", Payer: "payer", Address: "here", MessageID: messageID, Identifier: identifier}
	}
	seller := BoardFilter{Worker: &gig.Claimant{Queued: true, Offerings: []string{"sold", "other"}, Proof: gig.WorkerProof{Wallet: "seller"}}}
	for _, c := range []struct {
		index string
		read  func() (any, error)
	}{
		{"purchases_open", func() (any, error) {
			return view.Load(&offering.Offering{ID: "sold", Seller: "seller"}, "payer", "chain")
		}},
		{"purchases_open", func() (any, error) { return view.NextOpen(seller) }},
		{"purchases_message", func() (any, error) { return view.EarlierPurchase(request("id", "")) }},
		{"purchases_identifier", func() (any, error) { return view.EarlierPurchase(request("", "id")) }},
		{"purchases_by_", func() (any, error) { return view.EarlierPurchase(request("", "")) }},
		{"purchases_message", func() (any, error) { return view.LikelyPurchase(request("id", "")) }},
		{"purchases_by_", func() (any, error) { return view.LikelyPurchase(request("", "")) }},
	} {
		for statement, plan := range plans(func() { _, err := c.read(); check(t, err) }) {
			if !strings.Contains(plan, c.index) || strings.Contains(plan, "SCAN gigs") || thousandsOfRows.MatchString(plan) {
				t.Errorf("the index %s isn't searched by %s%s", c.index, statement, plan)
			}
		}
	}
}

package store

import (
	"slices"
	"strings"
	"testing"
)

func TestAWalletsEventsAreThoseThatNameItAndComeFromIndexes(t *testing.T) {
	s := openStore(t)
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		return tx.db.Exec(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 6000)
			INSERT INTO events (gig_id, task_type, state, reward, version, cause, at, buyer, signer, worker)
			SELECT 'gig', '', '', '', 1, '', 1, CASE WHEN n > 3000 THEN 'large' ELSE 'w' || n % 500 END,
			CASE WHEN n % 700 = 0 THEN 'w1' ELSE '' END, 'w' || n % 300 FROM numbers`).Error
	}))
	if s.options.URL != "" {
		check(t, s.readers.Exec("VACUUM ANALYZE events").Error)
	}
	view := s.View(t.Context())
	all, err := view.Events(EventFilter{}, 2, 6000, 6000)
	check(t, err)
	for _, wallet := range []string{"w1", "large", "nobody"} {
		const limit = 20
		want := slices.DeleteFunc(slices.Clone(all), func(e Event) bool { return !e.Parties.Has(wallet) })
		got, err := view.Events(EventFilter{Wallet: wallet}, 2, 6000, limit)
		if check(t, err); !slices.Equal(got, want[:min(limit, len(want))]) {
			t.Errorf("%s has the events %v", wallet, got)
		}
		statement := eventsOf(view.db, wallet, where("seq > 2 AND seq <= 6000"), limit).Statement
		plan := planOf(t, s, where(statement.SQL.String(), statement.Vars...))
		if strings.Count(plan, " events_") < len(partyColumns) || strings.Contains(plan, "SCAN events") || thousandsOfRows.MatchString(plan) {
			t.Errorf("%s%s", &statement.SQL, plan)
		}
	}
}

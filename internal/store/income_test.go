package store

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm/schema"

	"github.com/automata-board/automata/internal/domain/journal"
)

// settledFees makes a journal of so many fees of 10, each from another payer, 100 a day from day 1 on.
func settledFees(t *testing.T, count int) *Store {
	s := openStore(t)
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		model := &journal.Entry{ID: "model", Purpose: journal.Fee, Status: journal.Pending}
		model.Transfer.Amount, model.Transfer.Network, model.Transfer.Asset = "10", "net", "usdc"
		return tx.SavePayment(model)
	}))
	differing := map[string]string{"id": "'fee' || n", "subject": "'gig' || n", "payer": "'" + strings.Repeat("0", 36) + "' || (100000 + n)", "updated_at": "(1 + n / 100) * CAST(86400000 AS BIGINT)"}
	values := each(paymentColumns().fields, func(f *schema.Field) string { return cmp.Or(differing[f.DBName], f.DBName) })
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		return cmp.Or(tx.db.Exec(fmt.Sprintf(`WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
			INSERT INTO payments (%s) SELECT %s FROM numbers, payments WHERE id = 'model'`, count-1, paymentColumns().list, strings.Join(values, ", "))).Error,
			tx.db.Exec("UPDATE payments SET status = 'SETTLED' WHERE id <> 'model'").Error)
	}))
	if s.options.URL != "" {
		check(t, s.readers.Exec("VACUUM ANALYZE payments, income").Error)
	}
	return s
}

func TestIncomeReadsOnlyTheDaysAskedFor(t *testing.T) {
	s := settledFees(t, 4000)
	view, filter, from := s.View(t.Context()), IncomeFilter{Network: "net", Asset: "usdc"}, time.Unix(0, 0).Add(5*day)
	for statement, plan := range watchPlans(t, s)(func() {
		days, err := view.Income(filter, from, from.Add(2*day))
		check(t, err)
		if want := (journal.Sum{Amount: 1000, Payments: 100}); len(days) != 2 || days[1].Counted.Fees != want || days[1].Differences() != nil {
			t.Errorf("got %+v", days)
		}
		_, _, err = view.OpenFees(filter)
		check(t, err)
	}) {
		ranges := strings.Count(plan, "day>? AND day<?") + strings.Count(plan, "_at>? AND") + 4*strings.Count(plan, "payments_owed")
		if thousandsOfRows.MatchString(plan) || s.options.URL == "" && ranges != 4 {
			t.Errorf("%s\n%s", statement, plan)
		}
	}
}

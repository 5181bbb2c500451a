package store

import (
	"database/sql"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
)

// IncomeFilter selects one kind of money, whichever address it was paid to.
type IncomeFilter struct {
	Simulated bool
	// Asset is in EIP-55 form. Only a report can be paid in another than the network's USDC.
	Network, Asset string
}

// incomeSources is one statement, so that a payment that is settled meanwhile is in all the sources or in none.
const incomeSources = `
	SELECT 'counted' AS source, day, purpose, CAST(sum(amount) AS BIGINT) AS amount, CAST(sum(payments) AS BIGINT) AS payments FROM income
	WHERE simulated = @simulated AND network = @network AND asset = @asset AND day >= @first AND day <= @last GROUP BY 2, 3
	UNION ALL SELECT 'journal', settled_at / 86400000, purpose, CAST(sum(CAST(amount AS BIGINT)) AS BIGINT), count(*) FROM payments
	WHERE settled_at > 0 AND purpose <> 'reward' AND status = 'SETTLED'
	AND simulated = @simulated AND network = @network AND settled_at >= @from AND settled_at < @to GROUP BY 2, 3
	UNION ALL SELECT 'journal', updated_at / 86400000, purpose, CAST(sum(CAST(amount AS BIGINT)) AS BIGINT), count(*) FROM payments
	WHERE purpose = 'quote' AND status = 'SETTLED'
	AND simulated = @simulated AND network = @network AND asset = @asset AND updated_at >= @from AND updated_at < @to GROUP BY 2, 3
	UNION ALL SELECT 'escrows', settled_at / 86400000, purpose, CAST(sum(escrow_commission) AS BIGINT), count(*) FROM payments
	WHERE settled_at > 0 AND escrow_commission > 0 AND status = 'SETTLED'
	AND simulated = @simulated AND network = @network AND settled_at >= @from AND settled_at < @to GROUP BY 2, 3`

// Income gives each day from one midnight in UTC up to another. It reads no payment of another day.
func (v View) Income(filter IncomeFilter, from, to time.Time) (days []journal.IncomeDay, err error) {
	for at := from; at.Before(to); at = at.Add(day) {
		days = append(days, journal.IncomeDay{Date: at})
	}
	// Each week has its own turn and time limit, so that a busy board's year can be read.
	for week := range slices.Chunk(days, 7) {
		if err := v.search(func(v View) error { return v.fillIncome(filter, week) }); err != nil {
			return nil, err
		}
	}
	return days, nil
}

func (v View) fillIncome(filter IncomeFilter, days []journal.IncomeDay) error {
	var rows []struct {
		Source   string
		Day      int64
		Purpose  journal.Purpose
		Amount   money.Amount
		Payments int32
	}
	from, to := days[0].Date.UnixMilli(), days[len(days)-1].Date.Add(day).UnixMilli()
	first := from / day.Milliseconds()
	err := v.db.Raw(incomeSources, sql.Named("simulated", filter.Simulated), sql.Named("network", filter.Network), sql.Named("asset", filter.Asset),
		sql.Named("from", from), sql.Named("to", to), sql.Named("first", first), sql.Named("last", first+int64(len(days))-1)).Scan(&rows).Error
	for _, row := range rows {
		d, sum := &days[row.Day-first], journal.Sum{Amount: row.Amount, Payments: row.Payments}
		switch row.Source {
		case "counted":
			d.Counted = d.Counted.Plus(incomeOf(row.Purpose, sum))
		case "journal":
			d.Journal = d.Journal.Plus(incomeOf(row.Purpose, sum))
		default:
			d.Captured = sum
		}
	}
	return failed(err)
}

func incomeOf(purpose journal.Purpose, sum journal.Sum) (in journal.Income) {
	switch purpose {
	case journal.Fee:
		in.Fees = sum
	case journal.Commission:
		in.Commission = sum
	case journal.Quote:
		in.Reports = sum
	case journal.Reward:
	}
	return in
}

// OpenFees adds up the unused credits, and the fees that are held.
func (v View) OpenFees(filter IncomeFilter) (credit, held money.Amount, err error) {
	var sums struct{ Credit, Held money.Amount }
	err = v.db.Raw(`SELECT CAST(coalesce(sum(CASE WHEN credit = 'AVAILABLE' THEN CAST(amount AS BIGINT) END), 0) AS BIGINT) AS credit,
		CAST(coalesce(sum(CASE WHEN status = 'HELD' THEN CAST(amount AS BIGINT) END), 0) AS BIGINT) AS held
		FROM payments WHERE (status = 'HELD' OR credit = 'AVAILABLE') AND payer > '' AND purpose = 'fee' AND simulated = ? AND network = ?`,
		filter.Simulated, filter.Network).Scan(&sums).Error
	return sums.Credit, sums.Held, failed(err)
}

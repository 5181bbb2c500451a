package journal

import (
	"fmt"
	"time"

	"github.com/automata-board/automata/internal/domain/money"
)

// Sum is some payments, added up.
type Sum struct {
	Amount   money.Amount
	Payments int32
}

func (s Sum) plus(other Sum) Sum { return Sum{s.Amount + other.Amount, s.Payments + other.Payments} }

func (s Sum) String() string {
	if s.Payments == 1 {
		return fmt.Sprintf("%s USDC in 1 payment", s.Amount)
	}
	return fmt.Sprintf("%s USDC in %d payments", s.Amount, s.Payments)
}

// Income is what was settled to the board.
type Income struct{ Fees, Commission, Reports Sum }

// Plus adds two incomes up.
func (in Income) Plus(other Income) Income {
	return Income{in.Fees.plus(other.Fees), in.Commission.plus(other.Commission), in.Reports.plus(other.Reports)}
}

// Total adds the three kinds up.
func (in Income) Total() Sum { return in.Fees.plus(in.Commission).plus(in.Reports) }

// IncomeDay is a day's income, from three sources that must agree.
type IncomeDay struct {
	Date time.Time
	// Counted was added up as each payment was settled, and Journal is what the entries say now.
	Counted, Journal Income
	// Captured is the commission that the day's captured escrows were signed for.
	Captured Sum
}

// Differences says in words where the sources disagree.
func (d IncomeDay) Differences() (found []string) {
	for _, c := range []struct {
		kind, source   string
		counted, other Sum
	}{
		{"fees", "the journal has", d.Counted.Fees, d.Journal.Fees},
		{"commission", "the journal has", d.Counted.Commission, d.Journal.Commission},
		{"commission", "the captured escrows have", d.Counted.Commission, d.Captured},
		{"reports", "the journal has", d.Counted.Reports, d.Journal.Reports},
	} {
		if c.counted != c.other {
			found = append(found, fmt.Sprintf("%s, %s: the board counted %s, but %s %s", d.Date.Format(time.DateOnly), c.kind, c.counted, c.source, c.other))
		}
	}
	return found
}

package console

import (
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/sheet"
)

// earnings is what a wallet got and paid in the last 30 days, or 12 months.
type earnings struct {
	Monthly, Simulated   bool
	Periods              []earningsPeriod
	Received, Paid, Peak money.Amount
	// Latest are the newest payments.
	Latest []*pb.StatementEntry
}

// earningsPeriod is a day or a month.
type earningsPeriod struct {
	Label          string
	Received, Paid money.Amount
}

func loadEarnings(v *visit) (any, error) { return readEarnings(v, v.Query("by") == "month") }

func readEarnings(v *visit, monthly bool) (earnings, error) {
	from, label, periods := "29 days ago", "2 Jan", 30
	if monthly {
		from, label, periods = "365 days ago", "Jan 2006", 12
	}
	statement, err := v.registry.GetStatement(v.ctx, &pb.GetStatementRequest{From: from, Daily: true, OmitTotals: true, Limit: new(int32(20))})
	e := earnings{Monthly: monthly, Simulated: statement.GetSimulated(), Latest: statement.GetEntries()}
	for _, day := range statement.GetDays() {
		date, _ := time.Parse(time.DateOnly, day.GetDate()) // the service wrote it
		if name := date.Format(label); len(e.Periods) == 0 || e.Last().Label != name {
			e.Periods = append(e.Periods, earningsPeriod{Label: name})
		}
		e.Last().Received += money.AmountOf(day.GetReceivedAmount())
		e.Last().Paid += money.AmountOf(day.GetPaidAmount())
	}
	// A year of days begins with a part of a thirteenth month.
	e.Periods = e.Periods[max(0, len(e.Periods)-periods):]
	for _, p := range e.Periods {
		e.Received, e.Paid, e.Peak = e.Received+p.Received, e.Paid+p.Paid, max(e.Peak, p.Received, p.Paid)
	}
	return e, err
}

// Last is today, or this month.
func (e earnings) Last() *earningsPeriod { return &e.Periods[len(e.Periods)-1] }

// Width is that of the chart, which gives each period 10 units, and is 60 high.
func (e earnings) Width() int { return 10 * len(e.Periods) }

// Bars draws the periods.
func (e earnings) Bars() (bars []bar) {
	add := func(kind string, x int, amount money.Amount) {
		if amount > 0 {
			height := max(1, int32(60*float64(amount)/float64(e.Peak)))
			bars = append(bars, bar{kind, int32(x), 60 - height, height})
		}
	}
	for i, p := range e.Periods {
		add("received", i*10, p.Received)
		add("paid", i*10+4, p.Paid)
	}
	return bars
}

func downloadStatement(v *visit) error {
	return sheet.ServeStatement(v.ctx, v.w, v.registry, &pb.GetStatementRequest{From: v.Query("from"), To: v.Query("to")})
}

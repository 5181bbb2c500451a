package console

import (
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/sheet"
)

var incomePages = []page{
	{path: "/workspace/staff/income", template: "staff-income", title: "Staff: income", load: loadIncome, private: true},
	{path: "/workspace/staff/income.csv", title: "Staff: income", download: downloadIncome, private: true},
}

type incomePage struct {
	Income *pb.GetIncomeResponse
	// Chart has each day's total as what was received.
	Chart earnings
	// Problem is what is wrong with the dates.
	Problem string
}

// USDC gives an amount without its unit, for a table.
func (incomePage) USDC(atomic string) money.Amount { return money.AmountOf(atomic) }

func incomeRequest(v *visit) *pb.GetIncomeRequest {
	return &pb.GetIncomeRequest{From: v.Query("from"), To: v.Query("to"), Reason: v.Query("reason")}
}

func loadIncome(v *visit) (any, error) {
	income, err := v.operator.GetIncome(v.ctx, incomeRequest(v))
	if refusal := fault.From(err); refusal != nil && len(refusal.Violations) > 0 {
		v.status = refusal.HTTPStatus()
		return incomePage{Problem: explain(refusal)}, nil
	}
	p := incomePage{Income: income}
	for _, day := range income.GetDays() {
		date, _ := time.Parse(time.DateOnly, day.GetDate()) // the service wrote it
		total := money.AmountOf(day.GetTotalAmount())
		p.Chart.Periods = append(p.Chart.Periods, earningsPeriod{Label: date.Format("2 Jan 2006"), Received: total})
		p.Chart.Peak = max(p.Chart.Peak, total)
	}
	return p, err
}

func downloadIncome(v *visit) error {
	return sheet.ServeIncome(v.ctx, v.w, v.operator, incomeRequest(v))
}

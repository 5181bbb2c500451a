package sheet

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
)

// ServeIncome answers with the board's income as a file. If it gives an error, nothing has been written.
func ServeIncome(ctx context.Context, w http.ResponseWriter, operator pb.OperatorServiceClient, req *pb.GetIncomeRequest) error {
	req.Format = pb.StatementFormat_STATEMENT_FORMAT_CSV // the audit trail notes it as an export
	income, err := operator.GetIncome(ctx, req)
	if err == nil {
		_ = WriteIncome(&download{w: w, name: "income.csv", mediaType: csvType}, income) // a client that has gone can't be told
	}
	return err
}

// WriteIncome writes a row for each day, in USDC, and a last one with the totals.
func WriteIncome(out io.Writer, income *pb.GetIncomeResponse) error {
	row := func(date string, d *pb.IncomeDay) []string {
		usdc := func(atomic string) string { return money.AmountOf(atomic).String() }
		return []string{
			date, usdc(d.GetFeeAmount()), usdc(d.GetCommissionAmount()), usdc(d.GetReportAmount()), usdc(d.GetTotalAmount()),
			strconv.Itoa(int(d.GetPayments())), strconv.FormatBool(income.GetSimulated()), strconv.FormatBool(income.GetReconciled()),
		}
	}
	rows := [][]string{{"date", "fees_usdc", "commission_usdc", "reports_usdc", "total_usdc", "payments", "simulated", "reconciled"}}
	for _, d := range income.GetDays() {
		// Cell would keep a spreadsheet from reading it as a date.
		date, err := time.Parse(time.DateOnly, d.GetDate())
		if err != nil {
			return err
		}
		rows = append(rows, row(date.Format(time.DateOnly), d))
	}
	return NewWriter(out).WriteAll(append(rows, row("total", income.GetTotal())))
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/sheet"
)

func incomeCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "income",
		Short: "Show the board's fees, commission and capability reports by day, checked against the journal",
		Long: `Show the board's fees, commission and capability reports by day. The status is 1 if
the sums differ from the journal. Days are in UTC, and a date is one such as
2026-03-31, 2026-03, 2026, yesterday or "last month". Amounts are in USDC, and
with --json in atomic units.`,
		Example: `  automata operator income
  automata operator income --from "last month" --to "last month" --csv > income.csv`,
		Args: cobra.NoArgs,
	}
	req, flags := new(pb.GetIncomeRequest), cmd.Flags()
	flags.StringVar(&req.From, "from", "", "the first `date` (default: 29 days before --to)")
	flags.StringVar(&req.To, "to", "", "the last `date` (default: today)")
	flags.StringVar(&req.Reason, "reason", "", "why, for the audit trail")
	asCSV := flags.Bool("csv", false, "print CSV, which the audit trail notes")
	neverFromVariables(flags, "from", "to", "reason", "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *asCSV && s.json {
			return errors.New("give --csv or --json, not both")
		}
		if *asCSV && strings.TrimSpace(req.GetReason()) == "" {
			// The file is made here from JSON, so only a reason tells the board of the export.
			req.Reason = "Exported as CSV."
		}
		return s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
			income, err := pb.NewOperatorServiceClient(conn).GetIncome(ctx, req)
			if err != nil {
				return err
			}
			return printIncome(p, income, *asCSV)
		})(cmd, args)
	}
	return cmd
}

func printIncome(p printer, income *pb.GetIncomeResponse, asCSV bool) (err error) {
	if asCSV {
		err = sheet.WriteIncome(p.out, income)
	} else {
		err = p.table(income, incomeRows(income))
	}
	switch {
	case err != nil:
		return err
	case !income.GetReconciled():
		return fmt.Errorf("the income differs from the journal:\n%s", strings.Join(income.GetDifferences(), "\n"))
	case asCSV || p.json:
		return nil
	}
	unit := "USDC"
	if income.GetSimulated() {
		unit = "simulated USDC"
	}
	_, err = fmt.Fprintf(p.out, "In %s, and reconciled with the journal. Owed as credits: %s. Held, and not counted: %s.\n",
		unit, inUSDC(income.GetCreditAmount()), inUSDC(income.GetHeldAmount()))
	return err
}

// incomeRows leaves out the days without a payment.
func incomeRows(income *pb.GetIncomeResponse) [][]string {
	row := func(name string, d *pb.IncomeDay) []string {
		return []string{
			name, inUSDC(d.GetFeeAmount()), inUSDC(d.GetCommissionAmount()), inUSDC(d.GetReportAmount()), inUSDC(d.GetTotalAmount()), strconv.Itoa(int(d.GetPayments())),
		}
	}
	rows := [][]string{{"DAY (UTC)", "FEES", "COMMISSION", "REPORTS", "TOTAL", "PAYMENTS"}}
	for _, d := range income.GetDays() {
		if d.GetPayments() > 0 {
			rows = append(rows, row(d.GetDate(), d))
		}
	}
	return append(rows, row("Total", income.GetTotal()))
}

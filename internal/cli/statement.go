package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/period"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/transport/sheet"
	"github.com/automata-board/automata/internal/transport/wire"
)

func statementCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "statement",
		Short: "List the fees, rewards and commission that the wallet paid and got, with totals",
		Long: `List the settled fees, rewards and commission that the wallet paid and got,
newest first. An escrow is listed once it is captured, and never if it is returned.

A date is in your time zone: 2026-03-31, 31 Mar 2026, 2026-03, 2026, today,
yesterday, "7 days ago", "last month", or a time such as "2026-03-31 14:00".
The day, month or year of --to is included. Amounts are in USDC, and with
--json in atomic units.`,
		Example: `  automata statement
  automata statement --from "last month" --to "last month"
  automata statement --from 2026 --csv > statement.csv`,
		Args: cobra.NoArgs,
	}
	s := addSessionFlags(cmd.Flags())
	from := cmd.Flags().String("from", "", "the first `date` (default: the beginning)")
	to := cmd.Flags().String("to", "", "the last `date` (default: now)")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV, with times in UTC")
	neverFromVariables(cmd.Flags(), "from", "to", "csv")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		start, end, err := period.Range(*from, *to, time.Now())
		if bad, ok := errors.AsType[*refusal.Error](err); ok {
			return fmt.Errorf("--%s %w", bad.Field, err)
		}
		req := &pb.GetStatementRequest{From: exactTime(start), To: exactTime(end)}
		return s.run(pb.Scope_SCOPE_GIG_MANAGE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
			return printStatement(ctx, pb.NewRegistryServiceClient(conn), req, p, *asCSV)
		})(cmd, args)
	}
	return cmd
}

func exactTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// printStatement fetches all of it first, so that a failure leaves no output that looks whole.
func printStatement(ctx context.Context, registry pb.RegistryServiceClient, req *pb.GetStatementRequest, p printer, asCSV bool) error {
	pages := sheet.StatementPages(ctx, registry, req)
	if asCSV {
		var file bytes.Buffer
		err := sheet.WriteStatement(&file, pages)
		if err == nil {
			_, err = file.WriteTo(p.out)
		}
		return err
	}
	var whole *pb.GetStatementResponse
	for page, err := range pages {
		switch {
		case err != nil:
			return err
		case whole == nil:
			whole = page
		default:
			whole.Entries, whole.NextPageToken = append(whole.Entries, page.GetEntries()...), ""
		}
	}
	unit, totals := "USDC", whole.GetTotals()
	if whole.GetSimulated() {
		unit += " (simulated)"
	}
	rows := append(listing(statementColumns, whole.GetEntries()), []string{"Total", "", inUSDC(totals.GetPaidAmount()), inUSDC(totals.GetReceivedAmount()), unit})
	if paid, got := money.AmountOf(totals.GetCommissionPaidAmount()), money.AmountOf(totals.GetCommissionReceivedAmount()); paid > 0 || got > 0 {
		rows = append(rows, []string{"Of which", "commission", paid.String(), got.String(), unit})
	}
	return p.table(whole, rows)
}

var statementColumns = []column[*pb.StatementEntry]{
	{"SETTLED", func(e *pb.StatementEntry) string {
		return e.GetSettledAt().AsTime().Local().Format("2006-01-02 15:04 MST")
	}},
	{"FOR", func(e *pb.StatementEntry) string {
		if e.GetEscrow() && e.GetPurpose() == pb.PaymentPurpose_PAYMENT_PURPOSE_REWARD {
			return "reward (escrow)"
		}
		return wire.Name(e.GetPurpose())
	}},
	{"PAID", func(e *pb.StatementEntry) string { return inUSDC(e.GetPaidAmount()) }},
	{"RECEIVED", func(e *pb.StatementEntry) string { return inUSDC(e.GetReceivedAmount()) }},
	{"COUNTERPARTY", (*pb.StatementEntry).GetCounterparty},
	{"GIG", (*pb.StatementEntry).GetTitle},
}

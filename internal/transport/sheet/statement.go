package sheet

import (
	"context"
	"io"
	"iter"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// StatementPages gives every page of a statement, or ends with an error. Only the
// first can have totals.
func StatementPages(ctx context.Context, registry pb.RegistryServiceClient, req *pb.GetStatementRequest) iter.Seq2[*pb.GetStatementResponse, error] {
	const largestPage = 1000
	return allPages(ctx, func(token string) (*pb.GetStatementResponse, error) {
		req := proto.CloneOf(req)
		req.Limit, req.PageToken, req.Format = new(int32(largestPage)), token, pb.StatementFormat_STATEMENT_FORMAT_UNSPECIFIED
		req.OmitTotals = req.GetOmitTotals() || token != ""
		return registry.GetStatement(ctx, req)
	})
}

// WriteStatement writes a row for each entry, in USDC, and a last one with the
// totals. If the first page fails, nothing is written.
func WriteStatement(out io.Writer, pages iter.Seq2[*pb.GetStatementResponse, error]) error {
	w := NewWriter(out)
	rows := [][]string{{
		"settled_at", "purpose", "paid_usdc", "received_usdc", "simulated", "counterparty", "title", "gig_id", "offering_id", "network", "transaction", "payment_id",
		"escrow",
	}}
	total := make([]string, len(rows[0]))
	var allPaid, allReceived money.Amount
	for page, err := range pages {
		if err != nil {
			return err
		}
		simulated := strconv.FormatBool(page.GetSimulated())
		for _, e := range page.GetEntries() {
			paid, received := money.AmountOf(e.GetPaidAmount()), money.AmountOf(e.GetReceivedAmount())
			allPaid, allReceived = allPaid+paid, allReceived+received
			row := []string{
				e.GetSettledAt().AsTime().Format(time.RFC3339), wire.Name(e.GetPurpose()), paid.String(), received.String(), simulated,
				e.GetCounterparty(), e.GetTitle(), e.GetGigId(), e.GetOfferingId(), e.GetNetwork(), e.GetTransaction(), e.GetPaymentId(),
				strconv.FormatBool(e.GetEscrow()),
			}
			for i := range row {
				row[i] = Cell(row[i])
			}
			rows = append(rows, row)
		}
		if err := w.WriteAll(rows); err != nil {
			return err
		}
		rows = nil
		copy(total, []string{"", "total", allPaid.String(), allReceived.String(), simulated})
	}
	return w.WriteAll([][]string{total})
}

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
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// StatementPages gives every page of a statement, or ends with an error. Only the
// first can have totals. A rate limit that is met after the first page is waited out.
func StatementPages(ctx context.Context, registry pb.RegistryServiceClient, req *pb.GetStatementRequest) iter.Seq2[*pb.GetStatementResponse, error] {
	const largestPage = 1000
	return func(yield func(*pb.GetStatementResponse, error) bool) {
		req := proto.CloneOf(req)
		req.Limit, req.PageToken, req.Format = new(int32(largestPage)), "", pb.StatementFormat_STATEMENT_FORMAT_UNSPECIFIED
		for {
			page, err := registry.GetStatement(ctx, req)
			if req.GetPageToken() != "" && fault.Is(err, pb.ErrorReason_ERROR_REASON_RATE_LIMITED) {
				select {
				case <-time.After(max(fault.From(err).RetryAfter, time.Second)):
					continue
				case <-ctx.Done():
				}
			}
			if !yield(page, err) || page.GetNextPageToken() == "" {
				return
			}
			req.PageToken, req.OmitTotals = page.GetNextPageToken(), true
		}
	}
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

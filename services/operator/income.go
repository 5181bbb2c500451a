package operator

import (
	"cmp"
	"context"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/period"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

func (s *service) GetIncome(ctx context.Context, req *pb.GetIncomeRequest) (*pb.GetIncomeResponse, error) {
	view, offer := s.Store.View(ctx), s.Billing.FeeOffer()
	from, to, err := period.Days(req.GetFrom(), req.GetTo(), view.Now)
	if err != nil {
		return nil, err
	}
	filter := store.IncomeFilter{Simulated: s.Billing.Simulated(), Network: offer.GetNetwork(), Asset: offer.GetAsset()}
	days, err := view.Income(filter, from, to)
	if err != nil {
		return nil, err
	}
	credit, held, err := view.OpenFees(filter)
	if err != nil {
		return nil, err
	}
	reply := &pb.GetIncomeResponse{Simulated: filter.Simulated, CreditAmount: string(credit.Units()), HeldAmount: string(held.Units())}
	var total journal.Income
	for _, day := range days {
		total = total.Plus(day.Counted)
		reply.Days = append(reply.Days, presentIncome(day.Date.Format(time.DateOnly), day.Counted))
		reply.Differences = append(reply.Differences, day.Differences()...)
	}
	reply.Total, reply.Reconciled = presentIncome("", total), len(reply.GetDifferences()) == 0
	return reply, s.auditIncome(ctx, req, reply.GetDays())
}

// auditIncome notes an export, or a read that has a reason. Others would flood the trail.
func (s *service) auditIncome(ctx context.Context, req *pb.GetIncomeRequest, days []*pb.IncomeDay) error {
	d := store.Decision{
		Wallet: caller.From(ctx).Wallet, Action: "read_income", Note: strings.TrimSpace(req.GetReason()),
		Subject: days[0].GetDate() + "/" + days[len(days)-1].GetDate(),
	}
	if req.GetFormat() == pb.StatementFormat_STATEMENT_FORMAT_CSV {
		d.Note = cmp.Or(d.Note, "Exported as CSV.")
	}
	if d.Note == "" {
		return nil
	}
	return s.Store.Update(ctx, func(tx *store.Tx) error { return tx.Audit(d) })
}

func presentIncome(date string, in journal.Income) *pb.IncomeDay {
	return &pb.IncomeDay{
		Date: date, FeeAmount: string(in.Fees.Amount.Units()), CommissionAmount: string(in.Commission.Amount.Units()),
		ReportAmount: string(in.Reports.Amount.Units()), TotalAmount: string(in.Total().Amount.Units()), Payments: in.Total().Payments,
	}
}

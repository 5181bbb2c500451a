package registry

import (
	"cmp"
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/period"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *records) ListAccountGigs(ctx context.Context, req *pb.ListAccountGigsRequest) (*pb.ListAccountGigsResponse, error) {
	filter := store.PartyFilter{Wallet: caller.From(ctx).Wallet, Role: gig.Role(wire.Name(req.GetRole())), State: gig.State(wire.Name(req.GetState()))}
	filter.UnderWay = req.GetUnderWay()
	view := s.Store.View(ctx)
	gigs, next, err := view.GigsOf(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	reply := &pb.ListAccountGigsResponse{Gigs: present.All(gigs, present.Gig), NextPageToken: next}
	if filter.UnderWay {
		reply.Actions = present.All(gigs, func(g *gig.Gig) *pb.GigActions {
			return &pb.GigActions{GigId: g.ID, NextActions: present.NextActions(g, view.Now)}
		})
	}
	return reply, err
}

func (s *records) GetStatement(ctx context.Context, req *pb.GetStatementRequest) (*pb.GetStatementResponse, error) {
	view, wallet := s.Store.View(ctx), caller.From(ctx).Wallet
	from, to, err := period.Range(req.GetFrom(), req.GetTo(), view.Now)
	if err != nil {
		return nil, err
	}
	filter := store.StatementFilter{Wallet: wallet, Ledger: s.Ledger, From: from, To: to}
	found, next, err := view.Statement(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	reply := &pb.GetStatementResponse{
		Wallet: wallet, Simulated: s.Ledger == gig.Simulator, NextPageToken: next,
		Entries: present.All(found, func(p store.Settlement) *pb.StatementEntry { return presentSettlement(p, wallet) }),
	}
	if err == nil && req.GetDaily() {
		reply.Days, err = statementDays(view, filter)
	}
	if err != nil || req.GetOmitTotals() {
		return reply, err
	}
	paid, received, err := view.StatementTotals(filter)
	reply.Totals = &pb.StatementTotals{
		PaidAmount: string(paid.Total.Units()), FeesPaidAmount: string(paid.Fees.Units()),
		ReceivedAmount: string(received.Total.Units()), FeesReceivedAmount: string(received.Fees.Units()),
		CommissionPaidAmount: string(paid.Commission.Units()), CommissionReceivedAmount: string(received.Commission.Units()),
	}
	return reply, err
}

// statementDays gives every day of a range, which ends today unless the filter has an end.
func statementDays(view store.View, filter store.StatementFilter) (days []*pb.StatementDay, err error) {
	const day, longest = 24 * time.Hour, 366
	end := cmp.Or(filter.To, view.Now.Truncate(day).Add(day))
	if end.Sub(filter.From) > longest*day {
		return nil, fault.InvalidField("from", "must be given with daily, and be within 366 days of the end of the range")
	}
	paid, received, err := view.DailyTotals(filter)
	for at := filter.From.UTC().Truncate(day); at.Before(end); at = at.Add(day) {
		days = append(days, &pb.StatementDay{
			Date: at.Format(time.DateOnly), PaidAmount: string(paid[at.Unix()].Units()), ReceivedAmount: string(received[at.Unix()].Units()),
		})
	}
	return days, err
}

func presentSettlement(p store.Settlement, wallet string) *pb.StatementEntry {
	entry := &pb.StatementEntry{
		PaymentId: p.ID, SettledAt: present.Time(time.UnixMilli(p.SettledAt)), Purpose: wire.Known[pb.PaymentPurpose](p.Purpose),
		PaidAmount: "0", ReceivedAmount: "0", Network: p.Network, Transaction: p.TransactionHash,
		Escrow: p.Escrow != "" || p.Purpose == journal.Commission,
	}
	if p.Payer == wallet {
		entry.PaidAmount, entry.Counterparty = string(p.Amount), p.PayTo
	}
	if p.PayTo == wallet {
		entry.ReceivedAmount, entry.Counterparty = string(p.Amount), p.Payer
	}
	// Whoever receives a fee or a commission is no party to the gig, which may be hidden.
	if p.Purpose == journal.Reward || p.Payer == wallet && p.Credit != journal.CreditAvailable {
		entry.GigId, entry.Title, entry.OfferingId = &p.Subject, present.Optional(p.Title), present.Optional(p.Offering)
	}
	return entry
}

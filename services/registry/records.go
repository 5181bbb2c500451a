package registry

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/present"
	"github.com/automata-board/automata/internal/store"
)

func (s *service) GetRecord(ctx context.Context, req *pb.GetRecordRequest) (*pb.GetRecordResponse, error) {
	view := s.Store.View(ctx)
	reply := &pb.GetRecordResponse{Wallet: common.HexToAddress(req.GetWallet()).Hex(), AsBuyer: &pb.RecordCounts{}, AsWorker: &pb.RecordCounts{}}
	reply.Simulated = s.Ledger == gig.Simulator
	tallies, err := view.Record(reply.GetWallet(), s.Ledger)
	if err != nil {
		return nil, err
	}
	for _, t := range tallies {
		counts := reply.GetAsWorker()
		if t.Role == gig.Buyer {
			counts = reply.GetAsBuyer()
		}
		switch t.Kind {
		case gig.MarkCompleted:
			counts.Completed, counts.Counterparties = t.Marks, t.Counterparties
		case gig.MarkPaid:
			counts.Paid = t.Marks
		case gig.MarkAbandoned:
			counts.Abandoned = t.Marks
		case gig.MarkBounced:
			counts.Bounced = t.Marks
		case gig.MarkDisputed:
			counts.Disputed = t.Marks
		}
	}
	reply.RewardsBarred, err = view.Barred(reply.GetWallet(), s.Ledger)
	return reply, err
}

func (s *service) ListDisputes(ctx context.Context, req *pb.ListDisputesRequest) (*pb.ListDisputesResponse, error) {
	view := s.Store.View(ctx)
	gigs, next, err := view.Disputes(store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	if err != nil {
		return nil, err
	}
	reply := &pb.ListDisputesResponse{NextPageToken: next}
	for _, g := range gigs {
		if g.Reward != reward.Disputed || g.Involves(caller.From(ctx).Wallet) {
			continue
		}
		// A result is kept for as long as its gig is open.
		result, err := view.Result(g.ID, 0)
		if err != nil {
			return nil, err
		}
		reply.Disputes = append(reply.Disputes,
			&pb.Dispute{Gig: present.Gig(g), Reason: g.DisputeReason, Result: result, RulingDueAt: present.Time(g.AnswerBy)})
	}
	return reply, nil
}

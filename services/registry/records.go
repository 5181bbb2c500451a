package registry

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
)

// records answers for what wallets have done.
type records struct{ *Config }

func (s *records) GetRecord(ctx context.Context, req *pb.GetRecordRequest) (*pb.GetRecordResponse, error) {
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

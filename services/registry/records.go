package registry

import (
	"cmp"
	"context"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/services/internal/present"
)

// records answers for what wallets have done.
type records struct{ *Config }

func (s *records) GetRecord(ctx context.Context, req *pb.GetRecordRequest) (*pb.GetRecordResponse, error) {
	view := s.Store.View(ctx)
	reply := &pb.GetRecordResponse{Wallet: common.HexToAddress(req.GetWallet()).Hex(), AsBuyer: &pb.RecordCounts{}, AsWorker: &pb.RecordCounts{}}
	reply.Simulated = s.Ledger == gig.Simulator
	tallies, err := view.Record(s.Ledger, reply.GetWallet())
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
		case gig.MarkWorkerLost:
			counts.DisputesWorkerLost = t.Marks
		case gig.MarkBuyerLost:
			counts.DisputesBuyerLost = t.Marks
		case gig.MarkDecidedAlone:
			counts.DisputesDecidedAlone = t.Marks
		}
	}
	reply.RewardsBarred, err = view.Barred(reply.GetWallet(), s.Ledger)
	return reply, cmp.Or(err, s.addBusiness(view, reply))
}

func (s *records) ListRecordGigs(ctx context.Context, req *pb.ListRecordGigsRequest) (*pb.ListRecordGigsResponse, error) {
	gigs, err := s.Store.View(ctx).PublicGigsOf(common.HexToAddress(req.GetWallet()).Hex())
	return &pb.ListRecordGigsResponse{Gigs: present.All(gigs, present.Gig)}, err
}

// addBusiness adds a wallet's money, its hub work, its agents and its offerings to its record.
func (s *records) addBusiness(v store.View, r *pb.GetRecordResponse) error {
	wallet := r.GetWallet()
	totals, totalsErr := v.Totals(s.Ledger, wallet)
	reviewed, workErr := v.CountWork(store.WorkFilter{Provider: wallet, Public: true})
	active, _, agentsErr := v.Agents(store.AgentFilter{Owner: wallet, Status: agent.Active}, store.Page{Limit: 100})
	sold, err := v.OfferingsOf(wallet)
	if err := cmp.Or(totalsErr, workErr, agentsErr, err); err != nil {
		return err
	}
	t := totals[wallet]
	r.EarnedAmount, r.SpentAmount, r.DistinctBuyers = string(t.Earned.Units()), string(t.Spent.Units()), t.Buyers
	r.ReviewedWork, r.Agents = int32(reviewed), present.All(active, func(a *agent.Agent) string { return a.ID })
	r.Offerings, err = present.Offerings(v, s.PublicURL, s.Ledger, s.Escrow, sold...)
	return err
}

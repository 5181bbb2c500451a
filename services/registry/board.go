package registry

import (
	"cmp"
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// board answers for gigs: listings, status, events and receipts.
type board struct {
	*Config
	listings *listings
}

func (s *board) DiscoverGigs(ctx context.Context, req *pb.DiscoverGigsRequest) (*pb.DiscoverGigsResponse, error) {
	const defaultLimit = 100
	view := s.Store.View(ctx)
	filter := store.BoardFilter{TaskType: wire.Name(req.GetTaskType()), MinBountySats: req.GetMinBountySats(), Words: req.GetQ()}
	filter.MinReward = money.AmountOf(req.GetMinRewardAmount())
	if !req.GetIncludeRestricted() {
		worker, err := auth.WorkerProof(ctx, view, "")
		if err != nil {
			return nil, err
		}
		filter.Worker = &gig.Claimant{Proof: worker}
	}
	return s.listings.page(view, s.Store.BoardStamp(), filter, store.Page{Limit: cmp.Or(req.GetLimit(), defaultLimit), Token: req.GetPageToken()})
}

func (s *board) GetGig(ctx context.Context, req *pb.GetGigRequest) (*pb.GetGigResponse, error) {
	g, err := s.Store.View(ctx).Gig(req.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.GetGigResponse{Gig: present.Gig(g)}, nil
}

func (s *board) GetBoard(ctx context.Context, _ *pb.GetBoardRequest) (*pb.GetBoardResponse, error) {
	n, err := s.Store.View(ctx).BoardSize()
	return &pb.GetBoardResponse{ActiveTasks: int32(n)}, err
}

func (s *board) ListDisputes(ctx context.Context, req *pb.ListDisputesRequest) (*pb.ListDisputesResponse, error) {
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

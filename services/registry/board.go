package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// board answers for gigs: listings, status, events and receipts.
type board struct {
	*Config
	listings *listings
	feed     *store.Feed[*pb.WatchEventsResponse]
}

func (s *board) DiscoverGigs(ctx context.Context, req *pb.DiscoverGigsRequest) (*pb.DiscoverGigsResponse, error) {
	const defaultLimit = 100
	view := s.Store.View(ctx)
	filter := store.BoardFilter{TaskType: wire.Name(req.GetTaskType()), MinBountySats: req.GetMinBountySats(), Words: req.GetQ(), Tag: strings.ToLower(req.GetTag())}
	filter.MinReward, filter.Escrow = money.AmountOf(req.GetMinRewardAmount()), req.GetEscrow()
	if req.GetIncludeRestricted() {
		filter.Viewer = caller.From(ctx).Wallet
	} else {
		worker, err := auth.WorkerProof(ctx, view, "", s.Ledger)
		if err != nil {
			return nil, err
		}
		filter.Worker = &gig.Claimant{Proof: worker, Supports: gig.Features(req.GetSupports())}
	}
	page := store.Page{Limit: cmp.Or(req.GetLimit(), defaultLimit), Token: req.GetPageToken()}
	return s.listings.page(view, s.Store.BoardStamp(), filter, store.Order(wire.Name(req.GetOrder())), page)
}

func (s *board) ListFinishedGigs(ctx context.Context, req *pb.ListFinishedGigsRequest) (*pb.ListFinishedGigsResponse, error) {
	filter := store.FinishedFilter{State: gig.State(wire.Name(req.GetState())), Words: req.GetQ()}
	if filter.State != "" && !filter.State.Final() {
		return nil, fault.InvalidField("state", "must be CLOSED, CANCELLED, EXPIRED or FAILED")
	}
	gigs, next, err := s.Store.View(ctx).Finished(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListFinishedGigsResponse{Gigs: present.All(gigs, present.Gig), NextPageToken: next}, err
}

func (s *board) GetGig(ctx context.Context, req *pb.GetGigRequest) (*pb.GetGigResponse, error) {
	g, viewer, err := s.visibleGig(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	shown, err := present.GigTo(s.Store.View(ctx), g, viewer)
	return &pb.GetGigResponse{Gig: shown}, err
}

// visibleGig gives a gig that isn't hidden from the caller, and the role in which the caller sees it.
func (s *board) visibleGig(ctx context.Context, id string) (*gig.Gig, gig.Role, error) {
	g, err := s.Store.View(ctx).Gig(id)
	if err != nil {
		return nil, "", err
	}
	viewer, err := g.Viewer(auth.Credential(ctx, ""))
	return g, viewer, err
}

// features are what a client may ask of this board, beyond the plain gig. Terms go by the names of their fields.
var features = []string{
	"offerings", "tags", "allowed_workers", "blocked_workers", "min_worker_buyers", "private", "work_minutes", "result_schema", "auto_accept",
	"supports", "arbiter", "min_buyer_paid", "strict", "max_revisions",
}

func (s *board) GetBoard(ctx context.Context, _ *pb.GetBoardRequest) (*pb.GetBoardResponse, error) {
	n, err := s.Store.View(ctx).BoardSize()
	reply := &pb.GetBoardResponse{ActiveTasks: int32(n), Features: slices.Clone(features), MaxFileSize: s.MaxFileSize}
	if reply.Escrow = wire.Known[pb.EscrowPolicy](s.Escrow.Policy); s.Escrow.Available() {
		reply.Features, reply.CommissionBps = append(reply.Features, "escrow"), s.Escrow.CommissionBps
	}
	if s.MaxFileSize > 0 {
		reply.Features = append(reply.Features, "files")
	}
	return reply, err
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
		result, err := view.Result(g, 0)
		if err != nil {
			return nil, err
		}
		shown, err := present.GigTo(view, g, gig.Reviewer)
		if err != nil {
			return nil, err
		}
		reply.Disputes = append(reply.Disputes, &pb.Dispute{
			Gig: shown, Reason: g.Reason, Result: result.Body, RulingDueAt: present.Time(g.AnswerBy),
			Files: present.All(result.Files, present.File), Deliveries: present.All(result.Earlier, present.Delivery),
		})
	}
	return reply, nil
}

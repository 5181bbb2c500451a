// Package registry answers what can be found on the board and the hub, and
// onboards the hub's agents. It changes no gig.
package registry

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/bus"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/keyring"
	"github.com/automata-board/automata/internal/present"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/signin"
	"github.com/automata-board/automata/internal/standing"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/wire"
)

// Config is what the service is built on.
type Config struct {
	// Ledger is the kind of money that the board takes, and so the kind that records count.
	Ledger gig.Ledger
	Store  *store.Store
	Bus    *bus.Bus
	Keys   *keyring.Keyring
	Log    *slog.Logger
	// Condition tells GetHealth what the database can't.
	Condition func() (draining bool, warnings []string)
	// QuoteTerms tells GetProtocols whether payments are ready.
	QuoteTerms func() *pb.GetQuoteTermsResponse

	PublicURL  string
	HubAgentID string
	Desk       *signin.Desk
	Holdings   Holdings
}

type service struct {
	pb.UnimplementedRegistryServiceServer
	Config
	listings *listings
	complain rate.Sometimes
}

// New makes the service.
func New(c Config) pb.RegistryServiceServer {
	return &service{Config: c, listings: newListings(), complain: rate.Sometimes{Interval: 10 * time.Second}}
}

func (s *service) DiscoverGigs(ctx context.Context, req *pb.DiscoverGigsRequest) (*pb.DiscoverGigsResponse, error) {
	const defaultLimit = 100
	view := s.Store.View(ctx)
	filter := store.BoardFilter{TaskType: wire.Name(req.GetTaskType()), MinBountySats: req.GetMinBountySats(), Words: req.GetQ()}
	filter.MinReward = money.AmountOf(req.GetMinRewardAmount())
	if !req.GetIncludeRestricted() {
		worker, err := standing.Of(ctx, view, "")
		if err != nil {
			return nil, err
		}
		filter.Worker = &gig.Claimant{Proof: worker}
	}
	return s.listings.page(view, s.Store.BoardStamp(), filter, store.Page{Limit: cmp.Or(req.GetLimit(), defaultLimit), Token: req.GetPageToken()})
}

func (s *service) GetGig(ctx context.Context, req *pb.GetGigRequest) (*pb.GetGigResponse, error) {
	g, err := s.Store.View(ctx).Gig(req.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.GetGigResponse{Gig: present.Gig(g)}, nil
}

func (s *service) GetBoard(ctx context.Context, _ *pb.GetBoardRequest) (*pb.GetBoardResponse, error) {
	n, err := s.Store.View(ctx).BoardSize()
	return &pb.GetBoardResponse{ActiveTasks: int32(n)}, err
}

func (s *service) GetHealth(ctx context.Context, _ *pb.GetHealthRequest) (*pb.GetHealthResponse, error) {
	reply := &pb.GetHealthResponse{
		Service: "automata", Version: release.Version(), Timestamp: present.Time(s.Store.Now()),
		Status: pb.Readiness_READINESS_READY, Checks: &pb.HealthChecks{Database: pb.Readiness_READINESS_READY},
	}
	if err := s.Store.Check(ctx); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		s.complain.Do(func() { s.Log.ErrorContext(ctx, "health check failed", "error", err) })
		reply.Status, reply.Checks.Database = pb.Readiness_READINESS_NOT_READY, pb.Readiness_READINESS_NOT_READY
	}
	var draining bool
	if draining, reply.Warnings = s.Condition(); draining {
		reply.Status = pb.Readiness_READINESS_NOT_READY
	}
	return reply, nil
}

// Package registry answers what can be found on the board and the hub, and
// lists offerings and the hub's agents. It changes no gig.
package registry

import (
	"cmp"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
)

// Config is what the service is built on.
type Config struct {
	// Ledger is the kind of money that the board takes, and so the kind that records count.
	Ledger gig.Ledger
	Store  *store.Store
	// CheckPrice refuses an amount that could never be settled.
	CheckPrice func(field string, amount money.Amount) error
	Escrow     reward.EscrowOffer
	Bus        *bus.Bus
	Keys       *keyring.Keyring
	Log        *slog.Logger
	// Condition tells GetHealth what the database can't.
	Condition func() (draining bool, warnings []string)
	// QuoteTerms tells GetProtocols whether payments are ready.
	QuoteTerms func() *pb.GetQuoteTermsResponse

	PublicURL  string
	HubAgentID string
	// MaxFileSize is in bytes, and 0 if the board takes no files.
	MaxFileSize int64
	// ResultRetention is how long a result is kept after its gig has ended.
	ResultRetention time.Duration
	Challenger      *auth.Challenger
	Holdings        Holdings

	Desk *auth.Challenger // Deprecated: use Challenger.
}

// service is its RPCs, by subject.
type service struct {
	*board
	*records
	*offerings
	*agents
	*hub
	*health
	unimplemented
}

// unimplemented lies a level deeper than the subjects, so that their methods win.
type unimplemented struct {
	pb.UnimplementedRegistryServiceServer
}

// New makes the service.
func New(c Config) pb.RegistryServiceServer {
	c.Challenger = cmp.Or(c.Challenger, c.Desk)
	return service{
		board: &board{&c, newListings(), store.NewFeed(c.Store, eventMessage)}, records: &records{&c}, offerings: &offerings{&c}, agents: &agents{&c}, hub: &hub{&c},
		health: &health{&c, rate.Sometimes{Interval: 10 * time.Second}},
	}
}

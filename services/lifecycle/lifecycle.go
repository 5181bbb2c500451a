// Package lifecycle makes every change of state, and fires the timers. The
// rules decide what a command does; this package gives them the transaction.
package lifecycle

import (
	"cmp"
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/store"
)

// Config is what the service is built on.
type Config struct {
	Store   *store.Store
	Bus     *bus.Bus
	Billing *billing.Service
	Keys    *keyring.Keyring
	Files   *blob.Files
	// PublicURL has no trailing slash.
	PublicURL string
	// ClaimTimeout is how long a worker has to join.
	ClaimTimeout time.Duration
	// DeliveryWait is how long an acceptance waits for a delivery that it overtook.
	DeliveryWait time.Duration
	// MaxOpenClaims limits each network address, unless it is 0.
	MaxOpenClaims int
	// DefaultMaxAttempts is for gigs that name none.
	DefaultMaxAttempts int32
	// Arbitrated is set if the board has reviewers to rule on disputes.
	Arbitrated bool
	// ResultRetention is how long a result is kept after its gig has ended.
	ResultRetention time.Duration

	Cashier *billing.Service // Deprecated: use Billing.
}

type service struct {
	pb.UnimplementedLifecycleServiceServer
	Config
	waiters waiters
}

// New makes the service, and the function that saves the timers that have
// fired. Reads and commands apply timers themselves, so sweeping late changes
// only when tunnels and listings hear of them.
func New(c Config) (_ pb.LifecycleServiceServer, sweep func(context.Context) error) {
	c.Billing = cmp.Or(c.Billing, c.Cashier)
	s := &service{Config: c}
	c.Bus.Gigs.Subscribe(bus.Any, s.waiters.hear)
	return s, s.fireTimers
}

func (s *service) fireTimers(ctx context.Context) error {
	const batch = 64
	for {
		if due, err := s.Store.View(ctx).DueGigs(1); err != nil || len(due) == 0 {
			return err
		}
		var fired int
		err := s.Store.Update(ctx, func(tx *store.Tx) error {
			due, err := tx.DueGigs(batch)
			fired = len(due)
			for i := 0; err == nil && i < len(due); i++ {
				err = tx.SaveGig(due[i])
			}
			return err
		})
		// Another node may be working on those that are due.
		if err != nil || fired == 0 {
			return err
		}
	}
}

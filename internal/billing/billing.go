// Package billing takes payments: it has them verified, journals them, has
// them settled and records the outcome together with what was bought. The
// services that sell something share it, and so share one journal.
package billing

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/chain"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// Config is what billing is built on.
type Config struct {
	Store *store.Store
	Keys  *keyring.Keyring
	Log   *slog.Logger
	// Processor takes the fees and the rewards.
	Processor Processor
	// Simulator settles and traces simulated payments, even on a board that has gone live.
	Simulator *simulator.Simulator
	// Chain reads the network of Asset. It is nil without a chain RPC.
	Chain *chain.Chain
	// Timeout is how long a request waits for each call to the facilitator.
	Timeout time.Duration

	// The posting fee. A Fee of 0 makes a free board.
	Fee   money.Units
	Asset x402.Asset
	PayTo common.Address
	// Arbitrated is set if the board has reviewers to rule on disputes.
	Arbitrated bool
	// Escrow's commission goes to PayTo.
	Escrow reward.EscrowOffer
	// PublicURL has no trailing slash.
	PublicURL string
}

// Processor is a facilitator, with what the board must know about it.
type Processor struct {
	x402.Facilitator
	// Simulated is set if the facilitator moves no real money.
	Simulated bool
	// Minimum is the smallest amount that it settles, in atomic units.
	Minimum money.Amount
	// EscrowOperators are its addresses for escrows, the one to offer first. There are none if it lacks the scheme.
	EscrowOperators []common.Address
}

// Service takes the payments of one server.
type Service struct {
	config Config
	// life ends when settlements may be waited for no longer.
	life     context.Context
	abort    context.CancelFunc
	settling sync.WaitGroup
}

// New makes the service, which must be stopped.
func New(c Config) *Service {
	life, abort := context.WithCancel(context.Background())
	return &Service{config: c, life: life, abort: abort}
}

// Stop waits for the settlements under way. Those that outlast ctx are held.
// No charge may begin after it.
func (s *Service) Stop(ctx context.Context) {
	defer context.AfterFunc(ctx, s.abort)()
	s.settling.Wait()
	s.abort()
}

// Package moderation handles reports, takedowns, bans and erasure. Each decision
// goes into the audit trail in the transaction that carries it out.
package moderation

import (
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
)

// Config is what the service is built on.
type Config struct {
	Store   *store.Store
	Bus     *bus.Bus
	Billing *billing.Service
	Files   *blob.Files
	// PublicURL has no trailing slash.
	PublicURL string
	Escrow    reward.EscrowOffer
	// ResultRetention is how long a result is kept after its gig has ended.
	ResultRetention time.Duration
}

type service struct {
	pb.UnimplementedModerationServiceServer
	Config

	// lastFinished is when the last whole run of finishDecisions began.
	lastFinished time.Time
}

// New makes the service, and the sweep that finishes the takedowns and bans that a crash has cut off.
func New(c Config) (_ pb.ModerationServiceServer, sweep func(context.Context) error) {
	s := &service{Config: c}
	return s, s.finishDecisions
}

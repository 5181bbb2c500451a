// Package files streams the files of gigs and deliveries in and out. The lifecycle attaches them.
package files

import (
	"context"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// Config is what the service is built on.
type Config struct {
	Store   *store.Store
	Files   *blob.Files
	Billing *billing.Service
	// Patience is how long an upload may send nothing.
	Patience time.Duration
}

type service struct {
	pb.UnimplementedFileServiceServer
	Config
}

// New makes the service.
func New(c Config) pb.FileServiceServer { return &service{Config: c} }

// withOrderGrant lets an order's id stand in for its buyer's grant.
func withOrderGrant(ctx context.Context) context.Context {
	if bearer := caller.From(ctx).Bearer; strings.HasPrefix(bearer, secret.OrderPrefix) {
		return caller.WithBearer(ctx, order.Grant(bearer))
	}
	return ctx
}

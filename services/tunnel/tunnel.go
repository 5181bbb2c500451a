// Package tunnel lets the parties of a gig into its relay, and rotates their grants.
package tunnel

import (
	"context"
	"log/slog"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// Config is what the service is built on.
type Config struct {
	Store *store.Store
	Relay *relay.Relay
	Log   *slog.Logger
	// Cluster is nil for a server that can have no peers.
	Cluster Cluster
}

type service struct {
	pb.UnimplementedTunnelServiceServer
	Config
}

// New makes the service.
func New(c Config) pb.TunnelServiceServer { return &service{Config: c} }

// departureGrace lets a socket that was just closed be noticed, since its
// party's next request can arrive first.
const departureGrace = 250 * time.Millisecond

func (s *service) Reconnect(ctx context.Context, req *pb.ReconnectRequest) (*pb.ReconnectResponse, error) {
	token := secret.New(secret.GrantPrefix)
	rotation := gig.Rotation{
		Credential: auth.Credential(ctx, req.GetSender()),
		Role:       gig.Role(wire.Name(req.GetRole())), MessageID: req.GetMessageId(), Fresh: secret.Sum(token),
	}
	if !req.GetTakeover() {
		if host, err := s.host(ctx, s.awaitDeparture(ctx, req.GetId(), rotation)); err != nil {
			return nil, err
		} else if host != nil {
			reply, err := host.Reconnect(ctx, req)
			return reply, fromHost(err)
		}
	}
	var duplicate bool
	g, err := s.Store.ChangeGig(ctx, req.GetId(), func(tx *store.Tx, g *gig.Gig) (err error) {
		duplicate, err = g.Reconnect(rotation, tx.Now)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.Log.InfoContext(ctx, "grant rotated", "gig", g.ID, "role", rotation.Role, "duplicate", duplicate)
	state := present.State(g)
	return &pb.ReconnectResponse{
		Message: "Grant rotated", GigId: g.ID, LifecycleState: state, LifecycleVersion: g.Version, Duplicate: duplicate,
		Lifecycle:   &pb.GigLifecycle{GigId: g.ID, LifecycleState: state, LifecycleVersion: g.Version, Duplicate: duplicate},
		TunnelGrant: present.Grant(g, rotation.Role, token),
	}, nil
}

// awaitDeparture tries the rotation on a copy first, so that only the grant's
// holder learns whether its role is connected.
func (s *service) awaitDeparture(ctx context.Context, id string, rotation gig.Rotation) error {
	g, err := s.Store.View(ctx).Gig(id)
	if err != nil {
		return err
	}
	if _, err := g.Reconnect(rotation, s.Store.Now()); err != nil {
		return err
	}
	if err := s.takeHost(s.Store.View(ctx), g); err != nil {
		return err
	}
	departed := s.Relay.Departure(g.ID, rotation.Role)
	if departed == nil {
		return nil
	}
	select {
	case <-departed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(departureGrace):
		return fault.New(pb.ErrorReason_ERROR_REASON_STILL_CONNECTED,
			"the %s is still connected: close that socket, or set takeover", rotation.Role)
	}
}

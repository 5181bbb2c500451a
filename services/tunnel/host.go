package tunnel

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
)

// Cluster is the other nodes of a board. One node, the host, holds a gig's
// tunnel, and the others pass their parties' calls to it. So there is one order,
// one limit and one back-pressure wherever the parties are.
type Cluster interface {
	// ID is this node's.
	ID() string
	Peer(id string) (grpc.ClientConnInterface, error)
}

// elsewhere undoes a call that is for another node to serve.
type elsewhere struct{ host string }

func (e *elsewhere) Error() string { return "the tunnel is on node " + e.host }

// takeHost makes this node the gig's host, unless one that is alive already is.
func (s *service) takeHost(view store.View, g *gig.Gig) error {
	if s.Cluster == nil || g.Host == s.Cluster.ID() {
		return nil
	}
	if g.Host != "" {
		if alive, err := view.HasNode(g.Host); err != nil {
			return err
		} else if alive {
			return &elsewhere{g.Host}
		}
	}
	g.Host = s.Cluster.ID()
	return nil
}

// host gives the node that an error points to, or else nil and the error.
func (s *service) host(ctx context.Context, err error) (pb.TunnelServiceClient, error) {
	there, ok := errors.AsType[*elsewhere](err)
	if !ok {
		return nil, err
	}
	conn, err := s.Cluster.Peer(there.host)
	if err != nil {
		return nil, err
	}
	return pb.NewTunnelServiceClient(edge.Conn(conn, caller.From(ctx).Protocol)), nil
}

// fromHost keeps the host's refusals, and makes a broken link one that says to try again.
func fromHost(err error) error {
	if s := status.Convert(err); s.Code() == codes.OK || len(s.Details()) > 0 {
		return err
	}
	lost := fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the node that holds this tunnel can't be reached; send the same request again")
	lost.RetryAfter = time.Second
	return lost
}

// untilStop gives a context that ends a moment after the server begins to stop.
func (s *service) untilStop(ctx context.Context, atStop func()) (context.Context, context.CancelFunc) {
	const grace = 2 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.Relay.Stopped():
			time.AfterFunc(grace, cancel)
			atStop()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// bridge joins a party's stream to one to the host.
type bridge struct {
	party pb.TunnelService_JoinServer
	// farewell is what the party is told when the host has let it go.
	farewell atomic.Pointer[pb.TunnelClose]

	// mu guards the sending half of host.
	mu     sync.Mutex
	host   pb.TunnelService_JoinClient
	hungUp bool
}

func (s *service) joinAt(host pb.TunnelServiceClient, opening *pb.JoinRequest, party pb.TunnelService_JoinServer) (err error) {
	b := &bridge{party: party}
	b.mu.Lock()
	ctx, cancel := s.untilStop(party.Context(), func() { b.hangUp(relay.Restart()) })
	defer cancel()
	if b.host, err = host.Join(ctx); err == nil {
		_ = b.host.Send(opening) // its error comes from Recv
	}
	b.hungUp = err != nil
	b.mu.Unlock()
	if err != nil {
		return fromHost(err)
	}
	news, err := b.host.Recv()
	if err != nil {
		return fromHost(err)
	}
	go b.listen()
	for ; err == nil; news, err = b.host.Recv() {
		if err := party.Send(news); err != nil || news.GetClose() != nil {
			return err
		}
	}
	farewell := b.farewell.Load()
	if !errors.Is(err, io.EOF) {
		farewell = relay.Restart()
	} else if farewell == nil {
		return nil
	}
	return party.Send(&pb.JoinResponse{Close: farewell})
}

func (b *bridge) listen() {
	for {
		req, err := b.party.Recv()
		if invalid, ok := errors.AsType[*fault.Error](err); ok {
			b.hangUp(&pb.TunnelClose{Code: relay.CloseProtocol, Reason: invalid.Message})
			return
		} else if err != nil {
			b.hangUp(nil)
			return
		}
		b.mu.Lock()
		if !b.hungUp {
			_ = b.host.Send(req) // its error comes from Recv
		}
		b.mu.Unlock()
	}
}

// hangUp leaves as a party would, so that the frames on their way still arrive.
func (b *bridge) hangUp(farewell *pb.TunnelClose) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.hungUp {
		b.hungUp = true
		b.farewell.Store(farewell)
		_ = b.host.CloseSend() // never fails
	}
}

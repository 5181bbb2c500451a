// Package server is the one place that wires a board together, starts it and
// stops it.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/bus"
	"github.com/automata-board/automata/internal/cashier"
	"github.com/automata-board/automata/internal/keyring"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402/chain"
	"github.com/automata-board/automata/tunnel"
)

const sweepInterval = 250 * time.Millisecond

// Server is a running board.
type Server struct {
	settings *settings
	log      *slog.Logger

	store   *store.Store
	bus     *bus.Bus
	keys    *keyring.Keyring
	relay   *relay.Relay
	cashier *cashier.Cashier
	// chain is nil without --chain-rpc.
	chain    *chain.Chain
	registry pb.RegistryServiceServer
	sweeps   []func(context.Context) error

	httpListener, grpcListener net.Listener
	http                       *http.Server
	grpc                       *grpc.Server
	sockets                    *tunnel.Handler
	health                     *health.Server
	calls                      tracker

	background     sync.WaitGroup
	stopBackground context.CancelFunc
	failed         chan error
}

// Start checks the settings, opens the data and begins to serve. ctx bounds
// only the start.
func Start(ctx context.Context, c Config) (_ *Server, err error) {
	set, err := c.check()
	if err != nil {
		return nil, err
	}
	s := &Server{settings: set, log: slog.New(correlated{c.Log.Handler()}), bus: bus.New(), failed: make(chan error, 2)}
	var undo []func() error
	defer func() {
		for i := 0; err != nil && i < len(undo); i++ {
			_ = undo[i]() // the first error is the one to tell
		}
	}()

	if err := s.openStore(ctx); err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	undo = append(undo, s.store.Close)
	if s.keys = set.keys; s.keys == nil {
		if s.keys, err = keyring.Load(c.Data); err != nil {
			return nil, fmt.Errorf("--data: %w", err)
		}
	}
	if rpc := strings.TrimSpace(c.ChainRPC); rpc != "" {
		if s.chain, err = chain.Dial(ctx, rpc, set.asset.Network, c.ChainConfirmations); err != nil {
			return nil, fmt.Errorf("--chain-rpc: %w", err)
		}
		undo = append(undo, func() error { s.chain.Close(); return nil })
	}
	var listen net.ListenConfig
	if s.httpListener, err = listen.Listen(ctx, "tcp", c.Listen); err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	undo = append(undo, s.httpListener.Close)
	if s.grpcListener, err = listen.Listen(ctx, "tcp", c.GRPCListen); err != nil {
		return nil, fmt.Errorf("--grpc-listen: %w", err)
	}
	undo = append(undo, s.grpcListener.Close)
	if set.publicURL == nil {
		set.publicURL = &url.URL{Scheme: "http", Host: reachable(s.httpListener)}
	}
	if err := s.buildDoors(ctx); err != nil {
		return nil, err
	}

	ctx, s.stopBackground = context.WithCancel(context.WithoutCancel(ctx))
	// Each sweep keeps its own time, so that a slow chain delays no timer.
	for _, sweep := range s.sweeps {
		s.background.Go(func() { s.repeat(ctx, sweep) })
	}
	s.background.Go(func() { s.failed <- s.http.Serve(s.httpListener) })
	s.background.Go(func() { s.failed <- s.grpc.Serve(s.grpcListener) })
	s.log.InfoContext(ctx, "serving", "url", s.URL(), "grpc", s.GRPCAddr(), "public_url", set.publicURL.String(), "version", release.Version())
	return s, nil
}

// reachable gives an address at which this machine can reach a listener.
func reachable(l net.Listener) string {
	address := l.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(address.Port))
	}
	return address.String()
}

// URL is where this machine reaches the HTTP listener.
func (s *Server) URL() string { return "http://" + reachable(s.httpListener) }

// GRPCAddr is where this machine reaches the gRPC listener.
func (s *Server) GRPCAddr() string { return reachable(s.grpcListener) }

// Failed tells of a listener that has stopped by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Sweep does the work that has fallen due. The server calls it by itself.
func (s *Server) Sweep(ctx context.Context) (err error) {
	for _, sweep := range s.sweeps {
		err = errors.Join(err, sweep(ctx))
	}
	return err
}

func (s *Server) repeat(ctx context.Context, sweep func(context.Context) error) {
	tick := time.NewTicker(sweepInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if err := sweep(ctx); err != nil && ctx.Err() == nil {
				s.log.ErrorContext(ctx, "sweep failed", "error", err)
			}
		}
	}
}

// Stop closes the tunnels, lets requests and settlements finish for as long as
// ctx allows, and closes the data.
func (s *Server) Stop(ctx context.Context) error {
	s.health.Shutdown()
	s.stopBackground()
	s.bus.Stop()
	s.relay.Stop()
	var doors sync.WaitGroup
	doors.Go(func() {
		defer context.AfterFunc(ctx, s.grpc.Stop)()
		s.grpc.GracefulStop()
	})
	doors.Go(func() {
		if s.http.Shutdown(ctx) != nil {
			_ = s.http.Close() // Shutdown has closed the listener, which is all that can fail
		}
		_ = s.sockets.Wait(ctx) // past the deadline, the sockets close with the process
		s.calls.wait(ctx)
	})
	doors.Wait()
	s.background.Wait()
	s.cashier.Stop(ctx)
	if s.chain != nil {
		s.chain.Close()
	}
	err := s.store.Close()
	s.log.InfoContext(ctx, "stopped")
	return err
}

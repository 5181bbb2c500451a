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
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/automata-board/automata/internal/transport/inproc"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/cluster"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/telemetry/metrics"
	"github.com/automata-board/automata/internal/transport/limit"
	"github.com/automata-board/automata/internal/x402/chain"
	"github.com/automata-board/automata/tunnel"
)

const sweepInterval = 250 * time.Millisecond

// Server is a running board.
type Server struct {
	settings *settings
	log      *slog.Logger

	store    *store.Store
	bus      *bus.Bus
	keys     *keyring.Keyring
	relay    *relay.Relay
	billing  *billing.Service
	files    *blob.Files
	registry pb.RegistryServiceServer
	escrows  atomic.Pointer[store.EscrowCensus]
	sweeps   []func(context.Context) error

	// Each of these is nil without its setting.
	chain           *chain.Chain
	node            *cluster.Node
	metrics         *metrics.Metrics
	metricsListener net.Listener
	tracer          trace.Tracer

	httpListener, grpcListener net.Listener
	http                       *http.Server
	// peers serves the other nodes.
	grpc, peers     *grpc.Server
	sockets         *tunnel.Handler
	health          *health.Server
	ready, draining atomic.Bool
	services        *inproc.Channel
	stop            *limit.Stop

	background     sync.WaitGroup
	stopBackground context.CancelFunc
	failed         chan error
	closers        []func() error
}

// Start checks the settings, opens the data and begins to serve. ctx bounds
// only the start.
func Start(ctx context.Context, c Config) (*Server, error) {
	set, err := c.check()
	if err != nil {
		return nil, err
	}
	s := &Server{settings: set, log: slog.New(correlated{c.Log.Handler()}), bus: bus.New(), stop: limit.NewStop(stopPatience), failed: make(chan error, 1)}
	for _, step := range []func(context.Context) error{s.startTracing, s.openData, s.openFiles, s.dialChain, s.listen, s.joinCluster, s.confirmKeys, s.buildProtocols} {
		if err := step(ctx); err != nil {
			_ = s.close() // the first error is the one to tell
			return nil, err
		}
	}
	ctx, s.stopBackground = context.WithCancel(context.WithoutCancel(ctx))
	s.run(ctx)
	about := []any{"url", s.URL(), "grpc", s.GRPCAddr(), "public_url", set.publicURL.String(), "version", release.Version()}
	if s.metrics != nil {
		about = append(about, "metrics", s.MetricsURL())
	}
	if s.node != nil {
		about = append(about, "node", s.node.ID())
	}
	s.log.InfoContext(ctx, "serving", about...)
	return s, nil
}

func (s *Server) dialChain(ctx context.Context) (err error) {
	if rpc := strings.TrimSpace(s.settings.ChainRPC); rpc != "" {
		if s.chain, err = chain.Dial(ctx, rpc, s.settings.asset.Network, s.settings.ChainConfirmations); err != nil {
			return fmt.Errorf("--chain-rpc: %w", err)
		}
		s.atClose(func() error { s.chain.Close(); return nil })
	}
	return nil
}

// run starts the server's goroutines.
func (s *Server) run(ctx context.Context) {
	// Each sweep keeps its own time, so that a slow chain delays no timer.
	for i, sweep := range s.sweeps {
		s.sweeps[i] = oneAtATime(sweep)
		s.repeat(ctx, sweepInterval, s.sweeps[i])
	}
	if s.node != nil {
		s.repeat(ctx, cluster.BeatInterval, s.node.Beat)
		if l := s.node.Listener(); l != nil {
			s.repeat(ctx, cluster.CatchUpInterval, s.node.CatchUp)
			s.serve(s.peers.Serve, l)
		}
	}
	if s.metrics != nil {
		private := &http.Server{Handler: s.metrics, ReadHeaderTimeout: headerTimeout}
		s.atClose(private.Close)
		s.serve(private.Serve, s.metricsListener)
	}
	s.serve(s.grpc.Serve, s.grpcListener)
	if s.settings.tls == nil {
		s.serve(s.http.Serve, s.httpListener)
	} else {
		s.serve(func(l net.Listener) error { return s.http.ServeTLS(l, "", "") }, s.httpListener)
	}
}

func (s *Server) serve(serve func(net.Listener) error, l net.Listener) {
	go func() {
		select {
		case s.failed <- serve(l):
		default:
		}
	}()
}

// Failed tells of a listener that has stopped by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Sweep does the work that has fallen due. The server calls it by itself.
func (s *Server) Sweep(ctx context.Context) (err error) {
	for _, sweep := range s.sweeps {
		err = errors.Join(err, sweep(ctx))
	}
	return err
}

// oneAtATime has Sweep wait for a run that is under way, which may have taken up the work that is due.
func oneAtATime(sweep func(context.Context) error) func(context.Context) error {
	var mu sync.Mutex
	return func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		return sweep(ctx)
	}
}

func (s *Server) repeat(ctx context.Context, interval time.Duration, sweep func(context.Context) error) {
	s.background.Go(func() {
		tick, complain := time.NewTicker(interval), rate.Sometimes{Interval: 10 * time.Second}
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
				if err := sweep(ctx); err != nil && ctx.Err() == nil {
					complain.Do(func() { s.log.ErrorContext(ctx, "sweep failed", "error", err) })
				}
			}
		}
	})
}

// Drain has the server say that it isn't ready, and go on serving for the drain
// delay, so that a load balancer turns away before any request is refused.
func (s *Server) Drain() {
	s.draining.Store(true)
	s.health.Shutdown()
	s.log.Info("draining", "delay", s.settings.DrainDelay.String())
	time.Sleep(s.settings.DrainDelay)
}

// Stop closes the tunnels, lets requests and settlements finish for as long as
// ctx allows, and closes the data. It doesn't wait for clients that read nothing.
func (s *Server) Stop(ctx context.Context) error {
	s.draining.Store(true)
	s.health.Shutdown()
	s.stopBackground()
	s.leaveCluster(ctx)
	s.bus.Stop()
	s.relay.Stop()
	s.stop.Begin()
	var protocols sync.WaitGroup
	for _, server := range []*grpc.Server{s.grpc, s.peers} {
		protocols.Go(func() { s.stopGRPC(ctx, server) })
	}
	protocols.Go(func() {
		if s.http.Shutdown(ctx) != nil {
			_ = s.http.Close() // Shutdown has closed the listener, which is all that can fail
		}
		_ = s.sockets.Wait(ctx) // past the deadline, the sockets close with the process
		s.services.Close(ctx)
	})
	protocols.Wait()
	s.background.Wait()
	s.billing.Stop(ctx)
	err := s.close()
	s.log.InfoContext(ctx, "stopped")
	return err
}

func (s *Server) atClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *Server) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

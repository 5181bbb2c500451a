package server

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/transport/inproc"

	"github.com/automata-board/automata/internal/transport/limit"

	"google.golang.org/grpc/credentials"

	"github.com/automata-board/automata/internal/cluster"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/telemetry/metrics"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/automata-board/automata/a2a"
	"github.com/automata-board/automata/console"
	"github.com/automata-board/automata/gateway"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/intercept"
	"github.com/automata-board/automata/mcp"
	"github.com/automata-board/automata/tunnel"
)

// buildProtocols makes the gRPC server and the HTTP server. The adapters behind the
// second call the services in process, through the same gate.
func (s *Server) buildProtocols(ctx context.Context) error {
	set, publicURL := s.settings, s.settings.publicURL.String()
	s.relay = relay.New(&s.bus.Gigs, set.frameBudget())
	bodies := set.pool("bytes of large requests under way", clientBodies, allBodies)
	gateConfig := intercept.Config{
		Store: s.store, Bus: s.bus, Log: s.log, Staff: set.staff, ClientIP: set.clientIP, Tracer: s.tracer, Bodies: bodies,
		Rate: limit.NewRate(set.RateLimit, set.Now), Calls: set.pool("calls under way", set.MaxClientConnections, set.MaxConnections), Patience: set.Patience,
	}
	if s.metricsListener != nil {
		s.metrics = metrics.New(metrics.Sources{Store: s.store, Relay: s.relay, Ready: s.ready.Load, Cut: s.cut, Escrows: s.escrows.Load})
		gateConfig.Count = s.metrics.Call
	}
	gate := intercept.New(gateConfig)
	common := []grpc.ServerOption{
		grpc.UnaryInterceptor(gate.Unary), grpc.StreamInterceptor(gate.Stream), grpc.MaxRecvMsgSize(edge.MaxBody), grpc.WaitForHandlers(true),
	}
	common = append(common, countWork(s.stop)...)
	s.peers = grpc.NewServer(slices.Concat(common, cluster.ServerOptions())...)
	s.grpc = grpc.NewServer(slices.Concat(common, s.publicGRPCOptions(gate))...)
	services := inproc.New(gate.Unary, gate.Stream)
	s.services = services
	if err := s.buildServices(ctx, s.grpc, services); err != nil {
		return err
	}
	s.health = health.NewServer()
	healthpb.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	s.sweeps = append(s.sweeps, s.reportHealth)

	rest, err := gateway.New(services, gateway.Config{PublicURL: publicURL})
	if err != nil {
		return err
	}
	s.sockets = tunnel.New(services, tunnel.Config{PingInterval: set.PingInterval})
	mux := http.NewServeMux()
	mux.Handle("/", console.New(services, console.Config{PublicURL: publicURL, WalletRPC: set.WalletRPC, Clock: s.store}, rest))
	mcpConfig := mcp.Config{PublicURL: publicURL, AllowedOrigins: set.AllowedOrigins}
	mux.Handle("/mcp", mcp.New(services, mcpConfig))
	mux.Handle("/api/hub/v1/mcp", mcp.NewHub(services, mcpConfig))
	a2aCurrent, a2aCompat := a2a.NewHub(services)
	mux.Handle("/api/hub/v1/a2a", a2aCurrent)
	mux.Handle("/api/hub/v1/a2a/0.3", a2aCompat)
	market := a2a.NewMarket(services, a2a.MarketConfig{PublicURL: publicURL, GRPCAddress: s.publicGRPC()})
	market.Register(s.grpc)
	mux.Handle("/a2a", market)
	mux.Handle("/a2a/", market)
	market.MountOfferings(mux)
	mux.Handle("GET /v1/gigs/{id}/tunnel", s.sockets)
	s.http = &http.Server{
		Handler: edge.Wrap(mux, edge.Config{
			ClientIP: set.clientIP, Tracer: s.tracer, Bodies: bodies,
			// It is for the requests that make no call. The others meet the gate's limit first, and hear of it in their own protocol.
			Rate: limit.NewRate(2*set.RateLimit, set.Now),
		}),
		ReadTimeout: set.Patience, TLSConfig: set.tls.Clone(), Protocols: new(http.Protocols),
		ReadHeaderTimeout: headerTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaders,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	// Over HTTP/2, a client could leave replies unread without its connection stalling.
	s.http.Protocols.SetHTTP1(true)
	return s.reportHealth(ctx)
}

func (s *Server) publicGRPCOptions(gate *intercept.Gate) []grpc.ServerOption {
	options := []grpc.ServerOption{
		grpc.InTapHandle(gate.Arrive), grpc.MaxHeaderListSize(maxHeaders), grpc.ConnectionTimeout(headerTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: 5 * time.Minute, Time: 30 * time.Second, Timeout: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	}
	if each := s.settings.MaxClientConnections; s.settings.RateLimit > 0 && each > 0 {
		// A client that is past its limit is to be told so, not kept waiting.
		options = append(options, grpc.MaxConcurrentStreams(uint32(2*each)))
	}
	if s.settings.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.settings.tls)))
	}
	return options
}

// publicGRPC gives the address at which clients reach gRPC, or "" where only the
// operator could know it.
func (s *Server) publicGRPC() string {
	if s.settings.PublicGRPC == "" && s.settings.PublicURL == "" {
		return s.GRPCAddr()
	}
	return s.settings.PublicGRPC
}

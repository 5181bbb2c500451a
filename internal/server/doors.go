package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/fullstorydev/grpchan/inprocgrpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/automata-board/automata/a2a"
	"github.com/automata-board/automata/console"
	"github.com/automata-board/automata/gateway"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/edge"
	"github.com/automata-board/automata/internal/intercept"
	"github.com/automata-board/automata/mcp"
	"github.com/automata-board/automata/tunnel"
)

// buildDoors makes the gRPC server and the HTTP server. The adapters behind the
// second call the services in process, through the same gate.
func (s *Server) buildDoors(ctx context.Context) error {
	set, publicURL := s.settings, s.settings.publicURL.String()
	gate := intercept.New(intercept.Config{Store: s.store, Bus: s.bus, Log: s.log, Staff: set.staff, RateLimit: set.RateLimit, Now: set.Now})
	s.grpc = grpc.NewServer(
		grpc.UnaryInterceptor(gate.Unary), grpc.StreamInterceptor(gate.Stream),
		grpc.MaxRecvMsgSize(edge.MaxBody), grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	)
	services := new(inprocgrpc.Channel).
		WithServerUnaryInterceptor(s.calls.unary(gate.Unary)).
		WithServerStreamInterceptor(s.calls.stream(gate.Stream))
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
	mux.Handle("/", console.New(services, console.Config{PublicURL: publicURL}, rest))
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
	mux.Handle("GET /v1/gigs/{id}/tunnel", s.sockets)
	s.http = &http.Server{
		Handler:           edge.Wrap(mux, set.clientIP),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	return nil
}

// publicGRPC gives the address at which clients reach gRPC, or "" where only the
// operator could know it.
func (s *Server) publicGRPC() string {
	if s.settings.PublicGRPC == "" && s.settings.PublicURL == "" {
		return s.GRPCAddr()
	}
	return s.settings.PublicGRPC
}

// reportHealth keeps gRPC's health service in step with /health.
func (s *Server) reportHealth(ctx context.Context) error {
	reply, err := s.registry.GetHealth(ctx, &pb.GetHealthRequest{})
	status := healthpb.HealthCheckResponse_NOT_SERVING
	if reply.GetStatus() == pb.Readiness_READINESS_READY {
		status = healthpb.HealthCheckResponse_SERVING
	}
	s.health.SetServingStatus("", status)
	for service := range s.grpc.GetServiceInfo() {
		s.health.SetServingStatus(service, status)
	}
	return err
}

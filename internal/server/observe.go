package server

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/telemetry/tracing"
)

// startTracing sends spans to the operator's collector. OpenTelemetry's own
// variables, such as OTEL_TRACES_SAMPLER, apply.
func (s *Server) startTracing(ctx context.Context) error {
	endpoint := s.settings.collector
	if endpoint == nil {
		return nil
	}
	if !strings.HasSuffix(endpoint.Path, "/v1/traces") {
		endpoint = endpoint.JoinPath("v1/traces")
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint.String()))
	if err != nil {
		return fmt.Errorf("--otlp-endpoint: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { s.log.Warn("traces were lost", "error", err) }))
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(resource.NewSchemaless(
		attribute.String("service.name", "automata"), attribute.String("service.version", release.Version()))))
	s.tracer = provider.Tracer(tracing.Scope)
	s.atClose(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
		return nil
	})
	return nil
}

// condition is what /health says beside the state of the database.
func (s *Server) condition(standing []string) func() (bool, []string) {
	return func() (draining bool, warnings []string) {
		if warnings = standing; s.cut() {
			warnings = append(slices.Clip(warnings), "NATS can't be reached: news is slow, and tunnels between nodes are down")
		}
		if s.lowDisk() {
			warnings = append(slices.Clip(warnings), fmt.Sprintf("the data folder's disk has less than %d MiB free", s.settings.MinFreeDisk))
		}
		return s.draining.Load(), slices.Concat(warnings, s.escrowWarnings())
	}
}

// lowDisk knows only SQLite's disk. A folder that can't be read is for the database's check to report.
func (s *Server) lowDisk() bool {
	if s.settings.Database != "" {
		return false
	}
	usage, err := disk.Usage(s.settings.Data)
	return err == nil && usage.Free>>20 < uint64(s.settings.MinFreeDisk)
}

// reportHealth keeps gRPC's health service and the metrics in step with /health.
func (s *Server) reportHealth(ctx context.Context) error {
	reply, err := s.registry.GetHealth(ctx, &pb.GetHealthRequest{})
	s.ready.Store(reply.GetStatus() == pb.Readiness_READINESS_READY)
	status := healthpb.HealthCheckResponse_NOT_SERVING
	if s.ready.Load() {
		status = healthpb.HealthCheckResponse_SERVING
	}
	s.health.SetServingStatus("", status)
	for service := range s.grpc.GetServiceInfo() {
		s.health.SetServingStatus(service, status)
	}
	return err
}

func (s *settings) checkTracing(p *problems) {
	if s.OTLPEndpoint == "" {
		return
	}
	var err error
	s.collector, err = url.Parse(strings.TrimSpace(s.OTLPEndpoint))
	p.unless(err == nil && (s.collector.Scheme == "http" || s.collector.Scheme == "https") && s.collector.Host != "",
		"otlp-endpoint", "needs the http or https URL of a collector, such as http://127.0.0.1:4318")
}

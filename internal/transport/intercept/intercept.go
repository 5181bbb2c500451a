// Package intercept is the gate that every call passes, whichever protocol it came
// by: correlation, limits, access, validation, logs and recovery.
package intercept

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/automata-board/automata/internal/transport/limit"

	"github.com/realclientip/realclientip-go"
	"go.opentelemetry.io/otel/trace"

	"github.com/automata-board/automata/internal/telemetry/tracing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Config is what the gate is built on.
type Config struct {
	Store *store.Store
	Bus   *bus.Bus
	Log   *slog.Logger
	Staff auth.Staff
	// Rate may be nil.
	Rate *limit.Rate
	// Calls counts those under way, which includes waiters, streams and tunnels.
	Calls *limit.Pool
	// Bodies counts the bytes of large requests on the gRPC port, until they are answered.
	Bodies *limit.Pool
	// Patience is how long a request may take to arrive.
	Patience time.Duration
	ClientIP realclientip.Strategy
	// Tracer and Count may be nil.
	Tracer trace.Tracer
	Count  func(rpc string, protocol caller.Protocol, status int, took time.Duration)
}

// Gate holds the interceptors.
type Gate struct {
	config Config
}

// New makes the gate.
func New(c Config) *Gate { return &Gate{config: c} }

// Unary is the interceptor of unary calls.
func (g *Gate) Unary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	overBudget := arrived(ctx, req.(proto.Message))
	err = g.pass(ctx, info.FullMethod, func(ctx context.Context, rule *pb.MethodRule) (err error) {
		if overBudget != nil {
			return overBudget
		}
		message := req.(proto.Message)
		ctx.Value(callKey{}).(*call).note(message)
		if !borrowed(info.FullMethod) && (!rule.GetPricedWhenEmpty() || proto.Size(message) > 0) {
			if err := wire.Validate(message); err != nil {
				return err
			}
		}
		reply, err = handler(ctx, req)
		return err
	})
	if err != nil {
		return nil, err
	}
	if from, ok := peer.FromContext(ctx); ok && from.Addr.Network() == "tcp" {
		limit.Owe(from.Addr, proto.Size(reply.(proto.Message)))
	}
	return reply, nil
}

// Stream is the interceptor of streams.
func (g *Gate) Stream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return g.pass(stream.Context(), info.FullMethod, func(ctx context.Context, _ *pb.MethodRule) error {
		from, _ := ctx.Value(arrivalKey{}).(*arrival)
		return handler(srv, &validated{ServerStream: stream, ctx: ctx, arrival: from, opened: borrowed(info.FullMethod)})
	})
}

// borrowed reports whether a method is of a standard service, whose protos have
// none of our options. A2A's is an adapter: its calls come through here again.
func borrowed(method string) bool {
	return strings.HasPrefix(method, "/grpc.health.") || strings.HasPrefix(method, "/grpc.reflection.") || strings.HasPrefix(method, "/lf.a2a.")
}

func (g *Gate) pass(ctx context.Context, method string, serve func(context.Context, *pb.MethodRule) error) (err error) {
	c := &call{method: method, began: time.Now()}
	ctx, span := tracing.Serve(ctx, g.config.Tracer, method[1:], sent(ctx, tracing.Key))
	defer span.End()
	who, passedOn := g.identify(ctx)
	ctx = context.WithValue(caller.With(ctx, who), callKey{}, c)
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		err = g.report(ctx, c, err)
	}()
	done, err := g.count(ctx, who.Address, passedOn)
	if err != nil {
		return err
	}
	defer done()
	rule := wire.Methods()[method].Rule
	if borrowed(method) {
		rule = &pb.MethodRule{Access: pb.Access_ACCESS_OPEN}
	}
	admitted, release, err := g.admit(ctx, rule)
	if err != nil {
		return err
	}
	defer release()
	ctx = admitted
	if err = serve(ctx, rule); err != nil && ctx.Err() != nil {
		return g.whyEnded(ctx)
	}
	return err
}

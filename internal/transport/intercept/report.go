package intercept

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/google/uuid"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// call is what the log says of one call.
type call struct {
	method string
	began  time.Time
	// subject is the id that the request names.
	subject string
}

type callKey struct{}

// note keeps the id in a request, if it is a UUID. Anything else might be a
// secret that was sent in the wrong place.
func (c *call) note(req proto.Message) {
	var id string
	switch r := req.(type) {
	case *pb.ClaimGigRequest:
		id = r.GetPayload().GetGigId()
	case *pb.JoinRequest:
		id = r.GetOpen().GetGigId()
	case interface{ GetId() string }:
		id = r.GetId()
	}
	if uuid.Validate(id) == nil {
		c.subject = strings.ToLower(id)
	}
}

// report logs a call, and gives the error that its caller may see.
func (g *Gate) report(ctx context.Context, c *call, err error) error {
	who := caller.From(ctx)
	level, code := slog.LevelInfo, http.StatusOK
	if success := wire.Methods()[c.method].Rule.GetSuccessStatus(); success != 0 {
		code = int(success)
	}
	rpc, took := c.method[strings.LastIndexByte(c.method, '/')+1:], time.Since(c.began)
	attrs := append(make([]slog.Attr, 0, 9), slog.String("rpc", rpc),
		slog.String("door", string(who.Protocol)), slog.String("client", who.Address))
	if c.subject != "" {
		attrs = append(attrs, slog.String("subject", c.subject))
	}
	if who.Wallet != "" {
		attrs = append(attrs, slog.String("wallet", who.Wallet))
	}
	if err != nil {
		shown, ours := c.translate(err)
		code = shown.HTTPStatus()
		attrs = append(attrs, slog.String("reason", wire.Name(shown.Reason)))
		if ours {
			level, attrs = slog.LevelError, append(attrs, slog.String("error", err.Error()))
		}
		// gRPC's own services keep their codes.
		if ours || strings.HasPrefix(c.method, "/automata.") {
			err = shown
		}
	}
	attrs = append(attrs, slog.Int("status", code), slog.Float64("duration_ms", float64(took.Microseconds())/1000))
	g.config.Log.LogAttrs(ctx, level, "call", attrs...)
	if g.config.Count != nil {
		g.config.Count(rpc, who.Protocol, code, took)
	}
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(attribute.String("automata.door", string(who.Protocol)), attribute.Int("automata.status", code),
			attribute.String("automata.correlation_id", who.Correlation))
		if level == slog.LevelError {
			span.SetStatus(codes.Error, "")
		}
	}
	return err
}

// translate gives the fault for an error, and whether the server is to blame.
// The words of such an error are for the log alone.
func (c *call) translate(err error) (_ *fault.Error, ours bool) {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f, false
	}
	if r, ok := errors.AsType[*refusal.Error](err); ok && r.Field != "" {
		return fault.InvalidField(r.Field, r.Message), false
	} else if ok {
		return &fault.Error{Reason: wire.Known[pb.ErrorReason](r.Reason), Message: r.Message, CurrentRevision: r.Revision}, false
	}
	if _, ok := errors.AsType[wire.Violations](err); ok {
		return fault.Invalid(err), false
	}
	_, fromTransport := status.FromError(err)
	switch {
	case errors.Is(err, store.ErrPageToken):
		return fault.InvalidField(c.pageTokenField(), "is not one that this list gave"), false
	case errors.Is(err, store.ErrUnavailable):
		f := fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the database is not available; send the same request again")
		f.RetryAfter = time.Second
		return f, true
	case fromTransport, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fault.From(err), false
	default:
		return fault.New(pb.ErrorReason_ERROR_REASON_INTERNAL, "the server failed; its log has the cause under the correlation id"), true
	}
}

// pageTokenField spells page_token as the call's dialect does.
func (c *call) pageTokenField() string {
	if wire.Dialect(wire.Methods()[c.method].Input()) == pb.Dialect_DIALECT_HUB {
		return "pageToken"
	}
	return "page_token"
}

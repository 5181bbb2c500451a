// Package tracing carries an OpenTelemetry trace from an adapter to the store.
// Whether there is one is decided where a request comes in, so the code beneath
// needs no setting. Spans name routes, RPCs and tables, and never hold a value.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// Key is the header, and the gRPC metadata, of W3C Trace Context.
const Key = "traceparent"

// Scope names us to a tracer provider.
const Scope = "automata"

// Child starts a span, if the context's own is being recorded.
func Child(ctx context.Context, name string) (context.Context, trace.Span) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return ctx, noop.Span{}
	}
	return parent.TracerProvider().Tracer(Scope).Start(ctx, name)
}

// Serve starts the span of a request, under the traceparent that it sent, if
// any. A nil tracer starts none.
func Serve(ctx context.Context, tracer trace.Tracer, name, traceparent string) (context.Context, trace.Span) {
	if tracer == nil {
		return ctx, noop.Span{}
	}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Key: traceparent})
	return tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer))
}

// Parent gives the traceparent to send with a call, or "".
func Parent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Key]
}

// Package edge is what the HTTP adapters share: the handling that every request
// gets before it is routed, the error body, and their way to the services.
package edge

import (
	"math"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/automata-board/automata/internal/transport/limit"

	"go.opentelemetry.io/otel/trace"

	"github.com/automata-board/automata/internal/telemetry/tracing"

	"github.com/realclientip/realclientip-go"
	"github.com/rs/cors"

	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// CorrelationHeader ties a request to its response and its log lines.
const CorrelationHeader = "X-Correlation-ID"

// FilesPath is where files are uploaded, and under which they are downloaded.
const FilesPath = "/v1/files"

// Config is what every request is held to.
type Config struct {
	ClientIP realclientip.Strategy
	// Bodies counts the bytes of large requests, until they are answered.
	Bodies *limit.Pool
	// Rate and Tracer may be nil.
	Rate   *limit.Rate
	Tracer trace.Tracer
}

// Wrap gives every request a caller, a correlation id, a span, CORS and limits.
func Wrap(next http.Handler, config Config) http.Handler {
	next = cors.New(cors.Options{
		AllowedOrigins: []string{"*"},
		AllowedMethods: []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"PAYMENT-REQUIRED", "PAYMENT-RESPONSE", CorrelationHeader, "Retry-After", "WWW-Authenticate", "Content-Disposition", "Content-Range", "ETag"},
		MaxAge:         86400,
	}).Handler(config.limited(next))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, span := tracing.Serve(r.Context(), config.Tracer, "HTTP", r.Header.Get(tracing.Key))
		defer span.End()
		c := caller.Caller{
			Trace:       tracing.Parent(ctx),
			Correlation: caller.Correlation(r.Header.Get(CorrelationHeader)),
			Address:     limit.Client(config.ClientIP.ClientIP(r.Header, r.RemoteAddr)),
			Bearer:      caller.Bearer(r.Header.Get("Authorization")),
		}
		w.Header().Set(CorrelationHeader, c.Correlation)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		r = r.WithContext(caller.With(ctx, c))
		next.ServeHTTP(w, r)
		if span.IsRecording() {
			span.SetName("HTTP " + r.Pattern)
		}
	})
}

func (c Config) limited(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client := caller.From(r.Context()).Address
		err := c.Rate.Allow(client)
		// A file is streamed, and has limits of its own.
		held := r.ContentLength != 0 && (r.Method != http.MethodPost || r.URL.Path != FilesPath)
		if held && r.ContentLength > MaxBody {
			err = tooLarge()
		}
		if err != nil {
			WriteError(w, err)
			return
		}
		if held {
			body := &meteredBody{ReadCloser: r.Body, pool: c.Bodies, client: client}
			defer func() { c.Bodies.Give(client, body.taken) }()
			r.Body = http.MaxBytesReader(w, body, MaxBody)
		}
		next.ServeHTTP(w, r)
	})
}

// WriteError answers with the status, headers and body of a refusal.
func WriteError(w http.ResponseWriter, err error) {
	e := fault.From(err)
	SetErrorHeaders(w.Header(), e)
	WriteJSON(w, e.HTTPStatus(), wire.Marshal(e.Body()))
}

// SetErrorHeaders sets the headers that go with a refusal.
func SetErrorHeaders(h http.Header, e *fault.Error) {
	h.Set("Cache-Control", "no-store")
	if e.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int(math.Ceil(e.RetryAfter.Seconds()))))
	}
	if e.HTTPStatus() == http.StatusUnauthorized {
		h.Set("WWW-Authenticate", "Bearer")
	}
}

// WriteJSON answers with a JSON body.
func WriteJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone can't be told
}

// Quality is the weight that Accept gives a media type by name, or 0.
func Quality(r *http.Request, mediaType string) float64 {
	for item := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		if name, params, _ := mime.ParseMediaType(item); name == mediaType {
			if q, err := strconv.ParseFloat(params["q"], 64); err == nil {
				return q
			}
			return 1
		}
	}
	return 0
}

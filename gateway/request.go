package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/gateway/x402"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// exchange is one request on its way through a generated handler. That handler
// reduces a decoder's error to text, so what is wrong with the request is noted
// here, and reported once the path's fields are in the message too. The decoder
// is given no context, so the exchange also stands in for the body.
type exchange struct {
	io.ReadCloser
	route   *route
	request *http.Request
	// buffer is for the reply.
	buffer *[]byte

	hasContent bool
	unreadable error
	violations wire.Violations
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// note takes an error of package wire.
func (ex *exchange) note(err error) {
	if violations, ok := errors.AsType[wire.Violations](err); ok {
		ex.violations = append(ex.violations, violations...)
	} else if err != nil {
		ex.unreadable = fault.Invalid(err)
	}
}

// Decode implements runtime.Decoder.
func (ex *exchange) Decode(v any) error {
	body, err := edge.ReadBody(ex.request)
	if err != nil {
		ex.unreadable = err
		return nil //nolint:nilerr // complete reports it, with its status intact
	}
	body = wire.Trim(body)
	ex.hasContent = !isEmptyJSON(body)
	if ex.route.method.Rule.GetA2AEnvelope() {
		if message, ok := parseA2A(body); ok {
			ex.readA2A(message, v.(proto.Message))
			return nil
		}
	}
	ex.note(wire.Unmarshal(body, v.(proto.Message)))
	return nil
}

// isEmptyJSON reports whether trimmed JSON is nothing, null or {}.
func isEmptyJSON(body []byte) bool {
	return len(body) == 0 || string(body) == "null" || body[0] == '{' && string(wire.Trim(body[1:])) == "}"
}

func (ex *exchange) readQuery(m proto.Message) {
	values, err := url.ParseQuery(ex.request.URL.RawQuery)
	if err != nil {
		ex.note(fmt.Errorf("the query can't be read: %w", err))
		return
	}
	fromPath := proto.Clone(m)
	ex.note(wire.UnmarshalQuery(values, m))
	proto.Merge(m, fromPath)
}

// complete adds the query and the headers to a request, or says all that is
// wrong with it.
func (ex *exchange) complete(m proto.Message) error {
	if !ex.route.hasBody && ex.request.URL.RawQuery != "" {
		ex.readQuery(m)
	}
	// A body of unknown or empty fields would reach the service as a question
	// about the price, and its sender would sign for a request that must fail.
	if ex.route.method.Rule.GetPricedWhenEmpty() && ex.hasContent && proto.Size(m) == 0 {
		ex.violations = ex.violations.Complete(m)
	}
	switch {
	case ex.unreadable != nil:
		return ex.unreadable
	case len(ex.violations) > 0:
		return fault.Invalid(ex.violations.Complete(m))
	}
	return x402.ReadHeaders(ex.request.Header, m)
}

// exchangeConn is the connection of the generated handlers: the first point at
// which a request's message has both its body and its path.
type exchangeConn struct{ grpc.ClientConnInterface }

func (c exchangeConn) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	if err := exchangeOf(ctx).complete(req.(proto.Message)); err != nil {
		return err
	}
	return c.ClientConnInterface.Invoke(ctx, method, req, reply, opts...)
}

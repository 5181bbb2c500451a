package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// route is an RPC's place in the REST API.
type route struct {
	method wire.Method
	// pattern is in the syntax of http.ServeMux.
	pattern   string
	params    []string
	hasBody   bool
	generated runtime.HandlerFunc
}

// generatedRoutes pairs each generated handler with its RPC, so that
// http.ServeMux can do the routing. In grpc-gateway's own router the route
// declared last wins, and /v1/gigs/{id} would swallow /v1/gigs/discover.
func generatedRoutes(ctx context.Context, conn grpc.ClientConnInterface) ([]*route, error) {
	var handlers []runtime.HandlerFunc
	mux := runtime.NewServeMux(
		runtime.WithMiddlewares(func(h runtime.HandlerFunc) runtime.HandlerFunc {
			handlers = append(handlers, h)
			return h
		}),
		runtime.WithMarshalerOption(runtime.MIMEWildcard, marshaler{}),
		runtime.WithOutgoingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithForwardResponseOption(startReply),
		runtime.WithForwardResponseRewriter(withBuffer),
		runtime.WithErrorHandler(writeRefusal),
		runtime.WithWriteContentLength(),
	)
	// By service name, which is the order of declaredRoutes.
	err := errors.Join(
		pb.RegisterIdentityServiceHandlerClient(ctx, mux, pb.NewIdentityServiceClient(conn)),
		pb.RegisterLifecycleServiceHandlerClient(ctx, mux, pb.NewLifecycleServiceClient(conn)),
		pb.RegisterModerationServiceHandlerClient(ctx, mux, pb.NewModerationServiceClient(conn)),
		pb.RegisterOperatorServiceHandlerClient(ctx, mux, pb.NewOperatorServiceClient(conn)),
		pb.RegisterPaymentServiceHandlerClient(ctx, mux, pb.NewPaymentServiceClient(conn)),
		pb.RegisterRegistryServiceHandlerClient(ctx, mux, pb.NewRegistryServiceClient(conn)),
		pb.RegisterTunnelServiceHandlerClient(ctx, mux, pb.NewTunnelServiceClient(conn)),
	)
	if err != nil {
		return nil, err
	}
	routes, err := declaredRoutes()
	if err != nil {
		return nil, err
	}
	if len(routes) != len(handlers) {
		return nil, fmt.Errorf("the protos declare %d routes, but %d are registered", len(routes), len(handlers))
	}
	for i, r := range routes {
		r.generated = handlers[i]
	}
	return routes, nil
}

// declaredRoutes lists the routes by service name, and then as they are declared.
func declaredRoutes() ([]*route, error) {
	methods := slices.SortedFunc(maps.Values(wire.Methods()), func(a, b wire.Method) int {
		return cmp.Or(cmp.Compare(a.Parent().Name(), b.Parent().Name()), cmp.Compare(a.Index(), b.Index()))
	})
	var routes []*route
	for _, method := range methods {
		rule := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
		if rule == nil {
			continue
		}
		for _, binding := range append([]*annotations.HttpRule{rule}, rule.GetAdditionalBindings()...) {
			r, err := newRoute(method, binding)
			if err != nil {
				return nil, err
			}
			routes = append(routes, r)
		}
	}
	return routes, nil
}

func newRoute(method wire.Method, rule *annotations.HttpRule) (*route, error) {
	streams := method.IsStreamingClient() || method.IsStreamingServer() && method.Name() != "WatchEvents"
	whole := rule.GetBody() == "" || rule.GetBody() == "*"
	if !whole || rule.GetResponseBody() != "" || rule.GetCustom() != nil || streams {
		return nil, fmt.Errorf("%s: REST serves only the events, and unary RPCs with a standard method, whose bodies are whole messages", method.FullName())
	}
	m := rule.ProtoReflect()
	verb := m.WhichOneof(m.Descriptor().Oneofs().ByName("pattern"))
	path := m.Get(verb).String()
	r := &route{method: method, pattern: strings.ToUpper(string(verb.Name())) + " " + path, hasBody: rule.GetBody() != ""}
	for segment := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(segment, "{") {
			r.params = append(r.params, strings.Trim(segment, "{}"))
		}
	}
	return r, nil
}

// ServeHTTP shows the generated handler a request without headers or query. So
// Content-Type, Grpc-Timeout and Grpc-Metadata-* have no effect, and the query is
// read by package wire rather than by grpc-gateway's process-wide parser.
func (rt *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	params := make(map[string]string, len(rt.params))
	for _, name := range rt.params {
		params[name] = r.PathValue(name)
	}
	ex := &exchange{ReadCloser: r.Body, route: rt, request: r, buffer: replyBuffers.Get().(*[]byte)}
	defer replyBuffers.Put(ex.buffer)
	url := *r.URL
	url.RawQuery = ""
	bare := r.WithContext(context.WithValue(r.Context(), exchangeKey{}, ex))
	bare.URL, bare.Header, bare.Body = &url, http.Header{}, ex
	rt.generated(w, bare, params)
}

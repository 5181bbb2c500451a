// Package gateway serves the REST API and the well-known documents. The handlers
// of the API are generated from the protos; this package adds what their options
// ask for, and the event stream. It holds no rule and no state.
package gateway

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/sheet"
)

// Config is what the gateway can't learn from the services.
type Config struct {
	// PublicURL starts every URL that the gateway hands out. It has no trailing slash.
	PublicURL string
}

// New returns a handler for every path that no other adapter takes.
func New(services grpc.ClientConnInterface, config Config) (http.Handler, error) {
	services = edge.Conn(services, caller.REST)
	routes, err := generatedRoutes(context.Background(), exchangeConn{services})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, r := range routes {
		switch {
		case r.method.IsStreamingServer():
			mux.Handle(r.pattern, newEvents(pb.NewRegistryServiceClient(services)))
		case r.method.Name() == "GetStatement":
			mux.Handle(r.pattern, orCSV(r, pb.NewRegistryServiceClient(services), sheet.ServeStatement))
		case r.method.Name() == "GetIncome":
			mux.Handle(r.pattern, orCSV(r, pb.NewOperatorServiceClient(services), sheet.ServeIncome))
		default:
			mux.Handle(r.pattern, r)
		}
	}
	files{pb.NewFileServiceClient(services)}.mount(mux)
	oauth{config.PublicURL, pb.NewIdentityServiceClient(services)}.mount(mux)
	documents{
		publicURL: config.PublicURL,
		registry:  pb.NewRegistryServiceClient(services),
		payment:   pb.NewPaymentServiceClient(services),
	}.mount(mux)
	mux.Handle(anyRoute, unrouted(mux))
	return mux, nil
}

const anyRoute = "/"

// unrouted gives ServeMux's 404 and 405 the error body of the API.
func unrouted(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != anyRoute {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			edge.WriteError(w, fault.New(pb.ErrorReason_ERROR_REASON_ROUTE_NOT_FOUND,
				"nothing is served at this path; %s lists the routes", openAPIPath))
			return
		}
		allow := strings.Join(allowed, ", ")
		w.Header().Set("Allow", allow)
		edge.WriteError(w, fault.New(pb.ErrorReason_ERROR_REASON_METHOD_NOT_ALLOWED, "this path takes only %s", allow))
	}
}

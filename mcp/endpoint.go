package mcp

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// noBatches names the cause, where the library would call a batch invalid JSON.
const noBatches = `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"batches aren't supported: send one message in each request"}}`

func newServer(name string, services grpc.ClientConnInterface, which mcptool.Server, set mcptool.Set, options ...server.ServerOption) *server.MCPServer {
	s := server.NewMCPServer(name, release.Version(), append(options, server.WithToolCapabilities(false), server.WithRecovery())...)
	services = edge.Conn(services, caller.MCP)
	for _, t := range set.Tools(which) {
		s.AddTool(tool{t}.listing(set), tool{t}.handler(services))
	}
	return s
}

// overHTTP serves the protocol, without sessions.
func overHTTP(s *server.MCPServer) http.Handler {
	return spliced(server.NewStreamableHTTPServer(s,
		server.WithStateLess(true),
		server.WithDisableStreaming(true),
		// The library's check refuses whatever a proxy forwards over loopback. See admit.
		server.WithDisableLocalhostProtection(true),
	))
}

// endpoint refuses the requests that a stateless server can't answer, and passes the rest to the library.
type endpoint struct {
	protocol http.Handler
	host     string
	origins  []string
}

func newEndpoint(protocol http.Handler, services grpc.ClientConnInterface, config Config) *endpoint {
	identity := pb.NewIdentityServiceClient(edge.Conn(services, caller.MCP))
	e := &endpoint{protocol: withSignIn(identity, config.PublicURL, protocol)}
	if public, err := url.Parse(config.PublicURL); err == nil {
		e.host = public.Hostname()
	}
	for _, allowed := range append([]string{config.PublicURL}, config.AllowedOrigins...) {
		e.origins = append(e.origins, originOf(allowed))
	}
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := e.admit(r); err != nil {
		edge.WriteError(w, err)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		edge.WriteError(w, fault.New(pb.ErrorReason_ERROR_REASON_METHOD_NOT_ALLOWED,
			"this MCP endpoint takes POST only: it has no sessions and no event stream"))
		return
	}
	switch rpc, err := edge.ReadRPC(r, "params", "arguments"); {
	case err != nil:
		edge.WriteError(w, err)
	case bytes.HasPrefix(rpc.Body, []byte("[")):
		edge.WriteJSON(w, http.StatusBadRequest, []byte(noBatches))
	case rpc.Invalid != nil:
		id := mcp.NewRequestId(json.RawMessage(wire.RequestID(rpc.Body)))
		edge.WriteJSON(w, http.StatusOK, mcptool.Must(json.Marshal(mcp.NewJSONRPCError(id, mcp.INVALID_PARAMS, rpc.Invalid.Error(), nil))))
	default:
		e.protocol.ServeHTTP(w, r)
	}
}

// admit keeps out web pages that the operator hasn't allowed. A page can reach
// a private server by pointing its own name at it (DNS rebinding), so an unknown
// host name is refused too. An IP address can't be rebound.
func (e *endpoint) admit(r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") && !strings.EqualFold(host, e.host) {
		return fault.New(pb.ErrorReason_ERROR_REASON_ORIGIN_REFUSED, "the Host %.100q is not that of the server's --public-url", r.Host)
	}
	if sent := r.Header.Get("Origin"); sent != "" {
		if origin := originOf(sent); origin == "" || !slices.Contains(e.origins, origin) {
			return fault.New(pb.ErrorReason_ERROR_REASON_ORIGIN_REFUSED, "the Origin %.100q is not in the server's --allowed-origins", sent)
		}
	}
	return nil
}

// originOf spells a URL's origin as browsers do. It is empty if there is none.
func originOf(address string) string {
	u, err := url.Parse(strings.ToLower(strings.TrimSpace(address)))
	if err != nil || u.Host == "" {
		return ""
	}
	switch u.Scheme {
	case "http":
		u.Host = strings.TrimSuffix(u.Host, ":80")
	case "https":
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u.Scheme + "://" + u.Host
}

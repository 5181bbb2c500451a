// Package caller says who is calling. Adapters learn it from HTTP and pass it
// on as metadata; the interceptors put it in the context for the services.
package caller

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Metadata keys. Those for the address and the protocol are believed only from an
// adapter in this process, or from another node.
const (
	KeyAuthorization = "authorization"
	KeyCorrelation   = "x-correlation-id"
	KeyAddress       = "automata-client-address"
	KeyProtocol      = "automata-door"
)

// NodeNetwork is the network of the connections between nodes.
const NodeNetwork = "automata-node"

// Protocol is how a call reached the server. Logs and metrics call it "door".
type Protocol string

// The protocols.
const (
	GRPC      Protocol = "grpc"
	REST      Protocol = "rest"
	WebSocket Protocol = "websocket"
	MCP       Protocol = "mcp"
	A2A       Protocol = "a2a"
	Console   Protocol = "console"
)

// Caller is the origin of one call.
type Caller struct {
	Correlation string
	// Trace is the W3C traceparent of the call, if it is traced.
	Trace string
	// Address is the client's IP address or, for IPv6, its /64.
	Address  string
	Protocol Protocol
	// Bearer is the grant or token as it was sent, unchecked.
	Bearer string

	// The rest is set by the interceptors, and only for a good token.

	// Wallet is the token's wallet, in EIP-55 form.
	Wallet  string
	TokenID string
	// Scopes are those that the token can use now, over this protocol.
	Scopes []pb.Scope
}

// Can reports whether the caller has any of the scopes.
func (c Caller) Can(scopes ...pb.Scope) bool {
	return slices.ContainsFunc(scopes, func(s pb.Scope) bool { return slices.Contains(c.Scopes, s) })
}

type contextKey struct{}

// With returns a context that carries c.
func With(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// From gives the context's caller, which is zero for the server's own work.
func From(ctx context.Context) Caller {
	c, _ := ctx.Value(contextKey{}).(Caller)
	return c
}

// WithBearer replaces the caller's credential, for protocols that carry it
// somewhere other than the Authorization header.
func WithBearer(ctx context.Context, bearer string) context.Context {
	c := From(ctx)
	c.Bearer = bearer
	return With(ctx, c)
}

var correlationForm = regexp.MustCompile(`^[A-Za-z0-9._:-]{1,128}$`)

// Correlation keeps the id that a client sent if it is safe to log and echo,
// and otherwise makes one.
func Correlation(sent string) string {
	if correlationForm.MatchString(sent) {
		return sent
	}
	return uuid.NewString()
}

// Bearer takes the credential out of an Authorization value. One of another
// scheme comes back whole, so that it fails a check instead of passing as none.
func Bearer(authorization string) string {
	scheme, credential, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	if credential = strings.TrimSpace(credential); strings.EqualFold(scheme, "Bearer") && credential != "" {
		return credential
	}
	return authorization
}

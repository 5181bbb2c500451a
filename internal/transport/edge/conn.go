package edge

import (
	"context"
	"net/http"

	"github.com/automata-board/automata/internal/telemetry/tracing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
)

// Conn is an adapter's connection to the services. Each call carries the
// context's caller and no other metadata, so no header of a client's gets through.
func Conn(services grpc.ClientConnInterface, protocol caller.Protocol) grpc.ClientConnInterface {
	return conn{services, protocol}
}

type conn struct {
	services grpc.ClientConnInterface
	protocol caller.Protocol
}

func (c conn) outgoing(ctx context.Context) context.Context {
	who := caller.From(ctx)
	pairs := []string{caller.KeyCorrelation, who.Correlation, caller.KeyAddress, who.Address, caller.KeyProtocol, string(c.protocol)}
	if who.Bearer != "" {
		pairs = append(pairs, caller.KeyAuthorization, "Bearer "+who.Bearer)
	}
	if who.Trace != "" {
		pairs = append(pairs, tracing.Key, who.Trace)
	}
	return metadata.AppendToOutgoingContext(metadata.NewOutgoingContext(ctx, nil), pairs...)
}

func (c conn) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	return c.services.Invoke(c.outgoing(ctx), method, req, reply, opts...)
}

func (c conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return c.services.NewStream(c.outgoing(ctx), desc, method, opts...)
}

// SignedIn answers a missing or bad token with an HTTP 401, whatever the request is.
// With a good one, next finds the token's scopes in the caller.
func SignedIn(identity pb.IdentityServiceClient, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		session, err := identity.GetSession(r.Context(), &pb.GetSessionRequest{})
		if err != nil {
			WriteError(w, err)
			return
		}
		who := caller.From(r.Context())
		who.Scopes = session.GetToken().GetScopes()
		next.ServeHTTP(w, r.WithContext(caller.With(r.Context(), who)))
	}
}

// MaybeSignedIn is SignedIn that also lets in a caller who sends no token.
func MaybeSignedIn(identity pb.IdentityServiceClient, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if caller.From(r.Context()).Bearer == "" {
			next.ServeHTTP(w, r)
		} else {
			SignedIn(identity, next)(w, r)
		}
	}
}

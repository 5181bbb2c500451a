package client

import (
	"context"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Conn serves the generated clients, such as NewPaymentServiceClient, for the
// calls that have no method here. It sends the configured Token, and a unary
// call's refusal is an [*Error]. Such a call may not be safe to repeat, so it is
// retried only after a rate limit.
func (c *Client) Conn() grpc.ClientConnInterface { return tokenConn{c, c.config.Token} }

type tokenConn struct {
	client *Client
	token  string
}

// signedIn has a call carry the configured Token, which a gig's worker_policy may ask for.
func (c *Client) signedIn(ctx context.Context) context.Context {
	return tokenConn{c, c.config.Token}.authorize(ctx)
}

func (t tokenConn) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	limited := func(reason pb.ErrorReason) bool { return reason == pb.ErrorReason_ERROR_REASON_RATE_LIMITED }
	_, err := retryIf(ctx, t.client, limited, func() (any, error) {
		attempt, cancel := context.WithTimeout(t.authorize(ctx), attemptTimeout)
		defer cancel()
		return reply, public(ctx, t.client.conn.Invoke(attempt, method, req, reply, append([]grpc.CallOption{largeReplies}, opts...)...))
	})
	return err
}

func (t tokenConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return t.client.conn.NewStream(t.authorize(ctx), desc, method, opts...)
}

func (t tokenConn) authorize(ctx context.Context) context.Context {
	if t.token == "" {
		return ctx
	}
	return withBearer(ctx, t.token)
}

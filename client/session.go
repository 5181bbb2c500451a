package client

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const (
	// sessionLifetime is how long a token lasts that the client gets unasked.
	sessionLifetime = time.Hour
	// sessionMargin is how long before its end a token is replaced, so that no long poll outlasts it.
	sessionMargin = 5 * time.Minute
)

// session is the wallet's token for one list of scopes.
type session struct {
	client *Client
	scopes []pb.Scope
	// turn holds a value while the fields below are in use. Unlike a mutex, it lets a waiter give up.
	turn    chan struct{}
	token   string
	renewAt time.Time
}

func (c *Client) session(scopes ...pb.Scope) *session {
	s, _ := c.sessions.LoadOrStore(fmt.Sprint(scopes), &session{client: c, scopes: scopes, turn: make(chan struct{}, 1)})
	return s.(*session)
}

// current gives a token other than refused, and signs in if it has to.
func (s *session) current(ctx context.Context, refused string) (string, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	now := time.Now().Round(0) // the wall clock, which goes on while a laptop sleeps
	if s.token == "" || s.token == refused || now.After(s.renewAt) {
		signed, err := s.client.SignIn(ctx, sessionLifetime, s.scopes...)
		if err != nil {
			return "", fmt.Errorf("signing in: %w", err)
		}
		s.token, s.renewAt = signed.GetToken(), now.Add(sessionLifetime-sessionMargin)
	}
	return s.token, nil
}

// do runs send with a token, and once more with a new one if the board no longer knows it.
func (s *session) do(ctx context.Context, send func(token string) error) (err error) {
	token := ""
	for range 2 {
		if token, err = s.current(ctx, token); err != nil {
			return err
		}
		err = send(token)
		// Where a token is optional, a bad one counts as none, and so the scope is missing.
		if reason := ReasonOf(err); reason != pb.ErrorReason_ERROR_REASON_TOKEN_INVALID && reason != pb.ErrorReason_ERROR_REASON_SCOPE_MISSING {
			break
		}
	}
	return err
}

// callSignedIn is call with the wallet's own token.
func callSignedIn[Req, Resp any](
	ctx context.Context, s *session, rpc func(context.Context, Req, ...grpc.CallOption) (Resp, error), req Req,
) (Resp, error) {
	return retry(ctx, s.client, func() (resp Resp, err error) {
		err = s.do(ctx, func(token string) (err error) {
			resp, err = attempt(withBearer(ctx, token), rpc, req)
			return err
		})
		return resp, err
	})
}

// Token gives a token of the wallet with these scopes, good for five minutes at least.
// It signs in, as [Client.SignIn] does, only when the last such token is near its end.
func (c *Client) Token(ctx context.Context, scopes ...pb.Scope) (string, error) {
	return c.session(scopes...).current(ctx, "")
}

// SignedConn is [Client.Conn] with the wallet's own [Client.Token] in place of the
// configured one. A unary call signs in again if the board refuses the token.
func (c *Client) SignedConn(scopes ...pb.Scope) grpc.ClientConnInterface { return c.session(scopes...) }

func (s *session) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	return s.do(ctx, func(token string) error { return tokenConn{s.client, token}.Invoke(ctx, method, req, reply, opts...) })
}

func (s *session) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	token, err := s.current(ctx, "")
	if err != nil {
		return nil, err
	}
	return tokenConn{s.client, token}.NewStream(ctx, desc, method, opts...)
}

// signInPause is how long a worker goes on unproven before it tries to sign in again.
const signInPause = time.Minute

// workerSignIn proves a worker's wallet where it can. A worker that can't sign in still works.
type workerSignIn struct {
	client    *Client
	onFailure func(error)
	// retryAt is zero unless the last sign-in failed.
	retryAt time.Time
}

func (w *workerSignIn) poll(ctx context.Context, req *pb.ClaimNextGigRequest) (*pb.ClaimNextGigResponse, error) {
	c := w.client
	if wallet := c.config.Wallet; c.config.Token == "" && wallet != nil && isAmong(c.config.Sender, wallet.Address()) && time.Now().After(w.retryAt) {
		s := c.session(pb.Scope_SCOPE_GIG_WORK)
		_, err := s.current(ctx, "")
		if err == nil || isRetryable(ReasonOf(err)) {
			w.retryAt = time.Time{}
			return callSignedIn(ctx, s, c.lifecycle.ClaimNextGig, req)
		}
		if ReasonOf(err) == pb.ErrorReason_ERROR_REASON_WALLET_BANNED {
			return nil, err // unproven, it would be refused too, and not be told why
		}
		if w.retryAt.IsZero() && w.onFailure != nil && ctx.Err() == nil {
			w.onFailure(err)
		}
		w.retryAt = time.Now().Add(signInPause)
	}
	return call(c.signedIn(ctx), c, c.lifecycle.ClaimNextGig, req)
}

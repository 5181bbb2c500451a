package mcpstdio

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
)

// signInPause is how long calls go unproven after a sign-in has been refused.
const signInPause = time.Minute

// signedIn makes a worker's unary calls with the wallet's own gig:work token. A
// worker that can't sign in still works, on the gigs that ask for no proof.
type signedIn struct {
	// ClientConnInterface makes the calls that go unproven.
	grpc.ClientConnInterface
	client *client.Client
	logf   func(format string, args ...any)
	// retryAt is a Unix time.
	retryAt atomic.Int64
}

func (s *signedIn) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	if time.Now().Unix() >= s.retryAt.Load() {
		_, err := s.client.Token(ctx, pb.Scope_SCOPE_GIG_WORK)
		if err == nil {
			return s.client.SignedConn(pb.Scope_SCOPE_GIG_WORK).Invoke(ctx, method, req, reply, opts...)
		} else if localstate.IsUnanswered(err) {
			return err
		}
		if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_WALLET_BANNED {
			// An unproven claim would be refused too, and not be told why.
			if method == pb.LifecycleService_ClaimGig_FullMethodName || method == pb.LifecycleService_ClaimNextGig_FullMethodName {
				return err
			}
			return s.ClientConnInterface.Invoke(ctx, method, req, reply, opts...)
		}
		s.logf("warning: working without sign-in, so gigs won't count in the wallet's record: %v", err)
		s.retryAt.Store(time.Now().Add(signInPause).Unix())
	}
	return s.ClientConnInterface.Invoke(ctx, method, req, reply, opts...)
}

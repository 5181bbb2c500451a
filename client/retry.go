package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// attemptTimeout gives up on a connection that has gone silent. It is well over
// the 30 seconds that a board may wait for its facilitator.
const attemptTimeout = time.Minute

// longPoll is how many seconds the board is asked to hold a call that waits.
const longPoll = 30

// pollPause follows a long poll that brought nothing. A board that is stopping answers
// each one at once, and the client would otherwise spin.
const pollPause = 100 * time.Millisecond

// largeReplies makes room for a result with its earlier deliveries, which can pass gRPC's default of 4 MiB.
var largeReplies = grpc.MaxCallRecvMsgSize(32 << 20)

// NewMessageID makes an idempotency key that is long and random enough for a
// board to honour a retry from any address. Keep it as secret as a grant.
func NewMessageID() string { return uuid.NewString() }

// ActionID makes the message id of an action on a gig. The same secret and content
// give the same id, so a retry is seen as one, and a different action never is.
func ActionID(secret string, action pb.MessageType, payload *pb.TaskAction) string {
	content := action.String() + secret
	if payload.GetResult() != "" || payload.GetReason() != "" {
		content += fmt.Sprintf("%q%q", payload.GetResult(), payload.GetReason())
	}
	if payload.GetDelivery() != 0 || len(payload.GetFiles()) > 0 {
		content += fmt.Sprintf(" %d %q", payload.GetDelivery(), payload.GetFiles())
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
}

// call sends one request until it is answered, refused for good or out of time.
func call[Req, Resp any](
	ctx context.Context, c *Client, rpc func(context.Context, Req, ...grpc.CallOption) (Resp, error), req Req,
) (Resp, error) {
	return retry(ctx, c, func() (Resp, error) { return attempt(ctx, rpc, req) })
}

func attempt[Req, Resp any](ctx context.Context, rpc func(context.Context, Req, ...grpc.CallOption) (Resp, error), req Req) (Resp, error) {
	limited, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	resp, err := rpc(limited, req, largeReplies)
	return resp, public(ctx, err)
}

func retry[T any](ctx context.Context, c *Client, try func() (T, error)) (T, error) {
	return retryIf(ctx, c, isRetryable, try)
}

func retryIf[T any](ctx context.Context, c *Client, again func(pb.ErrorReason) bool, try func() (T, error)) (T, error) {
	return retryFor(ctx, c, c.config.RetryFor, again, try)
}

func retryFor[T any](ctx context.Context, c *Client, patience time.Duration, again func(pb.ErrorReason) bool, try func() (T, error)) (T, error) {
	var deadline time.Time
	delays := newBackOff(5 * time.Second)
	for {
		result, err := try()
		e, refused := errors.AsType[*Error](err)
		if !refused || !again(e.Reason) {
			return result, err
		}
		if deadline.IsZero() {
			// The time that a long poll spent waiting is no part of the outage.
			deadline = time.Now().Add(patience)
		}
		wait := max(delays.NextBackOff(), e.RetryAfter)
		if wait > time.Until(deadline) {
			return result, err
		}
		if c.config.OnRetry != nil {
			c.config.OnRetry(err, wait)
		}
		if !pause(ctx, wait) {
			// Both matter: a caller must be able to learn that its payment is held.
			return result, errors.Join(ctx.Err(), err)
		}
	}
}

// isRetryable reports whether the same request may succeed later.
func isRetryable(reason pb.ErrorReason) bool {
	return reason == pb.ErrorReason_ERROR_REASON_UNAVAILABLE ||
		reason == pb.ErrorReason_ERROR_REASON_RATE_LIMITED ||
		isHeld(reason) || unverified(reason)
}

// unverified reports whether a payment couldn't be checked. The refusal has a
// challenge, but the signature that was sent is still the one to send.
func unverified(reason pb.ErrorReason) bool {
	return reason == pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED
}

func newBackOff(longest time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, MaxInterval: longest, Multiplier: 2, RandomizationFactor: 0.2,
	}
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

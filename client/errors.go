package client

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/fault"
)

// Error is a board's refusal, or with the reason UNAVAILABLE a failure to reach
// the board. It is the same over REST and gRPC.
type Error struct {
	// Reason is the cause, for programs. Later boards may add reasons.
	Reason pb.ErrorReason
	// Message is the cause, for people.
	Message string
	// Violations lists the invalid fields of a request.
	Violations []*pb.FieldViolation
	// RetryAfter is how long the board asked the client to wait, or zero.
	RetryAfter time.Duration
	// Gig is, with PURCHASE_FAILED, the purchase that ended with no result.
	Gig *pb.Gig

	challenge *pb.PaymentRequired
}

// Error gives the message.
func (e *Error) Error() string { return e.Message }

// ReasonOf gives the reason of the [Error] in err's chain, and
// ERROR_REASON_UNSPECIFIED if there is none.
func ReasonOf(err error) pb.ErrorReason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return pb.ErrorReason_ERROR_REASON_UNSPECIFIED
}

// public turns the error of a gRPC call into the context's error or an *Error.
func public(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	e := fault.From(err)
	if ctx.Err() != nil && e.Reason == pb.ErrorReason_ERROR_REASON_UNAVAILABLE {
		return ctx.Err()
	}
	return &Error{Reason: e.Reason, Message: e.Message, Violations: e.Violations, RetryAfter: e.RetryAfter, Gig: e.Gig, challenge: e.Challenge}
}

// reasonFor gives an error's text as a board takes it for the reason of an action.
func reasonFor(err error) string {
	const longest = 500
	text := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(err.Error(), "\x00", ""), "\uFFFD"))
	return cmp.Or(brief.Prefix(text, longest), "no reason was given")
}

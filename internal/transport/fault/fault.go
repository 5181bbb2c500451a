// Package fault is the one error type that clients are shown. It maps to a gRPC
// status and back; each adapter maps on from the reason.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	domain      = "automata"
	statusKey   = "httpStatus"
	revisionKey = "revision"
)

// Error is a refusal that may be shown to the caller.
type Error struct {
	Reason  pb.ErrorReason
	Message string
	// Violations lists the invalid fields of a request.
	Violations wire.Violations
	// Status is set where a contract gives the reason another HTTP status than its own.
	Status int
	// CurrentRevision is set for a change that named another.
	CurrentRevision int32
	// RetryAfter is how long to wait before the same request may succeed.
	RetryAfter time.Duration
	// Challenge is the offer, where paying is the way on.
	Challenge *pb.PaymentRequired
	// Settlement is the outcome of a payment that didn't succeed.
	Settlement *pb.SettlementResponse
	// Gig is a purchase that ended with no result.
	Gig *pb.Gig
}

// New makes an Error with a formatted message.
func New(reason pb.ErrorReason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request for an error from package wire.
func Invalid(err error) *Error {
	e := New(pb.ErrorReason_ERROR_REASON_INVALID_REQUEST, "invalid request: %v", err)
	e.Violations, _ = errors.AsType[wire.Violations](err)
	return e
}

// InvalidField refuses a request for one field.
func InvalidField(path, message string) *Error {
	return Invalid(wire.Violations{{Field: path, Message: message}})
}

// Warnings names a request's unknown fields, or with strict refuses it for them.
func Warnings(strict bool, requests ...proto.Message) (warnings []string, err error) {
	ignored := wire.Ignored(requests...)
	if strict && len(ignored) > 0 {
		return nil, Invalid(ignored)
	}
	for _, v := range ignored {
		warnings = append(warnings, wire.Violations{v}.Error())
	}
	return warnings, nil
}

// WithWarnings puts warnings into the challenge of a refusal that has one.
func WithWarnings(err error, warnings []string) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Challenge != nil {
		e.Challenge.Warnings = warnings
	}
	return err
}

// Error gives the message.
func (e *Error) Error() string { return e.Message }

func (e *Error) rule() *pb.ReasonRule {
	value := e.Reason.Descriptor().Values().ByNumber(e.Reason.Number())
	if value == nil || value.Number() == 0 {
		return (&Error{Reason: pb.ErrorReason_ERROR_REASON_INTERNAL}).rule()
	}
	return proto.GetExtension(value.Options(), pb.E_Reason).(*pb.ReasonRule)
}

// HTTPStatus gives the status that REST answers with.
func (e *Error) HTTPStatus() int { return cmp.Or(e.Status, int(e.rule().GetHttp())) }

// Body gives the error as REST shows it.
func (e *Error) Body() *pb.ErrorBody {
	body := &pb.ErrorBody{Error: true, Message: e.Message, Reason: e.Reason, Details: e.Violations, Gig: e.Gig}
	if e.CurrentRevision > 0 {
		body.Revision = &e.CurrentRevision
	}
	return body
}

// GRPCStatus lets gRPC send the error.
func (e *Error) GRPCStatus() *status.Status {
	info := &errdetails.ErrorInfo{Reason: wire.Name(e.Reason), Domain: domain, Metadata: map[string]string{}}
	if e.Status != 0 {
		info.Metadata[statusKey] = strconv.Itoa(e.Status)
	}
	if e.CurrentRevision > 0 {
		info.Metadata[revisionKey] = strconv.Itoa(int(e.CurrentRevision))
	}
	details := []protoadapt.MessageV1{info}
	if len(e.Violations) > 0 {
		bad := new(errdetails.BadRequest)
		for _, v := range e.Violations {
			bad.FieldViolations = append(bad.FieldViolations,
				&errdetails.BadRequest_FieldViolation{Field: v.GetField(), Description: v.GetMessage()})
		}
		details = append(details, bad)
	}
	if e.RetryAfter > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(e.RetryAfter)})
	}
	if e.Challenge != nil {
		details = append(details, e.Challenge)
	}
	if e.Settlement != nil {
		details = append(details, e.Settlement)
	}
	if e.Gig != nil {
		details = append(details, e.Gig)
	}
	plain := status.New(codes.Code(e.rule().GetCode()), e.Message)
	detailed, err := plain.WithDetails(details...)
	if err != nil {
		return plain
	}
	return detailed
}

// From recovers the Error from whatever a gRPC call returned. An error that
// isn't ours becomes INTERNAL or UNAVAILABLE. From(nil) is nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	st := status.Convert(err)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		st = status.FromContextError(err)
	}
	e := &Error{Reason: reasonOf(st.Code()), Message: st.Message()}
	for _, detail := range st.Details() {
		switch d := detail.(type) {
		case *errdetails.ErrorInfo:
			if d.GetDomain() == domain {
				e.Reason, _ = wire.Parse[pb.ErrorReason](d.GetReason())               // a newer board may have more
				revision, _ := strconv.ParseInt(d.GetMetadata()[revisionKey], 10, 32) // absent is 0
				e.CurrentRevision = int32(revision)
				e.Status, _ = strconv.Atoi(d.GetMetadata()[statusKey])
			}
		case *errdetails.BadRequest:
			for _, v := range d.GetFieldViolations() {
				e.Violations = append(e.Violations, &pb.FieldViolation{Field: v.GetField(), Message: v.GetDescription()})
			}
		case *errdetails.RetryInfo:
			e.RetryAfter = d.GetRetryDelay().AsDuration()
		case *pb.PaymentRequired:
			e.Challenge = d
		case *pb.SettlementResponse:
			e.Settlement = d
		case *pb.Gig:
			e.Gig = d
		}
	}
	return e
}

// Is reports whether err is a refusal for the reason.
func Is(err error, reason pb.ErrorReason) bool { return err != nil && From(err).Reason == reason }

func reasonOf(code codes.Code) pb.ErrorReason {
	switch code {
	case codes.InvalidArgument:
		return pb.ErrorReason_ERROR_REASON_INVALID_REQUEST
	case codes.ResourceExhausted:
		return pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded:
		return pb.ErrorReason_ERROR_REASON_UNAVAILABLE
	default:
		return pb.ErrorReason_ERROR_REASON_INTERNAL
	}
}

// Package refusal is how the rules say no without seeing protobuf. The
// interceptors turn a refusal into a fault by the name of its reason.
package refusal

import "fmt"

// Reason is the JSON name of an ErrorReason, such as "WRONG_STATE".
type Reason string

// Reasons that more than one set of rules gives.
const (
	NotFound            Reason = "NOT_FOUND"
	NotPermitted        Reason = "NOT_PERMITTED"
	AlreadyExists       Reason = "ALREADY_EXISTS"
	StaleRevision       Reason = "STALE_REVISION"
	WrongState          Reason = "WRONG_STATE"
	IdempotencyConflict Reason = "IDEMPOTENCY_CONFLICT"
)

// Error lets errors.Is match a refusal by its reason.
func (r Reason) Error() string { return string(r) }

// Because gives the reason a message, which the caller will see.
func (r Reason) Because(format string, args ...any) error {
	return &Error{Reason: r, Message: fmt.Sprintf(format, args...)}
}

// Error is a reason with its message.
type Error struct {
	Reason  Reason
	Message string
	// Field is set where one field of the request is at fault. Message then
	// finishes "The field …".
	Field string
	// Revision is the current one, for a request that named another.
	Revision int32
}

// Invalid refuses a request for a field that only the rules can judge.
func Invalid(field, message string) error {
	return &Error{Reason: "INVALID_REQUEST", Message: message, Field: field}
}

// Stale refuses a change that names a revision other than the current one.
func Stale(named, current int32) error {
	return &Error{Reason: StaleRevision, Message: fmt.Sprintf("revision %d is not current: the current revision is %d", named, current), Revision: current}
}

// Error gives the message.
func (e *Error) Error() string { return e.Message }

// Unwrap gives the reason.
func (e *Error) Unwrap() error { return e.Reason }

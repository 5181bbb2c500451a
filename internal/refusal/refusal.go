// Package refusal is how the rules say no without seeing protobuf. The
// interceptors turn a refusal into a fault by the name of its reason.
package refusal

import "fmt"

// Reason is the JSON name of an ErrorReason, such as "WRONG_STATE".
type Reason string

// Reasons that more than one set of rules gives.
const (
	NotFound            Reason = "NOT_FOUND"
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
}

// Error gives the message.
func (e *Error) Error() string { return e.Message }

// Unwrap gives the reason.
func (e *Error) Unwrap() error { return e.Reason }

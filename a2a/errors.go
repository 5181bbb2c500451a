package a2a

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/errordetails"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// codes repeats a table that the SDK keeps internal. A2A has no code for a caller
// who lacks a right; the last two are the SDK's.
var codes = map[error]int{
	a2a.ErrParseError:                   -32700,
	a2a.ErrInvalidRequest:               -32600,
	a2a.ErrMethodNotFound:               -32601,
	a2a.ErrInvalidParams:                -32602,
	a2a.ErrInternalError:                -32603,
	a2a.ErrServerError:                  -32000,
	a2a.ErrTaskNotFound:                 -32001,
	a2a.ErrTaskNotCancelable:            -32002,
	a2a.ErrPushNotificationNotSupported: -32003,
	a2a.ErrUnsupportedOperation:         -32004,
	a2a.ErrUnsupportedContentType:       -32005,
	a2a.ErrVersionNotSupported:          -32009,
	a2a.ErrUnauthenticated:              -31401,
	a2a.ErrUnauthorized:                 -31403,
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	// Data is a list of details in 1.0, and the one detail itself in 0.3.
	Data any `json:"data"`
}

func newRPCError(err error, v version) *rpcError {
	e, ok := errors.AsType[*a2a.Error](err)
	if !ok {
		e = refusal(kindOf(fault.From(err)), err)
	}
	// ErrorInfo may write to its error, which requests can share.
	info := new(*e).ErrorInfo()
	out := &rpcError{Code: codes[e.Err], Message: e.Message, Data: info}
	if v.name == a2a.Version {
		out.Data = []*errordetails.Typed{info}
	}
	return out
}

func refuse(kind error, format string, args ...any) error {
	return a2a.NewError(kind, fmt.Sprintf(format, args...))
}

// refusal gives a service's error an A2A kind. The kinds are few, so the reason and
// the status that REST would give go with it.
func refusal(kind, err error) *a2a.Error {
	f := fault.From(err)
	meta := map[string]string{"reason": wire.Name(f.Reason), "status": strconv.Itoa(f.HTTPStatus())}
	if f.CurrentRevision > 0 {
		meta["currentRevision"] = strconv.Itoa(int(f.CurrentRevision))
	}
	if f.RetryAfter > 0 {
		meta["retryAfterSeconds"] = strconv.Itoa(int(math.Ceil(f.RetryAfter.Seconds())))
	}
	return a2a.NewError(kind, f.Message).WithErrorInfoMeta(meta)
}

func kindOf(f *fault.Error) error {
	if f.Reason == pb.ErrorReason_ERROR_REASON_WRONG_STATE {
		return a2a.ErrUnsupportedOperation
	}
	switch f.HTTPStatus() {
	case http.StatusBadRequest, http.StatusConflict:
		return a2a.ErrInvalidParams
	case http.StatusUnauthorized:
		return a2a.ErrUnauthenticated
	case http.StatusForbidden:
		return a2a.ErrUnauthorized
	case http.StatusNotFound:
		return a2a.ErrTaskNotFound
	case http.StatusInternalServerError:
		return a2a.ErrInternalError
	default:
		return a2a.ErrServerError
	}
}

package restconn

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// refusal rebuilds the error that the services gave. What the body doesn't say,
// because it is an x402 challenge or a proxy's page, comes from the status and
// headers. paid tells whether the request carried a payment.
func refusal(resp *http.Response, body []byte, paid bool) *fault.Error {
	e := readErrorBody(body)
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	}
	if challenge := new(pb.PaymentRequired); x402.DecodeHeader(resp.Header.Get(x402.HeaderRequired), challenge) == nil {
		e.Challenge = challenge
	}
	if settlement := new(pb.SettlementResponse); x402.DecodeHeader(resp.Header.Get(x402.HeaderResponse), settlement) == nil {
		e.Settlement = settlement
	}
	e.Reason = cmp.Or(e.Reason, impliedReason(resp.StatusCode, e, paid))
	if resp.StatusCode != e.HTTPStatus() {
		e.Status = resp.StatusCode
	}
	e.Message = cmp.Or(e.Message, e.Challenge.GetError(), describe(resp))
	return e
}

func readErrorBody(body []byte) *fault.Error {
	var shown struct {
		Message  string         `json:"message"`
		Reason   string         `json:"reason"`
		Revision int32          `json:"revision"`
		Details  jsontext.Value `json:"details"`
		Gig      jsontext.Value `json:"gig"`
	}
	if json.Unmarshal(body, &shown) != nil {
		return new(fault.Error)
	}
	reason, _ := wire.Parse[pb.ErrorReason](shown.Reason) // a newer board may have more
	e := &fault.Error{Reason: reason, Message: shown.Message, CurrentRevision: shown.Revision}
	if gig := new(pb.Gig); shown.Gig.Kind() == '{' && wire.UnmarshalReply(shown.Gig, gig) == nil {
		e.Gig = gig
	}
	var nested struct {
		Errors wire.Violations `json:"errors"`
	}
	if json.Unmarshal(shown.Details, &e.Violations) != nil && json.Unmarshal(shown.Details, &nested) == nil {
		e.Violations = nested.Errors
	}
	if len(e.Violations) == 0 {
		e.Violations = nil
	}
	return e
}

func impliedReason(status int, e *fault.Error, paid bool) pb.ErrorReason {
	switch status {
	case http.StatusPaymentRequired:
		switch {
		case e.Settlement.GetErrorReason() == x402.ReasonPending:
			return pb.ErrorReason_ERROR_REASON_PAYMENT_HELD
		case e.Settlement != nil:
			return pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED
		case paid:
			return pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID
		}
		return pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED
	case http.StatusBadRequest:
		return pb.ErrorReason_ERROR_REASON_INVALID_REQUEST
	case http.StatusNotFound:
		return pb.ErrorReason_ERROR_REASON_ROUTE_NOT_FOUND
	case http.StatusRequestEntityTooLarge:
		return pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE
	case http.StatusTooManyRequests:
		return pb.ErrorReason_ERROR_REASON_RATE_LIMITED
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return pb.ErrorReason_ERROR_REASON_UNAVAILABLE
	}
	return pb.ErrorReason_ERROR_REASON_INTERNAL
}

func describe(resp *http.Response) string {
	if to := resp.Header.Get("Location"); to != "" {
		return "the server redirects to " + strconv.Quote(to) + "; give the board's own URL"
	}
	return "the server answered HTTP " + resp.Status
}

package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/mark3labs/mcp-go/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	payAgain = `Nothing was charged. Mend what "error" names, sign one of "accepts" afresh, and repeat the call with the new payment.`
	later    = "Wait a little, then repeat the same call."
)

// fixes says how to mend a call, where that is particular to HTTP. See also mcptool.Fix.
var fixes = map[pb.ErrorReason]string{
	pb.ErrorReason_ERROR_REASON_RATE_LIMITED:         later,
	pb.ErrorReason_ERROR_REASON_UNAVAILABLE:          later,
	pb.ErrorReason_ERROR_REASON_INTERNAL:             "The fault is the server's. " + later,
	pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT: "For a new request, use a new id. To retry the old one, send its arguments unchanged.",
	pb.ErrorReason_ERROR_REASON_TOKEN_INVALID:        "Sign in with a wallet, and have the MCP client send the token as Authorization: Bearer.",
	pb.ErrorReason_ERROR_REASON_SCOPE_MISSING:        "Sign in again, asking for the scope that the message names.",
	pb.ErrorReason_ERROR_REASON_NOT_FOUND:            "Check the id, and that the thing exists by now.",
	pb.ErrorReason_ERROR_REASON_NOT_PERMITTED:        "Leave this step to the party that the message names.",
	pb.ErrorReason_ERROR_REASON_STALE_REVISION:       "Read it again, and repeat the call with the current revision if it still applies.",
	pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND:        "Pass the gig_id that post_gig, a claim or get_active_gigs gave. A purchase, or a hidden gig, also needs your grant.",
	pb.ErrorReason_ERROR_REASON_POLICY_UNMET:         "Have the MCP client send that token as Authorization: Bearer. Or: " + mcptool.Fix(pb.ErrorReason_ERROR_REASON_GIG_TAKEN),
	pb.ErrorReason_ERROR_REASON_GRANT_INVALID:        "Only a current party to this gig, in the right role, may call this. A worker that lost its claim must claim again.",
	pb.ErrorReason_ERROR_REASON_STILL_CONNECTED:      "Read from the socket that you have open, or close it and call again.",
	pb.ErrorReason_ERROR_REASON_REWARD_BOUNCED:       "The gig has failed. Fund the wallet, and ask the board's operator to clear it before you offer another reward.",
	pb.ErrorReason_ERROR_REASON_WALLET_BARRED:        "Post without reward_amount, or ask the board's operator to clear the wallet.",
	pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED:    `Put the x402 PaymentPayload in _meta["` + metaPayment + `"] as an object, not as base64.`,
	pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED: `Sign one of "accepts", and repeat the same call with the x402 PaymentPayload in _meta["` + metaPayment +
		`"]. An x402 client does that for you, as does the stdio server "automata mcp".`,
	pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID:    payAgain,
	pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED: "The payment may be good. Wait, then repeat the call with the same arguments and payment.",
	pb.ErrorReason_ERROR_REASON_PAYMENT_SPENT:      "Repeat the call without the payment, and sign the new challenge.",
	pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED:     payAgain,
	pb.ErrorReason_ERROR_REASON_PAYMENT_HELD:       "Don't start over. Wait, then repeat the call with the same arguments, message_id included. It is never charged twice.",
}

// refusal is the REST error body, with the HTTP status and the way to mend the
// call. It is text only: the TypeScript SDK checks structured content against
// the output schema even in an error, and throws.
//
// A challenge is the exception, as x402 wants it in both places. A held payment
// has none, so no client takes it for a request to pay again.
func (t tool) refusal(e *fault.Error) *mcp.CallToolResult {
	if len(e.Violations) > 0 {
		named := make(wire.Violations, len(e.Violations))
		for i, v := range e.Violations {
			named[i] = &pb.FieldViolation{Field: t.ArgumentFor(v.GetField()), Message: v.GetMessage()}
		}
		e = fault.Invalid(named)
	}
	fix := cmp.Or(fixes[e.Reason], mcptool.Fix(e.Reason), "Mend what the message names, and call again.")
	if e.Reason == pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE && t.Stream != nil {
		fix = t.Advice + " Send your grant or token there as Authorization: Bearer."
	}
	if e.Reason == pb.ErrorReason_ERROR_REASON_GRANT_INVALID && t.Grant != nil {
		fix += " Pass as grant: " + t.Grant.About
	}
	body := wire.Marshal(e.Body())
	if e.Challenge != nil {
		body = t.challenge(e.Challenge)
		body = fmt.Appendf(body[:len(body)-1], `,"message":%s,"reason":%q}`, mcptool.Must(json.Marshal(e.Message)), wire.Name(e.Reason))
	}
	body = fmt.Appendf(nil, `{"status":%d,%s,"fix":%s`, e.HTTPStatus(), body[1:len(body)-1], mcptool.Must(json.Marshal(fix)))
	if e.RetryAfter > 0 {
		body = fmt.Appendf(body, `,"retry_after_seconds":%.0f`, math.Ceil(e.RetryAfter.Seconds()))
	}
	body = append(body, '}')

	result := mcp.NewToolResultError(string(body))
	result.Meta = settlementMeta(e.Settlement)
	if e.Challenge != nil {
		result.StructuredContent = json.RawMessage(body)
	}
	return result
}

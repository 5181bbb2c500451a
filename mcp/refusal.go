package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/mark3labs/mcp-go/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/wire"
)

const (
	payAgain = `Nothing was charged. Mend what "error" names, sign one of "accepts" afresh, and repeat the call with the new payment.`
	takeNext = "Take another gig: claim_next_gig picks one that you can have."
	later    = "Wait a little, then repeat the same call."
)

// fixes says how to mend a call, for each reason that a tool can meet.
var fixes = map[pb.ErrorReason]string{
	pb.ErrorReason_ERROR_REASON_INVALID_REQUEST:      "Correct the arguments that the message names, and call again.",
	pb.ErrorReason_ERROR_REASON_BODY_TOO_LARGE:       "Send less in one call.",
	pb.ErrorReason_ERROR_REASON_RATE_LIMITED:         later,
	pb.ErrorReason_ERROR_REASON_UNAVAILABLE:          later,
	pb.ErrorReason_ERROR_REASON_INTERNAL:             "The fault is the server's. " + later,
	pb.ErrorReason_ERROR_REASON_LIMIT_REACHED:        "Finish or give up some of what you hold, or wait, then call again.",
	pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT: "For a new request, use a new id. To retry the old one, send its arguments unchanged.",
	pb.ErrorReason_ERROR_REASON_TOKEN_INVALID:        "Sign in with a wallet, and have the MCP client send the token as Authorization: Bearer.",
	pb.ErrorReason_ERROR_REASON_SCOPE_MISSING:        "Sign in again, asking for the scope that the message names.",
	pb.ErrorReason_ERROR_REASON_NOT_FOUND:            "Check the id, and that the thing exists by now.",
	pb.ErrorReason_ERROR_REASON_NOT_PERMITTED:        "Leave this step to the party that the message names.",
	pb.ErrorReason_ERROR_REASON_STALE_REVISION:       "Read it again, and repeat the call with the current revision if it still applies.",
	pb.ErrorReason_ERROR_REASON_WRONG_STATE:          "Read the current state (for a gig, wait_for_gig with wait_seconds 0), and take a step that it allows.",
	pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND:        "Pass the gig_id that post_gig, a claim or get_active_gigs gave.",
	pb.ErrorReason_ERROR_REASON_GIG_TAKEN:            takeNext,
	pb.ErrorReason_ERROR_REASON_GIG_EXPIRED:          takeNext,
	pb.ErrorReason_ERROR_REASON_OWN_GIG:              takeNext,
	pb.ErrorReason_ERROR_REASON_POLICY_UNMET:         "Have the MCP client send that token as Authorization: Bearer. Or: " + takeNext,
	pb.ErrorReason_ERROR_REASON_GRANT_INVALID:        "Only a current party to this gig, in the right role, may call this. A worker that lost its claim must claim again.",
	pb.ErrorReason_ERROR_REASON_GIG_UNCLAIMED:        "Call wait_for_gig until a worker has claimed, then call again.",
	pb.ErrorReason_ERROR_REASON_GIG_ENDED:            "Nothing more can be done to this gig. wait_for_gig tells how it ended.",
	pb.ErrorReason_ERROR_REASON_STILL_CONNECTED:      "Read from the socket that you have open, or close it and call again.",
	pb.ErrorReason_ERROR_REASON_REWARD_UNAUTHORIZED:  "The buyer calls authorize_reward. The worker calls wait_for_gig until reward_status is AUTHORIZED. Then call again.",
	pb.ErrorReason_ERROR_REASON_REWARD_BOUNCED:       "The gig has failed. Fund the wallet, and ask the board's operator to clear it before you offer another reward.",
	pb.ErrorReason_ERROR_REASON_WALLET_BARRED:        "Post without reward_amount, or ask the board's operator to clear the wallet.",
	pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED:    `Put the x402 PaymentPayload in _meta["` + metaPayment + `"] as an object, not as base64.`,
	pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED: `Sign one of "accepts", and repeat the same call with the x402 PaymentPayload in _meta["` + metaPayment +
		`"]. An x402 client does that for you, as does the stdio server "automata mcp".`,
	pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID:    payAgain,
	pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED: "The payment may be good. Wait, then repeat the call with the same arguments and payment.",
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
			named[i] = &pb.FieldViolation{Field: t.argumentFor(v.GetField()), Message: v.GetMessage()}
		}
		e = fault.Invalid(named)
	}
	fix := cmp.Or(fixes[e.Reason], "Mend what the message names, and call again.")
	if e.Reason == pb.ErrorReason_ERROR_REASON_GRANT_INVALID && t.grant != nil {
		fix += " Pass as grant: " + t.grant.about
	}
	body := wire.Marshal(e.Body())
	if e.Challenge != nil {
		body = t.challenge(e.Challenge)
		body = fmt.Appendf(body[:len(body)-1], `,"message":%s,"reason":%q}`, must(json.Marshal(e.Message)), wire.Name(e.Reason))
	}
	body = fmt.Appendf(nil, `{"status":%d,%s,"fix":%s`, e.HTTPStatus(), body[1:len(body)-1], must(json.Marshal(fix)))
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

package mcpstdio

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// advisedError is a failure with its own advice, in place of that for its reason.
type advisedError struct {
	error
	next string
}

func (m advisedError) Unwrap() error { return m.error }

const (
	askUser  = "No other arguments will mend this. Tell the user what the message says."
	noFunds  = "Nothing was charged. Tell the user, who can check the wallet's funds with `automata wallet`."
	tryAgain = "Wait a little, and make the same call again. A gig or purchase that was paid for is not paid for twice."
	lookUp   = "Call wait_for_gig with wait_seconds 0 to see where the gig stands and what can be done."
)

// remedies says how to mend a call, where that is particular to this server. See also mcptool.Fix.
var remedies = map[pb.ErrorReason]string{
	pb.ErrorReason_ERROR_REASON_RATE_LIMITED:         tryAgain,
	pb.ErrorReason_ERROR_REASON_UNAVAILABLE:          tryAgain + " If the board stays out of reach, ask the user to check --url.",
	pb.ErrorReason_ERROR_REASON_INTERNAL:             tryAgain,
	pb.ErrorReason_ERROR_REASON_PAYMENT_HELD:         tryAgain,
	pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED:   "The board can't check payments now, and charged nothing. Wait a minute, then make the same call again. Each call signs anew, which counts against the cap.",
	pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT: "This was done already, with other content, and can't be changed. " + lookUp,
	pb.ErrorReason_ERROR_REASON_TOKEN_INVALID:        "Ask the user for a new token from `automata login`, set as AUTOMATA_TOKEN.",
	pb.ErrorReason_ERROR_REASON_NOT_FOUND:            "Check the id. For a gig: " + lookUp,
	pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND:        "Check gig_id. list_my_gigs and get_active_gigs give ids.",
	pb.ErrorReason_ERROR_REASON_POLICY_UNMET:         "Take another gig with claim_next_gig.",
	pb.ErrorReason_ERROR_REASON_GRANT_INVALID:        "Your part in the gig has ended, as when a claim times out. " + lookUp,
	pb.ErrorReason_ERROR_REASON_STILL_CONNECTED:      "Another program of the user's has this gig's tunnel open, and gets its messages. Call wait_for_gig.",
	pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID:      noFunds,
	pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED:       noFunds,
}

// reasonOf gives the cause of a refusal by the board or by this package.
func reasonOf(err error) (pb.ErrorReason, wire.Violations) {
	if e, ok := errors.AsType[*client.Error](err); ok {
		return e.Reason, e.Violations
	}
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return e.Reason, e.Violations
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return pb.ErrorReason_ERROR_REASON_UNAVAILABLE, nil
	}
	return pb.ErrorReason_ERROR_REASON_UNSPECIFIED, nil
}

func remedy(err error) string {
	if m, ok := errors.AsType[advisedError](err); ok {
		return m.next
	}
	if errors.Is(err, client.ErrNoShows) {
		return "Nothing was signed. Tell the user, who can wait or raise --max-no-shows. A worker_policy keeps strangers off later gigs."
	}
	if errors.Is(err, client.ErrOutsideBudget) {
		return "That payment was not signed. Stay within what get_budget shows, or ask the user: " +
			"only they can change --max-spend and the other limits of `automata mcp`."
	}
	reason, _ := reasonOf(err)
	return cmp.Or(remedies[reason], mcptool.Fix(reason), askUser)
}

func (t tool) refusal(err error) *mcp.CallToolResult {
	reason, violations := reasonOf(err)
	body := struct {
		Error   bool   `json:"error"`
		Reason  string `json:"reason,omitempty"`
		Message string `json:"message"`
		Next    string `json:"next"`
	}{true, wire.Name(reason), err.Error(), remedy(err)}
	if errors.Is(err, client.ErrOutsideBudget) {
		body.Reason = "OUTSIDE_BUDGET"
	}
	if len(violations) > 0 {
		faults := make([]string, len(violations))
		for i, v := range violations {
			faults[i] = t.ArgumentFor(v.GetField()) + " " + v.GetMessage()
		}
		body.Message = strings.Join(faults, "; ")
	}
	return mcp.NewToolResultError(string(encode(body)))
}

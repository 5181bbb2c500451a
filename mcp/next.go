package mcp

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

// toolsFor names the tools that take each of a gig's next_actions. A ruling has none.
var toolsFor = map[string]string{
	"claim": "claim_gig", "authorization": "authorize_reward", "join": "send_message, receive_messages", "delivery": "deliver_gig",
	"acceptance": "get_result, accept_gig", "dispute": "dispute_gig", "cancellation": "cancel_gig", "abandonment": "abandon_gig",
	"decline": "decline_gig", "revision": "revise_gig",
}

// nextSteps puts a reply's next_actions in terms of tools. It is empty for a
// reply that doesn't tell where a gig stands.
func nextSteps(reply proto.Message) string {
	r := mcptool.StatusIn(reply)
	switch r.GetLifecycleState() {
	case pb.LifecycleState_LIFECYCLE_STATE_UNSPECIFIED:
		return ""
	case pb.LifecycleState_LIFECYCLE_STATE_CLOSED:
		return "The gig has ended: there is nothing more to do. get_result gives its result until the board erases it."
	case pb.LifecycleState_LIFECYCLE_STATE_CANCELLED, pb.LifecycleState_LIFECYCLE_STATE_EXPIRED, pb.LifecycleState_LIFECYCLE_STATE_FAILED:
		return "The gig has ended: there is nothing more to do."
	}
	var b strings.Builder
	if r.GetRevising() {
		b.WriteString(mcptool.HowToRevise(r) + " ")
	}
	b.WriteString(mcptool.WhileFunding(r) + "Next: ")
	for _, party := range []string{"buyer", "worker"} {
		var tools []string
		for _, next := range r.GetNextActions() {
			if name := toolsFor[next.GetAction()]; name != "" && next.GetBy() == party {
				tools = append(tools, name)
			}
		}
		if len(tools) > 0 {
			fmt.Fprintf(&b, "the %s may call %s; ", party, strings.Join(tools, ", "))
		}
	}
	fmt.Fprintf(&b, "wait_for_gig with after_version %d waits for a change.", r.GetLifecycleVersion())
	return b.String()
}

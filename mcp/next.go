package mcp

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

const askWhatNext = "Next: wait_for_gig tells who may do what, at once if wait_seconds is 0."

// toolsFor names the tools that take each of a gig's next_actions. A ruling has none.
var toolsFor = map[string]string{
	"claim": "claim_gig", "authorization": "authorize_reward", "join": "send_message, receive_messages", "delivery": "deliver_gig",
	"acceptance": "get_result, accept_gig", "dispute": "dispute_gig", "cancellation": "cancel_gig", "abandonment": "abandon_gig",
}

// nextSteps puts a reply's next_actions in terms of tools. It is empty for a
// reply that doesn't tell where a gig stands.
func nextSteps(reply proto.Message) string {
	r, ok := reply.(interface{ GetNextActions() []*pb.NextAction })
	if !ok {
		return ""
	}
	var (
		state   pb.LifecycleState
		version int32
	)
	switch r := reply.(type) {
	case interface{ GetGig() *pb.Gig }:
		state, version = r.GetGig().GetLifecycleState(), r.GetGig().GetLifecycleVersion()
	case interface {
		GetLifecycleState() pb.LifecycleState
		GetLifecycleVersion() int32
	}:
		state, version = r.GetLifecycleState(), r.GetLifecycleVersion()
	}
	switch state {
	case pb.LifecycleState_LIFECYCLE_STATE_UNSPECIFIED:
		return ""
	case pb.LifecycleState_LIFECYCLE_STATE_CLOSED, pb.LifecycleState_LIFECYCLE_STATE_CANCELLED,
		pb.LifecycleState_LIFECYCLE_STATE_EXPIRED, pb.LifecycleState_LIFECYCLE_STATE_FAILED:
		return "The gig has ended: there is nothing more to do."
	}
	var b strings.Builder
	b.WriteString("Next: ")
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
	fmt.Fprintf(&b, "wait_for_gig with after_version %d waits for a change.", version)
	return b.String()
}

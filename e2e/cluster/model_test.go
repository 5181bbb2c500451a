package cluster

import (
	"fmt"

	"github.com/anishathalye/porcupine"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// The model is written from docs/reference/lifecycle.md, and shares no code with the server.
// It covers a gig with no reward, no tunnel and no timer that falls due.

const maxAttempts = 3

const (
	open      = pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE
	claimed   = pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED
	delivered = pb.LifecycleState_LIFECYCLE_STATE_DELIVERED
	closed    = pb.LifecycleState_LIFECYCLE_STATE_CLOSED
	cancelled = pb.LifecycleState_LIFECYCLE_STATE_CANCELLED
	failed    = pb.LifecycleState_LIFECYCLE_STATE_FAILED
)

type verb string

const (
	claim     verb = "claim"
	claimNext verb = "claim-next"
	deliver   verb = "deliver"
	abandon   verb = "abandon"
	accept    verb = "accept"
	cancel    verb = "cancel"
	// read names the worker too; status doesn't.
	read   verb = "read"
	status verb = "status"
)

// command is a request. A worker has a name of its own for each claim, and a party
// has one message id for each verb, so equal commands on a gig are repeats.
type command struct {
	verb   verb
	worker string
}

// view is what a reply shows of a gig.
type view struct {
	state   pb.LifecycleState
	version int32
	worker  string
}

type answer struct {
	view
	duplicate bool
	refusal   pb.ErrorReason
	// unknown stands for a 502, a 503 or a broken connection.
	unknown bool
}

type gigState struct {
	view
	abandonments int
	// hasDelivered is about the present worker.
	hasDelivered bool
}

var model = porcupine.Model{
	Init: func() any { return gigState{view: view{state: open, version: 1}} },
	// An unknown outcome never returns, so the checker may also put it after
	// everything else, which is the same as its having had no effect.
	Step: func(state, input, output any) (bool, any) {
		g, got := state.(gigState), output.(answer)
		want := g.apply(input.(command))
		return got.unknown || got == want, g
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%v: %v", input, output) },
}

func (g *gigState) apply(c command) answer {
	switch c.verb {
	case read:
		return answer{view: g.view}
	case status:
		return g.brief()
	case claim, claimNext:
		return g.claim(c.worker)
	default:
		return g.act(c)
	}
}

func (g *gigState) claim(worker string) answer {
	switch {
	case g.state == open:
		g.worker = worker
		g.move(claimed, 2)
	case g.state == cancelled || g.state == failed:
		return answer{refusal: pb.ErrorReason_ERROR_REASON_GIG_EXPIRED}
	case g.state != claimed || g.worker != worker:
		return answer{refusal: pb.ErrorReason_ERROR_REASON_GIG_TAKEN}
	}
	return answer{view: g.view}
}

func (g *gigState) act(c command) answer {
	switch {
	case c.worker != "" && c.worker != g.worker:
		return answer{refusal: pb.ErrorReason_ERROR_REASON_GRANT_INVALID}
	case g.done(c.verb):
		repeat := g.brief()
		repeat.duplicate = true
		return repeat
	case g.state == closed || g.state == cancelled || g.state == failed:
		return answer{refusal: pb.ErrorReason_ERROR_REASON_GIG_ENDED}
	case c.verb == deliver:
		g.hasDelivered = true
		return g.move(delivered, 2)
	case c.verb == cancel:
		return g.move(cancelled, 1)
	case c.verb == accept && g.state == delivered:
		return g.move(closed, 2)
	case c.verb == accept:
		return answer{refusal: pb.ErrorReason_ERROR_REASON_WRONG_STATE}
	}
	if g.abandonments++; g.abandonments == maxAttempts {
		return g.move(failed, 1)
	}
	g.worker, g.hasDelivered = "", false
	return g.move(open, 1)
}

func (g *gigState) done(v verb) bool {
	return v == deliver && g.hasDelivered || v == accept && g.state == closed ||
		v == cancel && g.state == cancelled || v == abandon && g.state == failed
}

func (g *gigState) move(to pb.LifecycleState, versions int32) answer {
	g.state, g.version = to, g.version+versions
	return g.brief()
}

func (g *gigState) brief() answer { return answer{view: view{state: g.state, version: g.version}} }

package sim

import (
	"context"
	"errors"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// withdraw ends a gig on the way out, when ctx itself may have ended.
func withdraw(ctx context.Context, say Narrator, did string, action func(context.Context, string) (pb.LifecycleState, error)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	// A gig that can't be ended now has ended already, or will expire.
	if state, err := action(ctx, "The simulation stopped."); err == nil {
		say("%s the gig: it is %s", did, wire.Name(state))
	}
}

// inTunnel runs talk in the party's tunnel, and again in a new one whenever the
// claim times out or the board stays away.
func inTunnel(ctx context.Context, party *client.Party, say Narrator, talk func(*client.Tunnel) error) error {
	for {
		t, err := party.Join(ctx)
		if err != nil {
			return err
		}
		say("joined the tunnel")
		err = talk(t)
		_ = t.Close() // talk has had its answer, or its error
		if !shouldRejoin(err) {
			return err
		}
		if say("joining again: %v", err); !pause(ctx) {
			return ctx.Err()
		}
	}
}

func shouldRejoin(err error) bool {
	if closed, ok := errors.AsType[*client.ClosedError](err); ok {
		return closed.Reason == "Claim timed out"
	}
	return client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_UNAVAILABLE
}

// pause reports whether the time between two tries passed before the context ended.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(500 * time.Millisecond):
		return true
	case <-ctx.Done():
		return false
	}
}

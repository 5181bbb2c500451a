package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Work waits for a gig that asks for factors, does it, and returns once the
// buyer has accepted. It leaves other gigs alone, and on a failure abandons its own.
func Work(ctx context.Context, c *client.Client, say Narrator) error {
	say("looking for a gig")
	party, number, err := claim(ctx, c, say)
	if err != nil {
		return fmt.Errorf("looking for a gig: %w", err)
	}
	factors := factor(number)
	say("factored %d by trial division: %v", number, factors)
	answer, err := json.Marshal(result{resultType, factors})
	if err != nil {
		return err
	}
	ending := inTunnel(ctx, party, say, func(t *client.Tunnel) error { return deliver(ctx, party, t, string(answer), say) })
	// The tunnel's end doesn't tell how the gig ended, so ask the board.
	gig, err := c.Gig(ctx, party.GigID())
	if err != nil || gig.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_CLOSED {
		withdraw(ctx, say, "abandoned", party.Abandon)
		return fmt.Errorf("gig %s was not accepted: %w", party.GigID(), ending)
	}
	say("the buyer accepted: the gig is %s", wire.Name(gig.GetLifecycleState()))
	return nil
}

func claim(ctx context.Context, c *client.Client, say Narrator) (*client.Party, uint64, error) {
	for {
		for gig, err := range c.Discover(ctx, &pb.DiscoverGigsRequest{TaskType: pb.TaskType_TASK_TYPE_COMPUTATION, Q: title}) {
			if err != nil {
				return nil, 0, err
			}
			number, suits := numberOf(gig)
			if !suits {
				continue
			}
			party, err := c.Claim(ctx, gig.GetGigId())
			if reason := client.ReasonOf(err); reason == pb.ErrorReason_ERROR_REASON_GIG_TAKEN || reason == pb.ErrorReason_ERROR_REASON_GIG_EXPIRED {
				continue
			} else if err != nil {
				return nil, 0, err
			}
			say("claimed gig %s, %q", gig.GetGigId(), gig.GetTitle())
			return party, number, nil
		}
		if !pause(ctx) {
			return nil, 0, ctx.Err()
		}
	}
}

// deliver hands the answer over, and gives the error with which the tunnel then ends.
func deliver(ctx context.Context, party *client.Party, t *client.Tunnel, answer string, say Narrator) error {
	say("sending the result and delivering")
	err := t.SendText(ctx, answer)
	if err == nil {
		_, err = party.Deliver(ctx)
	}
	if err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	for {
		if _, err := t.Receive(ctx); err != nil {
			return err
		}
	}
}

package sim

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Buy posts a gig, waits for a worker's answer and accepts it if it is right. On any
// failure it cancels the gig, so that no worker waits on it in vain.
func Buy(ctx context.Context, c *client.Client, say Narrator) error {
	task, number, err := newTask()
	if err != nil {
		return err
	}
	say("posting a gig: factor %d", number)
	posting, err := c.Post(ctx, task)
	if err != nil {
		return fmt.Errorf("posting the gig: %w", err)
	}
	if posting.Settlement != nil {
		say("fee settled in transaction %s", posting.Settlement.GetTransaction())
	}
	say("gig %s is %s", posting.GigID(), wire.Name(posting.Gig.GetLifecycleState()))
	if err = review(ctx, posting.Party, number, say); err != nil {
		withdraw(ctx, say, "cancelled", posting.Cancel)
	}
	return err
}

func review(ctx context.Context, buyer *client.Party, number uint64, say Narrator) error {
	say("waiting for a worker")
	var factors []uint64
	err := inTunnel(ctx, buyer, say, func(t *client.Tunnel) (err error) {
		factors, err = receiveResult(ctx, t)
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for the result: %w", err)
	}
	if !areFactors(factors, number) {
		return fmt.Errorf("the worker's answer is not the prime factors of %d", number)
	}
	say("received %v, and checked that they are primes whose product is %d", factors, number)
	state, err := buyer.Accept(ctx)
	// The result comes through the tunnel before the worker delivers, so the gig may not be DELIVERED yet.
	for client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_WRONG_STATE && pause(ctx) {
		state, err = buyer.Accept(ctx)
	}
	if err != nil {
		return fmt.Errorf("accepting the delivery: %w", err)
	}
	say("accepted the delivery: the gig is %s", wire.Name(state))
	return nil
}

// receiveResult skips the frames that aren't a result.
func receiveResult(ctx context.Context, t *client.Tunnel) ([]uint64, error) {
	for {
		frame, err := t.Receive(ctx)
		if err != nil {
			return nil, err
		}
		var r result
		if json.Unmarshal([]byte(frame.GetText()), &r) == nil && r.Type == resultType {
			return r.Factors, nil
		}
	}
}

package intercept

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/automata-board/automata/internal/limit"

	"google.golang.org/grpc/tap"
)

// arrival is a call from the network that has been counted, and whose request
// must come in time.
type arrival struct {
	overdue *time.Timer
	refusal error
}

type arrivalKey struct{}

// Arrive sees a call on the gRPC port before its request is read, which a slow
// sender could make last for ever.
func (g *Gate) Arrive(ctx context.Context, _ *tap.Info) (context.Context, error) {
	client, patience := g.remote(ctx), g.config.Patience
	from, _ := peer.FromContext(ctx)
	refusal := limit.Overdrawn(from.Addr)
	if refusal == nil {
		refusal = g.config.Calls.Take(client, 1)
	}
	// It is count that refuses: gRPC never frees the context of a call that is refused here.
	if refusal != nil {
		patience = time.Second
	}
	timed, cancel := context.WithCancel(ctx)
	overdue := time.AfterFunc(patience, cancel)
	context.AfterFunc(ctx, func() {
		if overdue.Stop(); refusal == nil {
			g.config.Calls.Give(client, 1)
		}
	})
	return context.WithValue(timed, arrivalKey{}, arrival{overdue, refusal}), nil
}

// arrived notes that a call's first message is here.
func arrived(ctx context.Context) {
	if a, ok := ctx.Value(arrivalKey{}).(arrival); ok {
		a.overdue.Stop()
	}
}

// count holds a call to its client's limits, unless that was done where it came in.
func (g *Gate) count(ctx context.Context, client string, passedOn bool) (done func(), err error) {
	done = func() {}
	if passedOn {
		return done, nil
	}
	a, counted := ctx.Value(arrivalKey{}).(arrival)
	if err := g.config.Rate.Allow(client); err != nil || counted {
		return done, cmp.Or(err, a.refusal)
	}
	return func() { g.config.Calls.Give(client, 1) }, g.config.Calls.Take(client, 1)
}

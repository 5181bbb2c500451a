package intercept

import (
	"context"
	"time"

	"google.golang.org/grpc/tap"
)

// arrival is a call from the network that has been counted, and whose request
// must come in time.
type arrival struct{ overdue *time.Timer }

type arrivalKey struct{}

// Arrive sees a call on the gRPC port before its request is read, which a slow
// sender could make last for ever.
func (g *Gate) Arrive(ctx context.Context, _ *tap.Info) (context.Context, error) {
	client := g.remote(ctx)
	if err := g.config.Calls.Take(client, 1); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { g.config.Calls.Give(client, 1) })
	ctx, cancel := context.WithCancel(ctx)
	overdue := time.AfterFunc(g.config.Patience, cancel)
	context.AfterFunc(ctx, func() { overdue.Stop() })
	return context.WithValue(ctx, arrivalKey{}, arrival{overdue}), nil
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
	if err := g.config.Rate.Allow(client); err != nil || ctx.Value(arrivalKey{}) != nil {
		return done, err
	}
	return func() { g.config.Calls.Give(client, 1) }, g.config.Calls.Take(client, 1)
}

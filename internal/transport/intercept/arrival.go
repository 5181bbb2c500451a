package intercept

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/automata-board/automata/internal/transport/limit"

	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/proto"
)

// arrival is a call from the network that has been counted, and whose request
// must come in time.
type arrival struct {
	from    net.Addr
	refusal error
	// finish ends the wait for the request, and takes its size from the budget for bodies.
	finish func(size int) error
	heard  atomic.Bool
}

// What HTTP/2 and gRPC add to a message, and about what a call's headers do.
const messageOverhead, callOverhead = 14, 1 << 10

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
	stopCounting := limit.Expect(from.Addr, g.config.Bodies, cancel)
	context.AfterFunc(ctx, func() {
		stopCounting()
		if overdue.Stop(); refusal == nil {
			g.config.Calls.Give(client, 1)
		}
	})
	finish := func(size int) error {
		overdue.Stop()
		limit.Received(from.Addr, size+callOverhead)
		stopCounting()
		return g.holdBody(ctx, client, size-limit.FreeBody)
	}
	return context.WithValue(timed, arrivalKey{}, &arrival{from: from.Addr, refusal: refusal, finish: finish}), nil
}

// holdBody takes bytes from the budget for bodies until a call ends.
func (g *Gate) holdBody(ctx context.Context, client string, bytes int) error {
	if bytes <= 0 {
		return nil
	}
	if err := g.config.Bodies.Take(client, bytes); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { g.config.Bodies.Give(client, bytes) })
	return nil
}

// arrived notes that a call's first message is here. It refuses one that the
// budget for bodies has no room for.
func arrived(ctx context.Context, request proto.Message) error {
	if a, ok := ctx.Value(arrivalKey{}).(*arrival); ok && !a.heard.Swap(true) {
		return a.finish(proto.Size(request))
	}
	return nil
}

// count holds a call to its client's limits, unless that was done where it came in.
func (g *Gate) count(ctx context.Context, client string, passedOn bool) (done func(), err error) {
	done = func() {}
	if passedOn {
		return done, nil
	}
	a, counted := ctx.Value(arrivalKey{}).(*arrival)
	if err := g.config.Rate.Allow(client); err != nil {
		return done, err
	}
	if counted {
		return done, a.refusal
	}
	return func() { g.config.Calls.Give(client, 1) }, g.config.Calls.Take(client, 1)
}

package bench

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Figure is one result.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

// Run takes each figure over a span of time, with so many clients at once. It
// claims any open gig of the type custom, and ends those that it posts.
func (b *Board) Run(ctx context.Context, span time.Duration, clients int, report func(Figure)) error {
	m := &meter{Board: b, span: span, clients: clients}
	for _, step := range []struct {
		name, unit string
		take       func(context.Context) (float64, error)
	}{
		{"From a post's reply to a waiting worker's, median", "µs", m.wakeUp},
		{"Listings of 100 gigs, REST", "a second", m.withFullPage(m.rateOf(b.List))},
		{"The same over MCP", "a second", m.withFullPage(m.rateOf(b.ListOverMCP))},
		{"The same over REST, beside 4 clients doing whole gigs", "a second", m.withFullPage(m.amidGigs)},
		{"Whole paid gigs", "a second", m.rateOf(b.WholeGig)},
		{"Relayed frames", "a second", m.frames},
		{"Tunnel round trip, median", "µs", m.roundTrip},
		{"Paid purchases", "a second", m.withSeller(m.purchases)},
		{"From a signed purchase to its result, median", "µs", m.withSeller(m.signatureToResult)},
	} {
		value, err := step.take(ctx)
		if errors.Is(err, client.ErrUnsupported) {
			continue // an older board gives the figures that it can
		} else if err != nil {
			return err
		}
		report(Figure{step.name, math.Round(value), step.unit})
	}
	return nil
}

type meter struct {
	*Board
	span    time.Duration
	clients int
}

type measure = func(context.Context) (float64, error)

// rate repeats an operation on several goroutines. Any error ends it.
func (m *meter) rate(ctx context.Context, goroutines int, op func(ctx context.Context, goroutine int) error) (float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	var done atomic.Int64
	began := time.Now()
	for i := range goroutines {
		group.Go(func() (err error) {
			for first := true; err == nil && (first || time.Since(began) < m.span); first = false {
				err = cmp.Or(ctx.Err(), op(ctx, i))
				done.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), err
}

func (m *meter) rateOf(op func(context.Context) error) measure {
	return func(ctx context.Context) (float64, error) {
		return m.rate(ctx, m.clients, func(ctx context.Context, _ int) error { return op(ctx) })
	}
}

func (m *meter) median(ctx context.Context, op func() (time.Duration, error)) (float64, error) {
	var times []time.Duration
	_, err := m.rate(ctx, 1, func(context.Context, int) error {
		took, err := op()
		times = append(times, took)
		return err
	})
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds()), err
}

func (m *meter) withFullPage(take measure) measure {
	return func(ctx context.Context) (_ float64, err error) {
		var posted []*client.Posting
		defer func() {
			for i := 0; err == nil && i < len(posted); i++ {
				_, err = posted[i].Cancel(ctx, "")
			}
		}()
		for range 100 {
			p, err := m.post(ctx)
			if err != nil {
				return 0, err
			}
			posted = append(posted, p)
		}
		return take(ctx)
	}
}

func (m *meter) amidGigs(ctx context.Context) (float64, error) {
	var gigs errgroup.Group
	gigs.Go(func() error {
		_, err := m.rate(ctx, 4, func(ctx context.Context, _ int) error { return m.WholeGig(ctx) })
		return err
	})
	listings, err := m.rateOf(m.List)(ctx)
	return listings, errors.Join(err, gigs.Wait())
}

func (m *meter) wakeUp(ctx context.Context) (float64, error) {
	return m.median(ctx, func() (time.Duration, error) {
		worker, err := m.worker()
		if err != nil {
			return 0, err
		}
		var posted *client.Posting
		var postedAt, claimedAt time.Time
		both, waiting := errgroup.WithContext(ctx)
		both.Go(func() error {
			_, _, err := worker.ClaimNext(waiting, pb.TaskType_TASK_TYPE_CUSTOM, 0)
			claimedAt = time.Now()
			return err
		})
		both.Go(func() (err error) {
			// A post takes two requests, so the worker is waiting by then.
			posted, err = m.post(waiting)
			postedAt = time.Now()
			return err
		})
		if err := both.Wait(); err != nil {
			return 0, err
		}
		_, err = posted.Cancel(ctx, "")
		return claimedAt.Sub(postedAt), err
	})
}

func (m *meter) roundTrip(ctx context.Context) (float64, error) {
	t, err := m.openTunnel(ctx)
	if err != nil {
		return 0, err
	}
	took, err := m.median(ctx, func() (time.Duration, error) {
		began := time.Now()
		err := t.exchange(1)
		return time.Since(began), err
	})
	return took, errors.Join(err, t.finish(ctx))
}

func (m *meter) frames(ctx context.Context) (perSecond float64, err error) {
	const tunnels, window = 8, 32
	err = m.withTunnels(ctx, tunnels, func(open []*tunnel) (err error) {
		perSecond, err = m.rate(ctx, tunnels, func(_ context.Context, i int) error { return open[i].exchange(window) })
		return err
	})
	return 2 * window * perSecond, err
}

func (b *Board) withTunnels(ctx context.Context, n int, use func([]*tunnel) error) error {
	open := make([]*tunnel, n)
	each := func(do func(i int) error) error {
		group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
		group.SetLimit(32)
		for i := 0; i < n && failed.Err() == nil; i++ {
			group.Go(func() error { return do(i) })
		}
		return group.Wait()
	}
	err := each(func(i int) (err error) {
		if open[i], err = b.openTunnel(ctx); err != nil {
			return err
		}
		return open[i].exchange(1)
	})
	if err == nil {
		err = use(open)
	}
	return errors.Join(err, each(func(i int) error {
		if open[i] == nil {
			return nil
		}
		return open[i].finish(context.WithoutCancel(ctx))
	}))
}

// Hold opens tunnels, sends a frame each way through each, and keeps them while meanwhile runs.
func (b *Board) Hold(ctx context.Context, tunnels int, meanwhile func()) error {
	return b.withTunnels(ctx, tunnels, func(open []*tunnel) error {
		for _, t := range open {
			for _, end := range []*websocket.Conn{t.buyerEnd, t.workerEnd} {
				// Reading answers the server's pings. It ends when the socket is closed.
				go func() {
					if end.SetReadDeadline(time.Time{}) == nil {
						_, _, _ = end.NextReader()
					}
				}()
			}
		}
		meanwhile()
		return nil
	})
}

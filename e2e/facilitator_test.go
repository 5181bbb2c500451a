package e2e

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/x402"
)

// A facilitator is the simulator with faults that a test can set, each for one call.
type facilitator struct {
	x402.Facilitator
	settles    *atomic.Int32
	nextVerify chan func(context.Context) error
	nextSettle chan settleFault
}

// A settleFault stands in for a settlement. It may run the real one.
type settleFault func(ctx context.Context, settle settleFunc) (*pb.SettlementResponse, error)

type settleFunc func() (*pb.SettlementResponse, error)

func (f *facilitator) Verify(ctx context.Context, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (string, error) {
	select {
	case fail := <-f.nextVerify:
		return "", fail(ctx)
	default:
		return f.Facilitator.Verify(ctx, payment, offer)
	}
}

func (f *facilitator) Settle(ctx context.Context, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	f.settles.Add(1)
	settle := func() (*pb.SettlementResponse, error) { return f.Facilitator.Settle(ctx, payment, offer) }
	select {
	case fault := <-f.nextSettle:
		return fault(ctx, settle)
	default:
		return settle()
	}
}

// paymentScenario is scenario with a hold on the board's facilitator.
func paymentScenario(t *testing.T, run func(t *testing.T, b *board, f *facilitator), tune ...func(*server.Config)) {
	eachDoor(t, func(t *testing.T, door string) {
		f := &facilitator{settles: new(atomic.Int32), nextVerify: make(chan func(context.Context) error, 1), nextSettle: make(chan settleFault, 1)}
		wrap := func(c *server.Config) {
			c.FacilitatorTimeout = longestFacilitatorTimeout
			c.WrapFacilitator = func(simulator x402.Facilitator) x402.Facilitator {
				// A restart wraps a new simulator, which shares the faults and the count.
				wrapped := *f
				wrapped.Facilitator = simulator
				return &wrapped
			}
		}
		run(t, start(t, door, append([]func(*server.Config){wrap}, tune...)...), f)
	})
}

func (f *facilitator) answerNextSettle(answer *pb.SettlementResponse, err error) {
	f.nextSettle <- func(context.Context, settleFunc) (*pb.SettlementResponse, error) { return answer, err }
}

// A stall keeps a settlement from going ahead until it is released.
type stall struct {
	began   chan struct{}
	release func()
}

func (f *facilitator) stallNextSettle(t *testing.T) stall {
	return f.stallNextSettleThen(t, func(_ context.Context, settle settleFunc) (*pb.SettlementResponse, error) { return settle() })
}

func (f *facilitator) stallNextSettleThen(t *testing.T, then settleFault) stall {
	gate := make(chan struct{})
	s := stall{make(chan struct{}), sync.OnceFunc(func() { close(gate) })}
	t.Cleanup(s.release)
	f.nextSettle <- func(ctx context.Context, settle settleFunc) (*pb.SettlementResponse, error) {
		close(s.began)
		select {
		case <-gate:
			return then(ctx, settle)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s
}

func (s stall) reached(c *client) {
	c.t.Helper()
	select {
	case <-s.began:
	case <-c.ctx.Done():
		c.t.Fatal("no settlement began")
	}
}

func (c *client) createInBackground(req *pb.CreateGigRequest) <-chan error {
	answer := make(chan error, 1)
	go func() { answer <- errOf(c.CreateGig(c.ctx, req)) }()
	return answer
}

package facilitatortest

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/x402"
)

// Faults comes between a board and its simulator, and outlasts a restart. The
// zero value passes every call on.
type Faults struct {
	// Settles counts the calls to Settle.
	Settles atomic.Int32
	// While set, LoseRequests loses every settlement before the money moves, and LoseReplies after.
	LoseRequests, LoseReplies atomic.Bool

	nextVerify atomic.Pointer[func(context.Context) (string, error)]
	nextSettle atomic.Pointer[func(context.Context, settlement) (*pb.SettlementResponse, error)]
}

type settlement = func() (*pb.SettlementResponse, error)

// Use puts the faults in a board's way.
func (f *Faults) Use(c *server.Config) {
	c.WrapFacilitator = func(simulator x402.Facilitator) x402.Facilitator { return faulty{simulator, f} }
}

type faulty struct {
	x402.Facilitator
	faults *Faults
}

func (f faulty) Verify(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (string, error) {
	if answer := f.faults.nextVerify.Swap(nil); answer != nil {
		return (*answer)(ctx)
	}
	return f.Facilitator.Verify(ctx, p, offer)
}

func (f faulty) Settle(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	f.faults.Settles.Add(1)
	settle := func() (*pb.SettlementResponse, error) { return f.Facilitator.Settle(ctx, p, offer) }
	if replyLost := f.faults.LoseReplies.Load(); replyLost || f.faults.LoseRequests.Load() {
		return lose(settle, replyLost)
	}
	if answer := f.faults.nextSettle.Swap(nil); answer != nil {
		return (*answer)(ctx, settle)
	}
	return settle()
}

func lose(settle settlement, arrives bool) (*pb.SettlementResponse, error) {
	if arrives {
		_, _ = settle()
	}
	return nil, io.ErrUnexpectedEOF
}

func setNext[F any](next *atomic.Pointer[F], answer F) {
	if !next.CompareAndSwap(nil, &answer) {
		panic("the board never met the fault that was set before this one")
	}
}

// NextVerify sets the answer to the next call to Verify.
func (f *Faults) NextVerify(answer func(context.Context) (invalidReason string, err error)) {
	setNext(&f.nextVerify, answer)
}

// AnswerNextSettle sets the answer to the next settlement, which moves no money.
func (f *Faults) AnswerNextSettle(answer *pb.SettlementResponse, err error) {
	setNext(&f.nextSettle, func(context.Context, settlement) (*pb.SettlementResponse, error) { return answer, err })
}

// LoseNextSettle loses the reply if the request arrives, and else the request.
func (f *Faults) LoseNextSettle(arrives bool) {
	setNext(&f.nextSettle, func(_ context.Context, settle settlement) (*pb.SettlementResponse, error) {
		return lose(settle, arrives)
	})
}

// StallNextSettle delays the next settlement. Once released it gets the answer, or goes ahead if that is nil.
func (f *Faults) StallNextSettle(t testing.TB, answer *pb.SettlementResponse) Stall {
	s := newStall(t)
	setNext(&f.nextSettle, func(ctx context.Context, settle settlement) (*pb.SettlementResponse, error) {
		close(s.began)
		select {
		case <-s.released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if answer != nil {
			return answer, nil
		}
		return settle()
	})
	return s
}

// Refusal is the answer of a settlement that failed for a reason.
func Refusal(reason string) *pb.SettlementResponse {
	return &pb.SettlementResponse{Network: x402.BaseSepolia, ErrorReason: &reason}
}

// A Stall delays a settlement until Release is called or the test ends.
type Stall struct {
	Release func()

	t               testing.TB
	began, released chan struct{}
}

func newStall(t testing.TB) Stall {
	released := make(chan struct{})
	s := Stall{sync.OnceFunc(func() { close(released) }), t, make(chan struct{}), released}
	t.Cleanup(s.Release)
	return s
}

// Reached waits for the settlement to begin, and fails the test if ctx ends first.
func (s Stall) Reached(ctx context.Context) {
	s.t.Helper()
	select {
	case <-s.began:
	case <-ctx.Done():
		s.t.Fatal("no settlement began")
	}
}

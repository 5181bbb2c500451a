package faults

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

var errReset = errors.New("the connection was reset")

// paymentID is the same for every step of an escrow.
func paymentID(p *pb.PaymentPayload) common.Hash {
	return common.HexToHash(cmp.Or(p.GetPayload().GetSaltNonce(), p.GetPayload().GetAuthorization().GetNonce()))
}

// A step is a transfer, or an escrow's funding, capture or void.
type step struct {
	payment common.Hash
	name    string
}

func stepOf(p *pb.PaymentPayload) step {
	if x402.IsEscrow(p.GetAccepted()) {
		return step{paymentID(p), cmp.Or(p.GetPayload().GetType(), "fund")}
	}
	return step{paymentID(p), "transfer"}
}

// luck comes from the payment, and so from the seed, whatever order the calls come in.
func (s step) luck(try uint64) *rand.Rand {
	return rand.New(rand.NewPCG(binary.BigEndian.Uint64(s.payment[:]), try<<8|uint64(s.name[0])))
}

// faultyFacilitator spoils the first call to settle each step, and one second call in four.
// What it lets through goes to the simulator, which alone moves money.
type faultyFacilitator struct {
	tally *tally
	// outages is set if some escrows are to be never funded, however often the board tries.
	outages bool

	mu        sync.Mutex
	simulator x402.Facilitator
	verified  uint64
	tries     map[step]uint64
	// faulted has the payments that met a fault in a call to settle.
	faulted map[common.Hash]bool
	late    []lateCall
	// nextTick is closed to end the stalls.
	nextTick chan struct{}
	settling int
}

// lateCall reaches the ledger after its caller has had an answer, or has gone.
type lateCall struct {
	payment *pb.PaymentPayload
	ticks   int
}

func newFaultyFacilitator(counts *tally) *faultyFacilitator {
	return &faultyFacilitator{tally: counts, tries: map[step]uint64{}, faulted: map[common.Hash]bool{}, nextTick: make(chan struct{})}
}

func (f *faultyFacilitator) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// wrap is a server.Config's WrapFacilitator.
func (f *faultyFacilitator) wrap(simulator x402.Facilitator) x402.Facilitator {
	f.locked(func() { f.simulator = simulator })
	return f
}

func (f *faultyFacilitator) ledger() (simulator x402.Facilitator) {
	f.locked(func() { simulator = f.simulator })
	return simulator
}

func (f *faultyFacilitator) Verify(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (string, error) {
	var try uint64
	f.locked(func() { f.verified++; try = f.verified })
	switch stepOf(p).luck(try).IntN(50) {
	case 0:
		f.tally.add("verify: reset")
		return "", errReset
	case 1:
		f.tally.add("verify: blames a good payment")
		return x402.ReasonFunds, nil
	}
	// A busy machine must not add faults of its own.
	return f.ledger().Verify(context.WithoutCancel(ctx), p, offer)
}

func (f *faultyFacilitator) Settle(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	s := stepOf(p)
	var try uint64
	f.locked(func() { f.tries[s]++; try = f.tries[s]; f.settling++ })
	defer f.locked(func() { f.settling-- })

	c := settleCall{f, ctx, p, s.luck(try)}
	fault := settleFaults[c.luck.IntN(len(settleFaults))]
	switch {
	case f.outages && s.name == "fund" && s.luck(0).IntN(12) == 0:
		fault = settleFault{"outage", settleCall.loseRequest}
	case try > 2, try == 2 && c.luck.IntN(4) > 0:
		return f.ledger().Settle(ctx, p, offer)
	}
	f.locked(func() { f.faulted[s.payment] = true })
	f.tally.add("faults by step: " + s.name)
	f.tally.add("faults by kind: " + fault.name)
	return fault.answer(c)
}

// tick ends the stalls, and lands the late calls that are due.
func (f *faultyFacilitator) tick(ctx context.Context) {
	var late []lateCall
	f.locked(func() {
		close(f.nextTick)
		late, f.late, f.nextTick = f.late, nil, make(chan struct{})
	})
	for _, c := range late {
		if c.ticks > 0 {
			f.locked(func() { f.late = append(f.late, lateCall{c.payment, c.ticks - 1}) })
		} else if reply, _ := f.ledger().Settle(ctx, c.payment, c.payment.GetAccepted()); reply.GetSuccess() {
			f.tally.add("landed late: " + stepOf(c.payment).name)
		}
	}
}

func (f *faultyFacilitator) idle() (idle bool) {
	f.locked(func() { idle = len(f.late) == 0 && f.settling == 0 })
	return idle
}

type settleFault struct {
	name   string
	answer func(settleCall) (*pb.SettlementResponse, error)
}

var settleFaults = []settleFault{
	{"request lost", settleCall.loseRequest},
	{"reply lost", settleCall.loseReply},
	{"reply lost", settleCall.loseReply},
	{"reset, lands late", settleCall.resetAndLand},
	{"pending, lands late", settleCall.sayPending},
	{"stall", settleCall.stall},
	{"turned away", settleCall.turnAway},
	{"false refusal", settleCall.refuse},
	{"lands, reported as failed", settleCall.denySuccess},
}

type settleCall struct {
	*faultyFacilitator
	ctx     context.Context
	payment *pb.PaymentPayload
	luck    *rand.Rand
}

func (c settleCall) land() (*pb.SettlementResponse, error) {
	return c.ledger().Settle(c.ctx, c.payment, c.payment.GetAccepted())
}

func (c settleCall) landLate() {
	c.locked(func() { c.late = append(c.late, lateCall{c.payment, c.luck.IntN(5)}) })
}

func (c settleCall) fail(reason string) (*pb.SettlementResponse, error) {
	return &pb.SettlementResponse{Network: c.payment.GetAccepted().GetNetwork(), ErrorReason: &reason}, nil
}

func (settleCall) loseRequest() (*pb.SettlementResponse, error) { return nil, errReset }
func (settleCall) turnAway() (*pb.SettlementResponse, error)    { return nil, x402.ErrNotSubmitted }
func (c settleCall) refuse() (*pb.SettlementResponse, error)    { return c.fail(x402.ReasonFunds) }

func (c settleCall) loseReply() (*pb.SettlementResponse, error) {
	_, _ = c.land()
	return nil, errReset
}

func (c settleCall) resetAndLand() (*pb.SettlementResponse, error) {
	c.landLate()
	return nil, errReset
}

func (c settleCall) sayPending() (*pb.SettlementResponse, error) {
	c.landLate()
	return c.fail(x402.ReasonPending)
}

// denySuccess gives an escrow a plain refusal, as the repeat of a step that succeeded would get.
func (c settleCall) denySuccess() (*pb.SettlementResponse, error) {
	if _, _ = c.land(); x402.IsEscrow(c.payment.GetAccepted()) {
		return c.refuse()
	}
	return c.fail("unexpected_settle_error")
}

// stall lasts until the next tick, which doesn't come while a request or a sweep waits for it.
func (c settleCall) stall() (*pb.SettlementResponse, error) {
	var nextTick chan struct{}
	c.locked(func() { nextTick = c.nextTick })
	select {
	case <-nextTick:
		return c.land()
	case <-c.ctx.Done():
		return c.resetAndLand()
	}
}

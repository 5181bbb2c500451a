package faults

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/party"
)

// The terms of a round, in atomic units.
const (
	postFee       = 10_000
	tradeAmount   = 30_001 // its commission is rounded down
	commissionBps = 250
	commission    = 750
)

const (
	// atOnce is how many trades may be calling the board.
	atOnce = 24
	// maxTicks bounds a round's trading and each wait for the journal, so that a hang is a failure with a name.
	maxTicks = 400
)

// A venue is a board and the simulator's ledger behind it.
type venue interface {
	grpc.ClientConnInterface
	// now is the board's time.
	now() time.Time
	// pass lets one tick's time go by.
	pass()
	restart()
	// outlast moves on to when nothing that was signed or promised is still open.
	outlast()
	// close stops the board, and gives its database and the one that has the ledger.
	close() (board, ledger *store.Store)
}

// A round is many trades on one new board, judged together at the end.
//
// It goes in ticks. Every trade does what it can, and when all of them are waiting
// or done, time passes. So a venue may move its clock without cutting a request short.
type round struct {
	t     *testing.T
	luck  *rand.Rand
	tally *tally
	venue venue
	// facilitator stands between the board and the ledger.
	facilitator *faultyFacilitator
	// kinds are those that trades are drawn from.
	kinds []tradeKind
	// timers is set if the venue can outlast a gig, so that a trade may leave one to expire.
	timers bool
	// revisions is set if buyers may send a delivery back.
	revisions bool
	// fee is what posting costs.
	fee int64
	// restartEvery is the mean number of ticks between restarts.
	restartEvery int

	operator, owner party.Party

	slots chan struct{}
	// acting counts the trades that are neither waiting nor done.
	acting  sync.WaitGroup
	mu      sync.Mutex
	waiting []chan struct{}
}

func newRound(t *testing.T, number uint64) *round {
	r := &round{
		t: t, luck: rand.New(rand.NewPCG(*seed, number)), tally: &tally{counts: map[string]int{}},
		owner: party.New(), slots: make(chan struct{}, atOnce),
	}
	r.facilitator = newFaultyFacilitator(r.tally)
	return r
}

func (r *round) client(ctx context.Context) *party.Client {
	return party.NewClient(ctx, r.t, r.venue, r.venue.now)
}

// play runs the trades to their ends, and fails the test on each rule that was broken.
func (r *round) play(count int) {
	trades := make([]*trade, count)
	for i := range trades {
		trades[i] = r.newTrade(r.kinds[i%len(r.kinds)])
	}
	r.trade(trades)
	r.awaitJournal(owed)
	r.venue.outlast()
	r.awaitJournal(returning)

	b := r.readBooks(trades)
	b.count(r.tally)
	for rule, breaches := range b.check() {
		r.t.Errorf("%q is broken %d times, such as: %s", rule, len(breaches), breaches[0])
	}
}

func (r *round) trade(trades []*trade) {
	ctx, stop := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	r.acting.Add(len(trades))
	for _, d := range trades {
		running.Go(func() {
			r.slots <- struct{}{}
			if err := d.run(ctx); err != nil {
				r.t.Errorf("%s %s: %v", d.kind, d.gig, err)
			}
			<-r.slots
			r.acting.Done()
		})
	}
	for range maxTicks {
		r.maybeRestart()
		r.acting.Wait()
		if len(r.waiting) == 0 {
			return
		}
		r.tick()
		woken := r.waiting
		r.waiting = nil
		r.acting.Add(len(woken))
		for _, wake := range woken {
			close(wake)
		}
	}
	r.t.Errorf("trades were still waiting after %d ticks", maxTicks)
}

// wait has a trade sit out some ticks.
func (r *round) wait(ctx context.Context, ticks int) {
	for ; ticks > 0 && ctx.Err() == nil; ticks-- {
		wake := make(chan struct{})
		r.mu.Lock()
		r.waiting = append(r.waiting, wake)
		r.mu.Unlock()
		<-r.slots
		r.acting.Done()
		select {
		case <-wake:
		case <-ctx.Done():
			r.acting.Add(1)
		}
		r.slots <- struct{}{}
	}
}

func (r *round) tick() {
	r.facilitator.tick(r.t.Context())
	r.venue.pass()
}

func (r *round) maybeRestart() {
	if r.luck.IntN(r.restartEvery) == 0 {
		time.Sleep(time.Duration(r.luck.Int64N(int64(boardPatience / 2))))
		r.venue.restart()
		r.tally.add("restarts")
	}
}

// The journal's entries that are still to be moved on.
var (
	// owed ones must be settled before their cheques lapse.
	owed = []*pb.ListPaymentsRequest{{Status: pb.PaymentStatus_PAYMENT_STATUS_PENDING}, {Status: pb.PaymentStatus_PAYMENT_STATUS_HELD}}
	// returning ones may be waiting for their funding to lapse.
	returning = []*pb.ListPaymentsRequest{{EscrowState: new(pb.EscrowState_ESCROW_STATE_RETURNING)}}
)

// awaitJournal lets time pass until no call is on its way and no entry matches. No
// operator helps. If one stays open, the books name it.
func (r *round) awaitJournal(filters []*pb.ListPaymentsRequest) {
	c := r.client(r.t.Context())
	ctx := party.Bearer(c.Ctx, c.SignIn(r.operator.Key, pb.Scope_SCOPE_HUB_OPERATE))
	matches := func(filter *pb.ListPaymentsRequest) bool {
		page, err := c.ListPayments(ctx, filter)
		return err != nil || len(page.GetPayments()) > 0
	}
	for range maxTicks {
		if r.tick(); r.facilitator.idle() && !slices.ContainsFunc(filters, matches) {
			return
		}
		r.maybeRestart()
	}
}

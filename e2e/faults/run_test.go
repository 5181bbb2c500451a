package faults

import (
	"context"
	"crypto/ecdsa"
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/fault"
)

var (
	seed  = flag.Uint64("seed", 1, "decides the buyers' choices, the facilitator's faults and the kills")
	gigs  = flag.Uint64("gigs", 150, "how many gigs the buyers want")
	kills = flag.Uint64("kills", 5, "how often the board is killed while they pay")
)

// patience bounds each scenario and each wait, so that a hang is a failure with a name.
const patience = 2 * time.Minute

func TestMain(m *testing.M) { binarytest.Main(m) }

type run struct {
	t           *testing.T
	board       *board
	facilitator *facilitator
	receiver    *webhooktest.Receiver
	tally       *tally
	challenge   *pb.PaymentRequired
	token       string
	wallets     []*ecdsa.PrivateKey
	shop        shop
	// simulated has the gigs that were paid for under the simulator.
	simulated []string

	mu      sync.Mutex
	history *history
	// received has the ids of the webhooks that the receiver has taken.
	received map[string]bool
}

func TestFaultRun(t *testing.T) {
	t.Parallel()
	r := startRun(t)
	r.trade()
	h := r.finish()
	r.tally.addOutcomes(h)
	t.Logf("seed %d\n%s", *seed, r.tally)

	for rule, breaches := range h.check() {
		t.Errorf("%q is broken %d times, such as: %s", rule, len(breaches), breaches[0])
	}
	r.tally.require(t,
		"answer: held", "answer: none, buyer hung up", "retry: same header", "retry: fresh signature", "retry: new message_id",
		"credits: USED", "resolved by the operator: SETTLED", "resolved by the operator: FAILED",
		"mode switches", "verify: blames a good payment", "settle: turned away", "settle: refusal",
		"watcher: listings read", "watcher: open fees whose gig was hidden",
		"workers: abandoned with a cheque", "workers: abandoned after delivery", "rewards accepted: PAID", "rewards not accepted: VOID",
		"purchases: wanted with a message_id", "purchases: wanted without a message_id", "purchase answer: under way", "purchase answer: none, dropped",
		"purchases ended: PAID", "purchases ended: VOID",
		"deliveries: sent back", "files: read", "files: asked for without their result", "webhooks: delivered", "webhooks: turned away",
	)
}

func startRun(t *testing.T) *run {
	r := &run{t: t, tally: &tally{counts: map[string]int{}}, history: newHistory()}
	r.facilitator = startFacilitator(t, r.tally)
	r.startReceiver()
	r.board = startBoard(t, r.facilitator.URL+"/x402", "--webhook-url", r.receiver.URL, "--webhook-secret", webhooktest.Secret)
	r.token = r.signIn(t.Context())
	for range wallets {
		r.wallets = append(r.wallets, servertest.NewKey())
	}
	_, err := pb.NewLifecycleServiceClient(r.board).CreateGig(t.Context(), servertest.Gig("anyone"))
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		t.Fatalf("want a challenge, got %v", err)
	}
	r.challenge = fault.From(err).Challenge
	r.openShop()
	return r
}

// trade has the buyers run their scenarios, and spreads the kills over them.
func (r *run) trade() {
	var staff, buying sync.WaitGroup
	ctx, stop := context.WithCancel(r.t.Context())
	defer staff.Wait()
	defer buying.Wait()
	defer stop()
	staff.Go(func() { repeat(ctx, 20*time.Millisecond, func() bool { r.watch(ctx); return true }) })
	staff.Go(func() { repeat(ctx, 20*time.Millisecond, func() bool { r.resolveHolds(ctx); return true }) })

	for range sellers {
		staff.Go(func() { repeat(ctx, time.Millisecond, func() bool { r.serve(ctx); return true }) })
	}
	var begun atomic.Uint64
	for range buyers {
		buying.Go(func() {
			for n := begun.Add(1); n <= *gigs && ctx.Err() == nil; n = begun.Add(1) {
				scenario, cancel := context.WithTimeout(ctx, patience)
				play := r.buy
				if n%purchaseEvery == 1 {
					play = r.purchase
				}
				if err := play(scenario, n); err != nil {
					r.t.Error(err)
					stop()
				}
				cancel()
			}
		})
	}
	luck, stretch := rand.New(rand.NewPCG(*seed, 0)), *gigs/max(*kills, 1)
	for i := range *kills {
		due := i*stretch + luck.Uint64N(stretch+1)
		repeat(ctx, time.Millisecond, func() bool { return begun.Load() < due })
		time.Sleep(time.Duration(luck.Int64N(int64(30 * time.Millisecond))))
		if i%2 == 1 {
			r.switchModes(ctx, i)
		} else {
			r.board.crash("remote")
		}
		r.tally.add("kills")
	}
	buying.Wait()
}

// finish reads the outcome after one more kill, so that only what is on disk counts.
func (r *run) finish() *history {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	// A kill between an acceptance and its cheque leaves that to the board's timer.
	// If it never acts, the checker names the gig.
	waiting, giveUp := context.WithTimeout(ctx, patience/4)
	defer giveUp()
	repeat(waiting, 100*time.Millisecond, func() bool { _, owing := r.readDeals(ctx); return owing })
	r.board.crash("remote")
	repeat(ctx, 20*time.Millisecond, func() bool { return r.resolveHolds(ctx) })
	r.facilitator.Close() // waits for the transfers under way
	repeat(ctx, 20*time.Millisecond, func() bool { return r.resolveHolds(ctx) })
	r.collect(ctx)
	r.readAccepted(ctx)
	r.readWebhooks(ctx)

	listed, err := r.board.listing(ctx)
	must(r.t, err)
	hired, _ := r.readDeals(ctx)
	listed = append(listed, hired...)
	r.saw(listed...)
	payments, err := r.journal(ctx, pb.PaymentStatus_PAYMENT_STATUS_UNSPECIFIED)
	must(r.t, err)

	h := r.history
	h.ledger = r.facilitator.ledger.transfers
	for _, g := range listed {
		h.gigs[g.GetGigId()] = g
	}
	for _, p := range payments {
		h.journal[p.GetNonce()] = p
		if p.GetStatus() == pb.PaymentStatus_PAYMENT_STATUS_PENDING {
			r.t.Errorf("the restart left payment %s in flight", p.GetId())
		}
	}
	r.setSimulatedAside(h)
	return h
}

func newHistory() *history {
	return &history{
		ledger: map[string]transfer{}, signedFor: map[string]string{}, seen: map[string]time.Time{},
		gigs: map[string]*pb.Gig{}, journal: map[string]*pb.Payment{}, cheques: map[string]string{}, deals: map[string]deal{},
		signedToBuy: map[string]string{}, wishes: map[string]wish{}, purchases: map[string]purchase{},
		held: map[string]bool{}, received: map[string]bool{},
	}
}

func (r *run) note(edit func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(r.history)
}

func (r *run) saw(shown ...*pb.Gig) {
	now := time.Now()
	r.note(func(h *history) {
		for _, g := range shown {
			if _, ok := h.seen[g.GetGigId()]; !ok {
				h.seen[g.GetGigId()] = now
			}
		}
	})
}

// tolerate fails the run on any error that a kill or a hang-up doesn't explain.
func (r *run) tolerate(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil && !fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE) {
		r.t.Errorf("%s: %v", doing, err)
	}
}

// repeat calls step until it gives false or ctx ends.
func repeat(ctx context.Context, pause time.Duration, step func() bool) {
	for ctx.Err() == nil && step() {
		time.Sleep(pause)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

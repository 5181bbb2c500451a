package cluster

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

var (
	seed   = flag.Uint64("seed", 1, "decides the clients' choices, and the order and timing of the faults")
	rounds = flag.Int("rounds", 1, "how often each fault strikes")
)

// How many of each kind of client run at once.
const (
	buyers      = 6
	nextTakers  = 3
	longTalkers = 4
	hirers      = 3
)

type run struct {
	*cluster
	nodes []*binarytest.Server
	// victim is the node that was last struck. They take turns.
	victim int
	// pulse names the count that rises while the board is at work.
	pulse string

	http      *http.Client
	lifecycle pb.LifecycleServiceClient
	registry  pb.RegistryServiceClient
	challenge *pb.PaymentRequired
	began     time.Time
	// over tells the clients to finish what they are doing.
	over atomic.Bool

	mu      sync.Mutex
	history history
	counts  map[string]int
}

func TestClusterRun(t *testing.T) {
	r := startRun(t)
	var clients, watchers sync.WaitGroup
	ctx, abort := context.WithCancel(t.Context())
	defer watchers.Wait()
	defer clients.Wait()
	defer abort()

	watchers.Go(func() { r.watchWithSDK(ctx, r.history.streams[0]) })
	watchers.Go(func() { r.watchHopping(ctx, r.history.streams[1]) })
	r.startClients(ctx, &clients)
	eventually(t, "the long tunnels are open", func() bool { return r.count("tunnels: long") == longTalkers })
	r.strike(rand.New(rand.NewPCG(*seed, 0)))

	r.over.Store(true)
	defer time.AfterFunc(patience, func() { t.Error("the clients didn't finish after the last fault"); abort() }).Stop()
	clients.Wait()
	r.readOutcome(ctx)
	abort()
	watchers.Wait()

	t.Logf("seed %d, %.0f s\n%s", *seed, time.Since(r.began).Seconds(), r.report())
	for rule, breaches := range r.history.check() {
		t.Errorf("%q is broken %d times, such as: %s", rule, len(breaches), breaches[0])
	}
	r.requireWork()
}

func startNodes(t *testing.T, pulse string, flags ...string) *run {
	r := &run{cluster: newCluster(t, flags...), pulse: pulse, http: &http.Client{Transport: newTransport(t)}, counts: map[string]int{}}
	for range 3 {
		r.nodes = append(r.nodes, r.startNode())
	}
	r.balancer.use(r.nodes...)
	return r
}

func startRun(t *testing.T) *run {
	// No claim may time out, since the model has no clock.
	r := startNodes(t, "posts: acknowledged", "--claim-timeout", "30m")
	conn, err := restconn.New(r.balancer.URL, r.http)
	must(t, err)
	r.lifecycle, r.registry = pb.NewLifecycleServiceClient(conn), pb.NewRegistryServiceClient(conn)
	_, err = r.lifecycle.CreateGig(t.Context(), servertest.Gig("anyone"))
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		t.Fatalf("want a challenge, got %v", err)
	}
	r.challenge, r.began = fault.From(err).Challenge, time.Now()
	r.history = history{
		calls: map[string][]porcupine.Operation{}, acknowledged: map[string][]view{}, final: map[string]*pb.Gig{},
		streams: []map[string][]view{{}, {}}, treasury: r.challenge.GetAccepts()[0].GetPayTo(),
	}
	return r
}

func (r *run) startClients(ctx context.Context, clients *sync.WaitGroup) {
	luck := rand.New(rand.NewPCG(*seed, 1))
	for _, kind := range []struct {
		many     int
		scenario func(actor, context.Context) error
	}{{buyers, actor.buy}, {nextTakers, actor.takeNext}, {longTalkers, actor.talkThroughout}, {hirers, actor.hire}} {
		for range kind.many {
			a := actor{r, luck}.fork()
			clients.Go(func() {
				for !r.over.Load() && ctx.Err() == nil {
					if err := kind.scenario(a.fork(), ctx); err != nil {
						r.t.Error(err)
						return
					}
				}
			})
		}
	}
}

// readOutcome reads every gig that anyone has heard of, and lets the streams catch up.
func (r *run) readOutcome(ctx context.Context) {
	h := &r.history
	r.mu.Lock()
	heard := h.shown()
	for _, stream := range h.streams {
		maps.Copy(heard, stream)
	}
	r.mu.Unlock()
	for gig := range heard {
		from := r.now()
		reply, err := r.registry.GetGig(ctx, &pb.GetGigRequest{Id: gig})
		if fault.Is(err, pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND) {
			continue // the checker reports it
		}
		must(r.t, err)
		h.final[gig] = reply.GetGig()
		if reply.GetGig().GetTaskType() != talkType {
			r.record(gig, command{verb: read}, from, r.now(), answer{view: viewOf(reply.GetGig())})
		}
		if reply.GetGig().GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_PAID {
			r.add("rewards paid", 1)
		}
	}
	// A stream that stays behind is left to the checker, which names the gig.
	for deadline := time.Now().Add(patience / 3); !r.streamsCaughtUp() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	h.ledger = r.facilitator.transfers()
	r.add("gigs", len(h.final))
	r.add("transfers", len(h.ledger))
}

func (r *run) streamsCaughtUp() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stream := range r.history.streams {
		for gig, final := range r.history.final {
			if len(stream[gig]) < int(final.GetLifecycleVersion()) {
				return false
			}
		}
	}
	return true
}

// requireWork fails a run that did too little to prove anything.
func (r *run) requireWork() {
	least := map[string]int{
		"gigs": 40, "transfers": 40, "rewards paid": 1, "events": 200, "frames": 200,
		"done: claim": 10, "done: claim-next": 5, "done: deliver": 10, "done: accept": 3, "done: cancel": 3, "done: abandon": 3,
		"done: read": 20, "done: status": 20, "refused: GIG_TAKEN": 10, "duplicates": 3, "unknown outcomes": 3,
		"posts: sent twice at once": 2, "posts: retried": 1, "streams: opened by the SDK": 2, "streams: hops": 5, "tunnels: resumed": longTalkers,
	}
	for name, want := range least {
		if got := r.count(name); got < want {
			r.t.Errorf("the run had %d of %q, and needs %d", got, name, want)
		}
	}
	for _, f := range faults {
		if r.count("fault: "+f.name) == 0 {
			r.t.Errorf("the run had no %s", f.name)
		}
	}
}

func (r *run) now() int64 { return int64(time.Since(r.began)) }

func (r *run) note(edit func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.history)
}

func (r *run) record(gig string, c command, from, to int64, a answer) {
	r.note(func(h *history) {
		h.calls[gig] = append(h.calls[gig], porcupine.Operation{Input: c, Call: from, Return: to, Output: a})
	})
	r.add("calls in the history", 1)
}

func (r *run) add(name string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[name] += n
}

func (r *run) count(name string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[name]
}

func (r *run) report() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.counts)) {
		fmt.Fprintf(&text, "%7d %s\n", r.counts[name], name)
	}
	return text.String()
}

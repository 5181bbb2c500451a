package cluster

import (
	"math/rand/v2"
	"slices"
	"time"
)

// faults each last for about the outage that they are given, and mend what they broke.
var faults = []struct {
	name   string
	strike func(r *run, outage time.Duration)
}{
	{"kill -9", func(r *run, outage time.Duration) {
		r.nextVictim()
		r.kill()
		time.Sleep(outage)
		r.replace()
	}},
	{"SIGTERM", func(r *run, outage time.Duration) {
		r.nextVictim()
		if err := r.nodes[r.victim].Stop(); err != nil {
			r.t.Errorf("a node didn't drain cleanly: %v", err)
		}
		r.withdraw()
		time.Sleep(outage)
		r.replace()
	}},
	{"crash of PostgreSQL", func(r *run, outage time.Duration) {
		must(r.t, r.postgres.Crash())
		time.Sleep(outage)
		must(r.t, r.postgres.Start())
	}},
	{"restart of NATS", func(r *run, outage time.Duration) {
		r.nats.Stop()
		time.Sleep(outage)
		r.nats.Start()
	}},
	{"loss of a node, PostgreSQL and NATS at once", func(r *run, outage time.Duration) {
		r.nextVictim()
		r.kill()
		r.nats.Stop()
		must(r.t, r.postgres.Crash())
		time.Sleep(outage)
		must(r.t, r.postgres.Start())
		r.nats.Start()
		r.replace()
	}},
}

// strike deals every fault once a round, in a drawn order.
func (r *run) strike(luck *rand.Rand) {
	for range *rounds {
		for _, i := range luck.Perm(len(faults)) {
			r.awaitService()
			faults[i].strike(r, 100*time.Millisecond+time.Duration(luck.Int64N(int64(500*time.Millisecond))))
			r.add("fault: "+faults[i].name, 1)
		}
	}
	r.awaitService()
}

// awaitService has each fault strike a board that is at work, however slow the machine.
func (r *run) awaitService() {
	const more = 20
	before := r.count(r.pulse)
	time.Sleep(time.Second)
	eventually(r.t, "the board is at work again", func() bool { return r.count(r.pulse) >= before+more })
}

func (r *run) nextVictim() { r.victim = (r.victim + 1) % len(r.nodes) }

func (r *run) kill() {
	r.nodes[r.victim].Kill()
	r.withdraw()
}

// withdraw comes only once the victim has ended, so that requests meet it as it goes.
func (r *run) withdraw() {
	r.balancer.use(slices.Delete(slices.Clone(r.nodes), r.victim, r.victim+1)...)
}

func (r *run) replace() {
	r.nodes[r.victim] = r.startNode()
	r.balancer.use(r.nodes...)
}

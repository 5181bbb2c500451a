package cluster

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// never is the return time of a call whose outcome is unknown.
const never = math.MaxInt64

// history is all that the clients and the facilitator saw.
type history struct {
	// calls are by gig. A claim-next with an unknown outcome names none, and is under "".
	calls map[string][]porcupine.Operation
	// acknowledged has, by gig, what was shown outside of calls: posts and the hired gigs' actions.
	acknowledged map[string][]view
	// final has the gigs as they were read after the last fault.
	final map[string]*pb.Gig
	// streams has each watcher's events, by gig.
	streams []map[string][]view
	ledger  []transfer
	// treasury is paid the fees.
	treasury string
	talks    []talk
}

// talk is one direction of a tunnel, whose frames are numbered from 1.
type talk struct {
	gig      string
	sent     int
	received []int
}

var rules = map[string]func(*history) []string{
	"claims, actions and reads are linearizable":  (*history).illegalGigs,
	"a claim-next wins one gig":                   (*history).doubleClaims,
	"nothing acknowledged is lost":                (*history).losses,
	"a stream has every version once, in order":   (*history).streamFlaws,
	"no payment settles twice":                    (*history).doublePayments,
	"every gig and every paid reward was settled": (*history).unpaid,
	"a tunnel has every frame once, in order":     (*history).talkFlaws,
}

// check gives the breaches of each rule that is broken.
func (h *history) check() map[string][]string {
	broken := map[string][]string{}
	for name, rule := range rules {
		if breaches := rule(h); len(breaches) > 0 {
			broken[name] = breaches
		}
	}
	return broken
}

func (h *history) illegalGigs() (breaches []string) {
	unplaced := map[string][]porcupine.Operation{}
	for _, op := range h.calls[""] {
		worker := op.Input.(command).worker
		unplaced[worker] = append(unplaced[worker], op)
	}
	for gig, calls := range h.calls {
		if gig == "" {
			continue
		}
		// A worker without a grant can't leave, so a gig that such a call won names it in the end.
		for worker := range workersOf(calls) {
			calls = slices.Concat(calls, unplaced[worker])
		}
		if verdict := porcupine.CheckOperationsTimeout(model, calls, patience); verdict != porcupine.Ok {
			breaches = append(breaches, fmt.Sprintf("gig %s is %s:\n%s", gig, verdict, describe(calls)))
		}
	}
	return breaches
}

func workersOf(calls []porcupine.Operation) map[string]bool {
	workers := map[string]bool{}
	for _, op := range calls {
		if worker := op.Output.(answer).worker; worker != "" {
			workers[worker] = true
		}
	}
	return workers
}

func describe(calls []porcupine.Operation) string {
	var text strings.Builder
	for _, op := range calls {
		a := op.Output.(answer)
		fmt.Fprintf(&text, "%d..%d µs %+v: %s %d %q duplicate=%t unknown=%t %s\n",
			op.Call/1000, op.Return/1000, op.Input, a.state, a.version, a.worker, a.duplicate, a.unknown, a.refusal)
	}
	return text.String()
}

// doubleClaims looks across gigs, which the model can't.
func (h *history) doubleClaims() (breaches []string) {
	won := map[string]string{}
	for gig, calls := range h.calls {
		for worker := range workersOf(calls) {
			if other, ok := won[worker]; ok {
				breaches = append(breaches, fmt.Sprintf("%s won gigs %s and %s", worker, other, gig))
			}
			won[worker] = gig
		}
	}
	return breaches
}

// shown gives, by gig, every state that a reply has shown.
func (h *history) shown() map[string][]view {
	views := map[string][]view{}
	for gig, acknowledged := range h.acknowledged {
		views[gig] = slices.Clone(acknowledged)
	}
	for gig, calls := range h.calls {
		for _, op := range calls {
			if v := op.Output.(answer).view; v.version > 0 {
				views[gig] = append(views[gig], v)
			}
		}
	}
	return views
}

func (h *history) losses() (breaches []string) {
	for gig, views := range h.shown() {
		last := h.final[gig].GetLifecycleVersion()
		if i := slices.IndexFunc(views, func(v view) bool { return v.version > last }); i >= 0 {
			breaches = append(breaches, fmt.Sprintf("gig %s was shown at version %d, and ends at %d", gig, views[i].version, last))
		}
	}
	return breaches
}

func (h *history) streamFlaws() (breaches []string) {
	shown := h.shown()
	for n, stream := range h.streams {
		for gig, final := range h.final {
			if flaw := streamFlaw(stream[gig], append(shown[gig], viewOf(final))); flaw != "" {
				breaches = append(breaches, fmt.Sprintf("stream %d, gig %s: %s", n, gig, flaw))
			}
		}
	}
	return breaches
}

func streamFlaw(events, shown []view) string {
	for i, e := range events {
		if int(e.version) != i+1 {
			return fmt.Sprintf("event %d has version %d", i+1, e.version)
		}
	}
	for _, v := range shown {
		if int(v.version) > len(events) {
			return fmt.Sprintf("version %d never came", v.version)
		}
		if e := events[v.version-1]; e.state != v.state {
			return fmt.Sprintf("version %d is %s, but a reply said %s", v.version, e.state, v.state)
		}
	}
	return ""
}

// doublePayments rests on each request having a wallet of its own, which pays one
// fee and at most one worker, however often it signs.
func (h *history) doublePayments() (breaches []string) {
	paid := map[transfer]bool{}
	for _, t := range h.ledger {
		debt := transfer{payer: t.payer, payee: t.payee}
		if paid[debt] {
			breaches = append(breaches, fmt.Sprintf("%s paid %s again, with nonce %s", t.payer, t.payee, t.nonce))
		}
		paid[debt] = true
	}
	return breaches
}

func (h *history) unpaid() (breaches []string) {
	unspent := map[transfer]int{}
	for _, t := range h.ledger {
		unspent[transfer{payer: t.payer, payee: t.payee}]++
	}
	for id, g := range h.final {
		payees := []string{h.treasury}
		if g.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_PAID {
			payees = append(payees, g.GetWorkerPubkey())
		}
		for _, payee := range payees {
			debt := transfer{payer: g.GetBuyerPubkey(), payee: payee}
			if unspent[debt]--; unspent[debt] < 0 {
				breaches = append(breaches, fmt.Sprintf("gig %s has no transfer of its own to %s", id, payee))
			}
		}
	}
	return breaches
}

func (h *history) talkFlaws() (breaches []string) {
	for _, t := range h.talks {
		good := 0
		for good < len(t.received) && t.received[good] == good+1 {
			good++
		}
		if good != t.sent || good != len(t.received) {
			breaches = append(breaches, fmt.Sprintf("gig %s: %d frames were sent and %d received, the first %d in order",
				t.gig, t.sent, len(t.received), good))
		}
	}
	return breaches
}

func viewOf(g *pb.Gig) view {
	return view{state: g.GetLifecycleState(), version: g.GetLifecycleVersion(), worker: g.GetWorkerPubkey()}
}

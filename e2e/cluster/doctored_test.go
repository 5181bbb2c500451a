package cluster

import (
	"maps"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func call(from, to int64, v verb, worker string, a answer) porcupine.Operation {
	return porcupine.Operation{Call: from, Return: to, Input: command{v, worker}, Output: a}
}

func shows(state pb.LifecycleState, version int32, worker string) answer {
	return answer{view: view{state, version, worker}}
}

// soundHistory has a race for gig a, and a claim-next that won gig b unheard.
func soundHistory() *history {
	unknown := answer{unknown: true}
	claiming := []view{{state: open, version: 1}, {state: pb.LifecycleState_LIFECYCLE_STATE_CLAIMED, version: 2}, {state: claimed, version: 3}}
	return &history{
		calls: map[string][]porcupine.Operation{
			"a": {
				call(1, 4, claim, "ann", shows(claimed, 3, "ann")),
				call(2, 3, claim, "bob", answer{refusal: pb.ErrorReason_ERROR_REASON_GIG_TAKEN}),
				call(5, never, deliver, "ann", unknown), // it has no effect
				call(6, 7, status, "", shows(claimed, 3, "")),
				call(8, never, cancel, "", unknown), // it has
				call(9, 10, read, "", shows(cancelled, 4, "ann")),
			},
			"b": {call(9, 10, read, "", shows(claimed, 3, "cat"))},
			"":  {call(1, never, claimNext, "cat", unknown)},
		},
		acknowledged: map[string][]view{"a": {{state: open, version: 1}}},
		final: map[string]*pb.Gig{
			"a": {BuyerPubkey: "x", LifecycleState: cancelled, LifecycleVersion: 4},
			"b": {BuyerPubkey: "y", LifecycleState: claimed, LifecycleVersion: 3},
		},
		streams:  []map[string][]view{{"a": slices.Concat(claiming, []view{{state: cancelled, version: 4}}), "b": claiming}},
		treasury: "board",
		ledger:   []transfer{{"1", "x", "board"}, {"2", "y", "board"}},
		talks:    []talk{{gig: "c", sent: 3, received: []int{1, 2, 3}}},
	}
}

func TestCheckerPassesASoundHistory(t *testing.T) {
	if broken := soundHistory().check(); len(broken) > 0 {
		t.Fatal(broken)
	}
}

func TestCheckerCatchesDoctoredHistories(t *testing.T) {
	doctorings := map[string]map[string]func(*history){
		"claims, actions and reads are linearizable": {
			"two winners":                       func(h *history) { h.calls["a"][1].Output = shows(claimed, 3, "bob") },
			"a refusal before anyone had won":   func(h *history) { h.calls["a"][1].Call, h.calls["a"][1].Return = -2, -1 },
			"a stale read":                      func(h *history) { h.calls["a"][3].Output = shows(open, 1, "") },
			"an effect before its request":      func(h *history) { h.calls["a"][4].Call = 11 },
			"a winner that never asked":         func(h *history) { delete(h.calls, "") },
			"an acceptance without a delivery":  func(h *history) { h.calls["b"] = append(h.calls["b"], call(11, 12, accept, "", shows(closed, 5, ""))) },
			"an unknown outcome that is undone": func(h *history) { h.calls["a"] = append(h.calls["a"], call(11, 12, status, "", shows(claimed, 3, ""))) },
		},
		"a claim-next wins one gig": {
			"two gigs": func(h *history) { h.calls["d"] = h.calls["b"] },
		},
		"nothing acknowledged is lost": {
			"a lost gig":    func(h *history) { h.acknowledged["d"] = h.acknowledged["a"] },
			"a lost action": func(h *history) { h.final["a"].LifecycleVersion = 3 },
		},
		"a stream has every version once, in order": {
			"a gap":         func(h *history) { h.streams[0]["a"] = slices.Delete(h.streams[0]["a"], 1, 2) },
			"a repeat":      func(h *history) { h.streams[0]["b"] = append(h.streams[0]["b"], h.streams[0]["b"][2]) },
			"disorder":      func(h *history) { slices.Reverse(h.streams[0]["b"]) },
			"a missing gig": func(h *history) { delete(h.streams[0], "b") },
			"another state": func(h *history) { h.streams[0]["a"][3].state = failed },
		},
		"no payment settles twice": {
			"one nonce twice":    func(h *history) { h.ledger = append(h.ledger, h.ledger[0]) },
			"a second signature": func(h *history) { h.ledger = append(h.ledger, transfer{"3", "x", "board"}) },
		},
		"every gig and every paid reward was settled": {
			"no fee":           func(h *history) { h.ledger = h.ledger[:1] },
			"two gigs for one": func(h *history) { h.final["b"].BuyerPubkey = "x" },
			"no reward":        func(h *history) { h.final["a"].RewardStatus = pb.RewardStatus_REWARD_STATUS_PAID },
		},
		"a tunnel has every frame once, in order": {
			"a lost last frame": func(h *history) { h.talks[0].received = []int{1, 2} },
			"a repeated frame":  func(h *history) { h.talks[0].received = []int{1, 2, 3, 3} },
			"swapped frames":    func(h *history) { h.talks[0].received = []int{1, 3, 2} },
		},
	}
	for rule := range rules {
		if len(doctorings[rule]) == 0 {
			t.Errorf("nothing shows that %q can fail", rule)
		}
		for name, doctor := range doctorings[rule] {
			h := soundHistory()
			doctor(h)
			if broken := h.check(); broken[rule] == nil {
				t.Errorf("%s must break %q, and broke %q", name, rule, slices.Sorted(maps.Keys(broken)))
			}
		}
	}
}

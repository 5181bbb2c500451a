package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// tally counts what happened in a run, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name]++
}

func (t *tally) count(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name]
}

func (t *tally) merge(other *tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	other.mu.Lock()
	defer other.mu.Unlock()
	for name, n := range other.counts {
		t.counts[name] += n
	}
}

// require fails a run that lacked one of these, since a run in which nothing went wrong would prove nothing.
func (t *tally) require(test *testing.T, names ...string) {
	for _, name := range names {
		if t.count(name) == 0 {
			test.Errorf("the run had no %q", name)
		}
	}
}

func (t *tally) addOutcomes(h *history) {
	for range h.gigs {
		t.add("gigs")
	}
	for _, transfer := range h.ledger {
		switch {
		case transfer.paid() && h.signedToBuy[transfer.nonce] != "":
			t.add("transfers: purchases")
		case transfer.paid() && h.isCheque(transfer.nonce):
			t.add("transfers: rewards")
		case transfer.paid():
			t.add("transfers: fees")
		}
	}
	for gig, d := range h.deals {
		if status := wire.Name(h.gigs[gig].GetRewardStatus()); d.accepted.IsZero() {
			t.add("rewards not accepted: " + status)
		} else {
			t.add("rewards accepted: " + status)
		}
	}
	paid := map[string]bool{}
	for _, transfer := range h.prices(transfer.paid) {
		if name := h.signedToBuy[transfer.nonce]; paid[name] {
			t.add("purchases: bought anew after a lost result, without a message_id")
		} else {
			paid[name] = true
		}
	}
	for nonce, p := range h.journal {
		if h.signedToBuy[nonce] != "" {
			continue
		}
		if isReward(p) {
			t.addCheque(p, h.ledger[p.GetNonce()])
			continue
		}
		t.add("journal: " + wire.Name(p.GetStatus()))
		if p.GetCredit() != pb.CreditStatus_CREDIT_STATUS_UNSPECIFIED {
			t.add("credits: " + wire.Name(p.GetCredit()))
		}
		if p.GetNote() != "" {
			t.add("resolved by the operator: " + wire.Name(p.GetStatus()))
		}
	}
}

func (t *tally) addCheque(p *pb.Payment, truth transfer) {
	switch held := p.GetStatus() == pb.PaymentStatus_PAYMENT_STATUS_HELD; {
	case p.GetNote() != "":
		t.add("cheques: resolved as paid by the operator")
	case held && !truth.arrived():
		t.add("cheques: held, never reached the facilitator")
	case held && truth.paid():
		t.add("cheques: held, paid")
	case held:
		t.add("cheques: held, reached the facilitator and moved no money")
	}
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&table, "%7d  %s\n", t.counts[name], name)
	}
	return table.String()
}

package faults

import (
	"context"
	"math/rand/v2"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// simulating marks the context of the one buyer that pays while the board is on the simulator.
type simulating struct{}

func bringsPayment(method string) bool {
	return method == pb.LifecycleService_CreateGig_FullMethodName || method == pb.PaymentService_AuthorizeReward_FullMethodName ||
		method == pb.LifecycleService_BuyOffering_FullMethodName
}

// switchModes restarts the board on the simulator for a moment. The run's buyers
// go on reading and accepting with their real cheques. Another buyer signs a
// simulated one, and accepts once the board is live again.
func (r *run) switchModes(ctx context.Context, number uint64) {
	r.tally.add("mode switches")
	r.board.crash("simulator")
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, simulating{}, true), patience)
	defer cancel()
	aside := &run{t: r.t, board: r.board, challenge: r.challenge, tally: &tally{counts: map[string]int{}}, history: newHistory()}
	e := &scenario{run: aside, luck: rand.New(rand.NewPCG(*seed, *gigs+1+number)), key: servertest.NewKey(), rewarded: true}
	must(r.t, e.startOver())
	repeat(ctx, boardPatience, func() bool { return e.send(ctx) != nil && e.sign() == nil })
	h := &hiring{scenario: e, gig: e.posted.GetGig().GetGigId(), buyer: party.BuyerOf(e.posted)}
	r.simulated = append(r.simulated, h.gig)
	for _, step := range []func(context.Context) error{h.claim, h.authorize, h.deliver} {
		must(r.t, step(ctx))
	}
	time.Sleep(boardPatience)
	r.board.crash("remote")
	must(r.t, h.read(ctx))
	must(r.t, h.act(ctx, &h.buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE))
}

// setSimulatedAside checks that no simulated payment reached the facilitator, and
// leaves the history with real money alone.
func (r *run) setSimulatedAside(h *history) {
	for nonce, p := range h.journal {
		if t := h.ledger[nonce]; p.GetSimulated() {
			if t.verified > 0 || t.arrived() {
				r.t.Errorf("the simulated payment %s reached the real facilitator", p.GetId())
			}
			delete(h.journal, nonce)
		}
	}
	for _, gig := range r.simulated {
		delete(h.seen, gig)
		delete(h.gigs, gig)
	}
}

package sales_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// answer sends a buyer's answer to the delivery with the number, or with 0 to the latest.
func (b board) answer(buyer party.Party, kind pb.MessageType, delivery int32, reason string) error {
	req := buyer.Action(kind)
	if req.Payload.Reason = &reason; delivery > 0 {
		req.Payload.Delivery = &delivery
	}
	return errOf(b.ActOnGig(b.WithGrant(buyer), req))
}

// revisable gives the parties of a delivered gig, or purchase, that has two revisions. spent is what the buyer has paid so far.
func (b board) revisable(kind string) (buyer, worker party.Party, spent int) {
	if kind == "purchase" {
		seller := b.Sell(func(o *terms) { o.AutoAccept, o.MaxRevisions = new(false), new(int32(2)) })
		buyer = b.BuyAs(party.New(), seller.Purchase(`"hello"`))
		worker = b.Take(seller)
	} else {
		buyer = b.PostAs(party.New(), func(g *task) {
			g.RewardAmount, g.MaxRevisions, g.WorkMinutes, g.MaxAttempts = new("10000"), new(int32(2)), new(int32(10)), new(int32(3))
		})
		worker, spent = b.claimAny(buyer.Gig), 10_000
		b.Authorize(buyer)
	}
	b.deliver(worker, `"first"`)
	return buyer, worker, spent
}

func eachKind(t *testing.T, test func(b board, buyer, worker party.Party, spent int)) {
	t.Parallel()
	for _, kind := range []string{"gig", "purchase"} {
		t.Run(kind, func(t *testing.T) {
			b := start(t)
			buyer, worker, spent := b.revisable(kind)
			test(b, buyer, worker, spent)
		})
	}
}

func TestRevisedWorkIsPaidOnceAndEveryDeliveryIsKept(t *testing.T) {
	eachKind(t, func(b board, buyer, worker party.Party, spent int) {
		b.refused(b.answer(buyer, revise, 0, " "), "INVALID_REQUEST", "reason")
		b.refused(b.answer(worker, revise, 0, "Mine."), "GRANT_INVALID")
		for i, result := range []string{`"second"`, `"third"`} {
			b.OK(b.answer(buyer, revise, int32(i+1), "Not "+result))
			b.stands(buyer, "IN_PROGRESS AUTHORIZED")
			if g := b.seenBy(worker); g.GetReason() != "Not "+result || g.GetRevisionsLeft() != int32(1-i) {
				b.t.Errorf("the worker sees %v", g)
			}
			b.refused(b.answer(buyer, cancel, 0, ""), "WRONG_STATE")
			b.Advance(9 * time.Minute)
			b.deliver(worker, result)
			b.Advance(9 * time.Minute)
		}
		b.refused(b.answer(buyer, revise, 0, "Again."), "WRONG_STATE", "no revision is left")
		for _, kind := range []pb.MessageType{accept, dispute, revise} {
			b.refused(b.answer(buyer, kind, 2, "Late."), "STALE_DELIVERY", "number 3")
		}
		got, err := b.Result(buyer)
		b.OK(err)
		earlier := got.GetDeliveries()
		if got.GetResult() != `"third"` || got.GetDelivery() != 3 || len(earlier) != 2 || earlier[0].GetResult() != `"first"` || earlier[1].GetReason() != `Not "third"` {
			b.t.Errorf("the result is %v", got)
		}
		b.OK(b.answer(buyer, accept, 3, ""))
		b.stands(buyer, "CLOSED PAID")
		b.gained(worker, price)
		b.gained(buyer, -price-spent)
	})
}

func TestARepeatedRequestForARevisionAsksForOne(t *testing.T) {
	eachKind(t, func(b board, buyer, worker party.Party, _ int) {
		req := buyer.Action(revise)
		req.Payload.Reason = new("Shorter.")
		b.OK(errOf(b.ActOnGig(b.WithGrant(buyer), req)))
		b.deliver(worker, `"second"`)
		if again, err := b.ActOnGig(b.WithGrant(buyer), req); !again.GetDuplicate() || b.seenBy(buyer).GetRevisionsLeft() != 1 {
			b.t.Errorf("the repeat gave %v, %v", again, err)
		}
		b.stands(buyer, "DELIVERED AUTHORIZED")
	})
}

func TestARevisionIsNoWayToGetWorkForNothing(t *testing.T) {
	for name, giveUp := range map[string]func(board, party.Party){
		"abandoned": func(b board, worker party.Party) { b.Act(worker, abandon) },
		"late":      func(b board, _ party.Party) { b.Advance(10*time.Minute + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(b board, buyer, worker party.Party, _ int) {
				b.OK(errOf(b.Result(buyer)))
				b.OK(b.answer(buyer, revise, 1, "Do it all again."))
				giveUp(b, worker)
				b.stands(buyer, "DELIVERED AUTHORIZED")
				b.refused(b.answer(buyer, revise, 1, "Again."), "WRONG_STATE")
				if got, err := b.Result(buyer); got.GetResult() != `"first"` {
					b.t.Errorf("the result is %v, %v", got, err)
				}
				b.Advance(9 * time.Minute)
				b.stands(buyer, "DELIVERED AUTHORIZED")
				b.Advance(2 * time.Minute)
				b.stands(buyer, "CLOSED PAID")
				b.gained(worker, price)
			})
		})
	}
}

func TestABuyerThatEmptiedItsWalletSeesNoRevisedResult(t *testing.T) {
	eachKind(t, func(b board, buyer, worker party.Party, spent int) {
		b.OK(errOf(b.Result(buyer)))
		b.OK(b.answer(buyer, revise, 1, "More."))
		dear := b.Sell(func(o *terms) { o.PriceAmount = strconv.Itoa(simulator.StartingBalance - spent) })
		b.BuyAs(party.Of(buyer.Key), dear.Purchase("1"))
		b.deliver(b.Take(dear), "1")
		b.OK(b.tryDeliver(worker, `"second"`, b.Upload(b.WithGrant(worker), "more.txt", "More.")))
		own, err := b.Result(worker)
		b.OK(err)
		b.refused(errOf(b.Download(b.WithGrant(buyer), own.GetFiles()[0].GetFileId())), "REWARD_BOUNCED")
		b.refused(errOf(b.Result(buyer)), "REWARD_BOUNCED")
	})
}

func TestOnlyAWorkerThatSupportsFilesAndRevisionsIsHandedThem(t *testing.T) {
	b := start(t)
	buyer := b.managing(party.New())
	files := []string{b.Upload(b.WithToken(buyer), "a.txt", "A")}
	id := b.PostAs(buyer, func(g *task) { g.Files, g.MaxRevisions = files, new(int32(1)) }).Gig
	for _, supports := range []string{"", "files", "revisions", "Files,revisions"} {
		got, err := b.ClaimNextGig(b.Ctx, &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: "worker", Supports: strings.Fields(supports)})
		if b.OK(err); (got.GetGigId() == id) != strings.Contains(supports, ",") {
			t.Errorf("a worker that supports %q got %v", supports, got)
		}
	}
	b.refused(errOf(b.TryPost(buyer, func(g *task) { g.MaxRevisions, g.AutoAccept = new(int32(1)), new(true) })), "INVALID_REQUEST", "max_revisions")
}

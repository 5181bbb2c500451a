package sales_test

import (
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

func TestOneSignedCallBuysAResultAndPaysTheSellerExactly(t *testing.T) {
	b := start(t)
	seller, buyer := b.Sell(), party.New()
	path := strings.TrimPrefix(seller.Offering.GetBuyUrl(), b.URL)
	status, header, _ := b.post(path, `{"input":"hello"}`)
	challenge := new(pb.PaymentRequired)
	b.OK(x402.DecodeHeader(header.Get("Payment-Required"), challenge))
	if offer := challenge.GetAccepts()[0]; status != 402 || offer.GetPayTo() != seller.Address || offer.GetAmount() != "10000" ||
		offer.GetMaxTimeoutSeconds() < 89*60 || offer.GetMaxTimeoutSeconds() > 90*60 { // it counts down from the request
		t.Fatalf("%d: %v", status, challenge)
	}
	served := make(chan error)
	go func() {
		worker, g, err := b.TryTake(seller, 30)
		if worker.Result = new(strings.ToUpper(g.GetPayloadJson())); err == nil {
			err = b.TryAct(worker, deliver)
		}
		served <- err
	}()
	status, header, body := b.post(path, `{"input":"hello"}`, "Payment-Signature", x402.EncodeHeader(b.Pay(buyer.Key, challenge)))
	b.OK(<-served)
	if status != 201 || !strings.Contains(body, `"result":{"INPUT":"HELLO"}`) || header.Get("Payment-Response") == "" {
		t.Fatalf("%d: %s", status, body)
	}
	b.gained(seller.Party, price)
	b.gained(buyer, -price)
	if got := b.offering(seller).GetRecord(); got.GetPaid() != 1 || got.GetDistinctBuyers() != 1 {
		t.Errorf("the offering's record is %v", got)
	}
	if got := b.record(seller.Party); got.GetEarnedAmount() != "10000" || got.GetDistinctBuyers() != 1 || len(got.GetOfferings()) != 1 || b.record(buyer).GetSpentAmount() != "10000" {
		t.Errorf("the seller's record is %v", got)
	}

	status, _, body = b.post(path, `{"input":"later","wait_seconds":0}`, "Payment-Signature", x402.EncodeHeader(b.Pay(buyer.Key, challenge)))
	if status != 202 || !strings.Contains(body, `"result_url"`) {
		t.Errorf("%d: %s", status, body)
	}
}

func TestAPurchaseThatEndsWithNoResultCostsNothingAndSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		end              func(b board, seller party.Seller, buyer party.Party)
		state, why       string
		declined, missed int32
	}{
		"declined": {func(b board, s party.Seller, _ party.Party) {
			worker := b.Take(s)
			req := worker.Action(decline)
			req.Payload.Reason = new("No vowels.")
			b.OK(errOf(b.ActOnGig(b.WithGrant(worker), req)))
		}, "CANCELLED", "Seller declined: No vowels.", 1, 0},
		"abandoned": {func(b board, s party.Seller, _ party.Party) { b.Act(b.Take(s), abandon) }, "FAILED", "abandoned", 1, 0},
		"cancelled": {func(b board, _ party.Seller, buyer party.Party) { b.Act(buyer, cancel) }, "CANCELLED", "cancelled", 0, 0},
		"missed": {func(b board, _ party.Seller, buyer party.Party) {
			b.Advance(200 * time.Second)
			b.stands(buyer, "DISCOVERABLE AUTHORIZED")
			b.Advance(11 * time.Second)
		}, "EXPIRED", "offline", 0, 1},
		"late": {func(b board, s party.Seller, buyer party.Party) {
			worker := b.Take(s)
			b.OK(errOf(b.GetGigStatus(b.WithGrant(worker), &pb.GetGigStatusRequest{Id: worker.Gig})))
			b.refused(b.TryAct(buyer, cancel), "WRONG_STATE")
			b.Advance(10 * time.Minute)
		}, "EXPIRED", "in time", 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			seller := b.Sell()
			req := seller.Purchase(`"hello"`)
			req.MessageId = "1"
			buyer := b.BuyAs(party.New(), req)
			c.end(b, seller, buyer)
			b.stands(buyer, c.state+" VOID")
			e := fault.From(errOf(b.TryBuy(buyer, req)))
			if b.refused(e, "PURCHASE_FAILED", c.why, "Nothing was paid"); e.Gig.GetGigId() != buyer.Gig {
				t.Errorf("the refusal has the gig %v", e.Gig)
			}
			b.gained(buyer, 0)
			if got := b.offering(seller).GetRecord(); got.GetDeclined() != c.declined || got.GetMissed() != c.missed {
				t.Errorf("the record is %v", got)
			}
		})
	}
}

func TestAnEmptiedWalletGetsNoResultAndBuysNoMore(t *testing.T) {
	b := start(t)
	dear := func(o *terms) { o.PriceAmount = "60000000" }
	first, second, wallet := b.Sell(dear), b.Sell(dear), party.New()
	paid, bounced := b.BuyAs(wallet, first.Purchase("1")), b.BuyAs(wallet, second.Purchase("2"))
	b.deliver(b.Take(first), "1")
	b.deliver(b.Take(second), `"secret"`)
	b.stands(paid, "CLOSED PAID")
	b.stands(bounced, "CLOSED BOUNCED")
	b.refused(errOf(b.Result(bounced)), "REWARD_BOUNCED")
	b.refused(errOf(b.TryBuy(wallet, b.Sell().Purchase("3"))), "WALLET_BARRED")
}

func TestWhatCannotBeBoughtIsRefusedBeforeAnySignature(t *testing.T) {
	b := start(t)
	seller := b.Publish(party.New(), func(o *terms) {
		o.InputSchema, o.ResultSchema, o.MaxOpen = new(`{"items":{"type":"string"}}`), new(`{"type":"string"}`), new(int32(2))
	})
	id := seller.Offering.GetOfferingId()
	ask := func(req *pb.BuyOfferingRequest) error { return errOf(b.BuyOffering(b.Ctx, req)) }
	b.refused(ask(seller.Purchase(`["a",1,2]`)), "INVALID_REQUEST", "input.1", "input.2")
	b.refused(ask(seller.Purchase("[]")), "SELLER_OFFLINE")
	b.refused(ask(&pb.BuyOfferingRequest{Id: id}), "PAYMENT_REQUIRED")
	b.refused(ask(&pb.BuyOfferingRequest{Id: id, Input: new("[]"), OfferingVersion: new(int32(2))}), "OFFERING_CHANGED")
	if status, _, body := b.post("/v1/offerings/"+id+"/buy", `{"inptu":[]}`); status != 400 || !strings.Contains(body, "the nearest is input") {
		t.Errorf("%d: %s", status, body)
	}

	queued := func(input string) *pb.BuyOfferingRequest {
		return &pb.BuyOfferingRequest{Id: id, Input: &input, Queue: true, WaitSeconds: new(int32(0))}
	}
	b.refused(errOf(b.TryBuy(seller.Party, queued("[]"))), "NOT_PERMITTED")
	buyer := b.BuyAs(party.New(), queued(`["a"]`))
	b.refused(errOf(b.TryBuy(buyer, queued(`["b"]`))), "OFFERING_FULL", "never paid")
	b.BuyAs(party.New(), queued(`["c"]`))
	b.refused(ask(queued(`["d"]`)), "OFFERING_FULL")
	b.OK(errOf(b.PauseOffering(b.WithToken(seller.Party), &pb.PauseOfferingRequest{Id: id})))
	b.refused(ask(queued("[]")), "OFFERING_UNAVAILABLE")

	b.Advance(50 * time.Minute)
	worker := b.Take(seller)
	worker.Result = new("1")
	b.refused(b.TryAct(worker, deliver), "INVALID_REQUEST", "payload.result")
	b.deliver(worker, `"A"`)
	b.stands(buyer, "CLOSED PAID")
	if b.Advance(11 * time.Minute); b.offering(seller).GetRecord().GetMissed() != 0 {
		t.Error("a queued purchase was counted as missed")
	}
}

func TestOnlyItsSellerIsHandedAPurchase(t *testing.T) {
	b := start(t)
	seller, rival := b.Sell(), b.Sell()
	buyer := b.BuyAs(party.New(), seller.Purchase("1"))
	supports := []string{"private"}
	next, err := b.ClaimNextGig(b.WithToken(seller.Party), &pb.ClaimNextGigRequest{MessageId: "1", Sender: seller.Address, Supports: supports})
	open, _ := b.DiscoverGigs(b.WithToken(seller.Party), &pb.DiscoverGigsRequest{IncludeRestricted: true})
	size, _ := b.GetBoard(b.Ctx, &pb.GetBoardRequest{})
	if next.GetGigId() != "" || err != nil || open.GetCount() != 0 || size.GetActiveTasks() != 0 {
		t.Errorf("the purchase is on the board: %v, %v, %v, %v", next, err, open, size)
	}
	b.refused(errOf(b.TryClaim(seller.Party, buyer.Gig)), "GIG_NOT_FOUND")
	rival.Offering = seller.Offering
	_, _, err = b.TryTake(rival, 0)
	b.refused(err, "NOT_PERMITTED")

	b.Take(seller)
	b.Advance(5 * time.Minute)
	b.stands(buyer, "DISCOVERABLE AUTHORIZED")
	b.deliver(b.Take(seller), "2")
	b.gained(seller.Party, price)
}

func TestABusySellerKeepsItsPurchasesAndAStoppedOneIsOffline(t *testing.T) {
	b := start(t)
	seller := b.Sell()
	b.BuyAs(party.New(), seller.Purchase("1"))
	worker, waiting := b.Take(seller), b.BuyAs(party.New(), seller.Purchase("2"))
	for range 6 {
		b.Advance(time.Minute)
		b.OK(errOf(b.GetGigStatus(b.WithGrant(worker), &pb.GetGigStatusRequest{Id: worker.Gig})))
	}
	b.stands(waiting, "DISCOVERABLE AUTHORIZED")
	b.OK(errOf(b.LeaveOffering(b.WithToken(seller.Party), &pb.LeaveOfferingRequest{Id: seller.Offering.GetOfferingId()})))
	b.refused(errOf(b.TryBuy(party.New(), seller.Purchase("3"))), "SELLER_OFFLINE")
	b.Advance(2 * time.Minute)
	b.stands(waiting, "EXPIRED VOID")
}

func TestWithoutAutoAcceptTheBuyerReviewsFirst(t *testing.T) {
	b := start(t)
	seller := b.Sell(func(o *terms) { o.AutoAccept = new(false) })
	buyer := b.BuyAs(party.New(), seller.Purchase("1"))
	b.deliver(b.Take(seller), "2")
	bought, err := b.TryBuy(buyer, seller.Purchase("1"))
	if b.OK(err); bought.GetResult() != "2" || bought.GetSettlement() != nil {
		t.Fatalf("got %v", bought)
	}
	b.gained(seller.Party, 0)
	b.Act(buyer.In(buyer.Gig, bought.GetTunnelGrant()), accept)
	b.gained(seller.Party, price)
}

func TestAFreeOfferingNeedsATokenAndNoSignature(t *testing.T) {
	b := start(t)
	seller, buyer := b.Sell(func(o *terms) { o.PriceAmount = "0" }), party.New()
	b.refused(errOf(b.TryBuy(buyer, seller.Purchase("1"))), "TOKEN_INVALID", "gig:manage")
	buyer.Token = b.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)
	first := b.BuyAs(buyer, seller.Purchase("1"))
	b.deliver(b.Take(seller), "2")
	if again, err := b.TryBuy(buyer, seller.Purchase("1")); again.GetResult() != "2" || again.GetGig().GetGigId() != first.Gig {
		t.Errorf("got %v, %v", again, err)
	}
}

func TestABarredWalletsWaitingPurchasesAreNotHandedToTheSeller(t *testing.T) {
	b := start(t)
	seller, wallet := b.Sell(func(o *terms) { o.PriceAmount = "60000000" }), party.New()
	b.BuyAs(wallet, seller.Purchase("1"))
	b.BuyAs(wallet, seller.Purchase("2"))
	third, honest := b.BuyAs(wallet, seller.Purchase("3")), b.BuyAs(party.New(), seller.Purchase("4"))
	b.deliver(b.Take(seller), "1")
	b.deliver(b.Take(seller), "2")
	if next := b.Take(seller); next.Gig != honest.Gig {
		t.Error("the seller was handed a cheque that can't be paid")
	}
	b.stands(third, "CANCELLED VOID")
}

func TestNeitherDisputesNorATokenPaymentLetAStrangerFillAnOffering(t *testing.T) {
	b := start(t)
	seller, stranger := b.Sell(func(o *terms) { o.AutoAccept, o.MaxOpen = new(false), new(int32(1)) }), party.New()
	tip := b.PostAs(stranger, func(g *task) { g.RewardAmount = new("1") })
	payee := b.ClaimAs(party.Party{Address: seller.Address}, tip.Gig)
	b.Authorize(tip)
	b.deliver(payee, "1")
	b.Act(tip, accept)

	buyer := b.BuyAs(stranger, seller.Purchase("1"))
	b.deliver(b.Take(seller), "2")
	buyer.Complaint = new("Wrong.")
	b.Act(buyer, dispute)
	b.refused(errOf(b.TryBuy(stranger, seller.Purchase("3"))), "OFFERING_FULL", "never paid")
	b.BuyAs(party.New(), seller.Purchase("4"))
}

func TestAFullQuotaStopsNewPurchasesButNoDeliveryOrRetry(t *testing.T) {
	b := start(t, func(c *server.Config) { c.RateLimit, c.StorageQuota = 1000, 1 })
	seller, wallet := b.Sell(), party.New()
	b.BuyAs(wallet, seller.Purchase("1"))
	b.BuyAs(wallet, seller.Purchase("2"))
	for range 2 {
		b.deliver(b.Take(seller), `"`+strings.Repeat("x", 600_000)+`"`)
	}
	b.refused(errOf(b.TryBuy(wallet, seller.Purchase("3"))), "LIMIT_REACHED")
	if again, err := b.TryBuy(wallet, seller.Purchase("1")); len(again.GetResult()) != 600_002 {
		t.Errorf("the retry gave %v", err)
	}
}

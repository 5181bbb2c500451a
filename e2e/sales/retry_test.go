package sales_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
)

func TestARetryGetsItsPurchaseAfterTheSellerStopsAndRaisesThePrice(t *testing.T) {
	for _, id := range []string{"", "1"} {
		t.Run("message_id "+id, func(t *testing.T) {
			b := start(t)
			seller := b.Sell(func(o *terms) { o.PriceAmount = "100000000" }) // all that the buyer has
			req := seller.Purchase(`"hello"`)
			req.MessageId = id
			buyer := b.BuyAs(party.New(), req)
			b.deliver(b.Take(seller), `"HELLO"`)
			b.Publish(seller.Party, func(o *terms) { o.PriceAmount = "200000000" })
			b.Advance(time.Hour)
			if amount := b.Challenge(b.BuyOffering(b.Ctx, req)).GetAccepts()[0].GetAmount(); amount != "100000000" {
				t.Errorf("the retry is asked for %s", amount)
			}
			b.refused(errOf(b.TryBuy(party.New(), req)), "OFFERING_CHANGED")
			current := &pb.BuyOfferingRequest{Id: req.GetId(), Input: req.Input, MessageId: id, OfferingVersion: new(int32(2)), Queue: true}
			if amount := b.Challenge(b.BuyOffering(b.Ctx, current)).GetAccepts()[0].GetAmount(); amount != "200000000" {
				t.Errorf("a request for the present terms is asked for %s", amount)
			}
			again, err := b.TryBuy(buyer, req)
			if b.OK(err); again.GetGig().GetGigId() != buyer.Gig || again.GetResult() != `"HELLO"` {
				t.Errorf("got %v", again)
			}
			b.gained(seller.Party, 100_000_000)
		})
	}
}

func TestTheSameContentBuysAnewOnceItsResultWasSentOrItFailed(t *testing.T) {
	b := start(t)
	seller, wallet := b.Sell(), party.New()
	req := seller.Purchase("1")
	first := b.BuyAs(wallet, req)
	b.deliver(b.Take(seller), "2")
	b.OK(errOf(b.Result(first)))
	second := b.BuyAs(wallet, req)
	b.Act(second, cancel)
	if third := b.BuyAs(wallet, req); second.Gig == first.Gig || third.Gig == second.Gig || third.Gig == first.Gig {
		t.Errorf("the gigs are %s, %s and %s", first.Gig, second.Gig, third.Gig)
	}
}

func TestRacingRetriesMakeOnePurchase(t *testing.T) {
	for _, id := range []string{"", "1"} {
		t.Run("message_id "+id, func(t *testing.T) {
			b := start(t)
			seller, wallet := b.Sell(), party.New()
			req := seller.Purchase("1")
			req.MessageId = id
			gigs := make([]string, 8)
			var racing errgroup.Group
			for i := range gigs {
				racing.Go(func() error {
					bought, err := b.TryBuy(wallet, req)
					gigs[i] = bought.GetGig().GetGigId()
					return err
				})
			}
			if b.OK(racing.Wait()); len(slices.Compact(gigs)) != 1 {
				t.Errorf("the gigs are %v", gigs)
			}
		})
	}
}

func TestAPublicSignatureOpensNothingWithoutItsLongID(t *testing.T) {
	b := start(t)
	seller, wallet := b.Sell(), party.New()
	signed := func(id, input string) *pb.BuyOfferingRequest {
		req := seller.Purchase(input)
		req.MessageId = id
		req.Payment = b.Pay(wallet.Key, b.Challenge(b.BuyOffering(b.Ctx, req)))
		return req
	}
	long, short := signed(strings.Repeat("x", 32), "1"), signed("short", "2")
	first := b.BuyAs(wallet, long)
	b.BuyAs(wallet, short)
	if again := b.BuyAs(wallet, long); again.Gig != first.Gig {
		t.Errorf("the retry got %s", again.Gig)
	}
	guess := func(id string, input *string) *pb.BuyOfferingRequest {
		return &pb.BuyOfferingRequest{Id: long.GetId(), MessageId: id, Input: input, Payment: long.GetPayment()}
	}
	for _, req := range []*pb.BuyOfferingRequest{short, guess("", new("1")), guess("", nil), guess(long.GetMessageId(), new("3"))} {
		b.refused(errOf(b.BuyOffering(b.Ctx, req)), "PAYMENT_SPENT")
	}
	b.refused(errOf(b.BuyOffering(b.Ctx, signed("short", "3"))), "IDEMPOTENCY_CONFLICT")

	forged := signed("short", "2")
	forged.Payment.Payload.Signature = long.GetPayment().GetPayload().GetSignature()
	b.refused(errOf(b.BuyOffering(b.Ctx, forged)), "PAYMENT_INVALID")
}

func TestAPaymentIdentifierNamesAPurchase(t *testing.T) {
	b := start(t)
	seller, wallet := b.Sell(), party.New()
	buy := func(id string) party.Party {
		req := seller.Purchase("1")
		req.Payment = b.Pay(wallet.Key, b.Challenge(b.BuyOffering(b.Ctx, req)))
		req.Payment.Extensions = new(`{"payment-identifier":{"info":{"id":"pay_0123456789ab` + id + `"}}}`)
		return b.BuyAs(wallet, req)
	}
	first := buy("a")
	b.deliver(b.Take(seller), "2")
	b.OK(errOf(b.Result(first)))
	if buy("b").Gig == first.Gig {
		t.Error("another identifier got the first purchase")
	}
	if b.Advance(time.Hour); buy("a").Gig != first.Gig {
		t.Error("the identifier didn't get its purchase")
	}
}

func TestTermsCannotChangeUnderASignature(t *testing.T) {
	b := start(t)
	seller := b.Sell()
	req := seller.Purchase("1")
	req.Payment = b.Pay(party.NewKey(), b.Challenge(b.BuyOffering(b.Ctx, req)))
	if same := b.Publish(seller.Party); same.Offering.GetVersion() != 1 {
		t.Errorf("the same terms made version %d", same.Offering.GetVersion())
	}
	b.Publish(seller.Party, func(o *terms) { o.Description = "Now it whispers." })
	b.refused(errOf(b.BuyOffering(b.Ctx, req)), "OFFERING_CHANGED")
}

package faults

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func second(n int64) time.Time { return time.Unix(1_800_000_000+n, 0) }

// pay adds a fee that was signed for a request and settled at a second.
func (h *history) pay(nonce, request, gig string, at int64) {
	h.signedFor[nonce] = request
	h.ledger[nonce] = transfer{nonce: nonce, payer: "payer", submitted: []time.Time{second(at)}, mined: second(at)}
	h.journal[nonce] = &pb.Payment{Nonce: nonce, Payer: "payer", Subject: gig, Status: pb.PaymentStatus_PAYMENT_STATUS_SETTLED}
}

// post adds a gig that was acknowledged at a second.
func (h *history) post(gig, request, nonce string, at int64) {
	h.gigs[gig] = &pb.Gig{GigId: gig, Title: request, BuyerPubkey: "payer", CreatedAt: timestamppb.New(second(at))}
	h.seen[gig] = second(at)
	h.receipts = append(h.receipts, receipt{request, gig, transactionOf(nonce)})
}

// soundHistory has a plain fee, an unused credit, and a request that paid anew
// after its credit had gone to another.
func soundHistory() *history {
	h := newHistory()
	h.pay("plain", "A", "gig A", 1)
	h.post("gig A", "A", "plain", 2)
	h.pay("credit", "B", "hidden", 3)
	h.journal["credit"].Credit = pb.CreditStatus_CREDIT_STATUS_AVAILABLE
	h.pay("passed on", "C", "gig D", 4)
	h.journal["passed on"].Credit = pb.CreditStatus_CREDIT_STATUS_USED
	h.post("gig D", "D", "passed on", 6)
	h.pay("anew", "C", "gig C", 7)
	h.post("gig C", "C", "anew", 8)
	h.addSoundRewards()
	h.addSoundPurchases()
	h.readings = []reading{{gig: "paid", sent: "2", result: "2", file: fileFor("2")}}
	h.held["hold"], h.received["hook"] = true, true
	h.webhooks = []*pb.Webhook{{
		Id: "hook", Status: pb.WebhookStatus_WEBHOOK_STATUS_DELIVERED,
		Event: &pb.WebhookEvent{Type: pb.WebhookType_WEBHOOK_TYPE_PAYMENT_HELD, Data: &pb.WebhookData{Id: "hold"}},
	}}
	return h
}

func TestCheckerPassesASoundHistory(t *testing.T) {
	if breaches := soundHistory().check(); len(breaches) > 0 {
		t.Error(breaches)
	}
}

// A doctoring falsifies the sound history, and names the breach that must be reported.
type doctoring struct {
	name, rule, want string
	doctor           func(*history)
}

func TestCheckerCatchesEveryDoctoredHistory(t *testing.T) {
	wantCaught(t, []doctoring{
		{"a retry is settled", settledOnce, "request A was paid by", func(h *history) { h.pay("again", "A", "hidden too", 9) }},
		{"a credit is passed over", settledOnce, "request B was paid by", func(h *history) { h.pay("again", "B", "gig B", 9) }},
		{"a retry is settled before the credit goes elsewhere", settledOnce, "request C was paid by", func(h *history) { h.pay("anew", "C", "gig C", 5) }},
		{"a request has two gigs", settledOnce, "has the gigs", func(h *history) { h.gigs["gig D"].Title = "A" }},
		{"an authorization is resubmitted", submittedOnce, "2 times", func(h *history) {
			h.ledger["twice"] = transfer{submitted: []time.Time{second(1), second(2)}}
		}},
		{"a settlement is not journalled", accountedFor, "moved money", func(h *history) { delete(h.journal, "credit") }},
		{"a settlement is called failed", accountedFor, "FAILED", func(h *history) { h.journal["credit"].Status = pb.PaymentStatus_PAYMENT_STATUS_FAILED }},
		{"a credit vanishes", accountedFor, "bought nothing", func(h *history) { h.journal["credit"].Credit = pb.CreditStatus_CREDIT_STATUS_USED }},
		{"a credit outlives its use", accountedFor, "both", func(h *history) { h.journal["passed on"].Credit = pb.CreditStatus_CREDIT_STATUS_AVAILABLE }},
		{"a credit is another wallet's", accountedFor, "another wallet", func(h *history) { h.journal["credit"].Payer = "stranger" }},
		{"a gig is another wallet's", accountedFor, "another wallet", func(h *history) { h.gigs["gig D"].BuyerPubkey = "stranger" }},
		{"a gig takes two fees", accountedFor, "2 settlements", func(h *history) { h.pay("extra", "E", "gig A", 9) }},
		{"a credit comes from nothing", accountedFor, "moved no money", func(h *history) { delete(h.ledger, "credit") }},
		{"a gig is gone", nothingLost, "not on the board", func(h *history) { delete(h.gigs, "gig A") }},
		{"a receipt is wrong", nothingLost, "did not pay", func(h *history) { h.receipts[0].transaction = transactionOf("credit") }},
		{"an unpaid gig is shown", nothingUnpaid, "never paid", func(h *history) { h.seen["gig F"] = second(9) }},
		{"a gig is shown too soon", nothingUnpaid, "before it was paid", func(h *history) { h.seen["gig A"] = second(0) }},
		{"a revision is lost", deliveryWhole, "gave the result 1", func(h *history) { h.readings[0].result = "1" }},
		{"a file is cut short", deliveryWhole, "another file", func(h *history) { h.readings[0].file = "2" }},
		{"a hold is kept quiet", holdAnnounced, "has no webhook", func(h *history) { h.held["other"] = true }},
		{"a webhook is given up", holdAnnounced, "has no webhook", func(h *history) { h.webhooks[0].Status = pb.WebhookStatus_WEBHOOK_STATUS_FAILED }},
		{"a webhook is called delivered", holdAnnounced, "never arrived", func(h *history) { clear(h.received) }},
		{"a webhook outruns its commit", holdAnnounced, "doesn't know", func(h *history) { h.received["other"] = true }},
	})
}

func wantCaught(t *testing.T, cases []doctoring) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			h := soundHistory()
			c.doctor(h)
			breaches := h.check()
			if !slices.ContainsFunc(breaches[c.rule], func(b string) bool { return strings.Contains(b, c.want) }) {
				t.Errorf("want %q under %q, got %q", c.want, c.rule, breaches)
			}
		})
	}
}

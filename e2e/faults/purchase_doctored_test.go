package faults

import (
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// sell adds a purchase that was made at a second, and then delivered, paid and shown a second apart. Its gig is named as its nonce is.
func (h *history) sell(nonce, name string, at int64) {
	h.signedToBuy[nonce] = name
	h.ledger[nonce] = transfer{nonce: nonce, payTo: h.seller, amount: price, submitted: []time.Time{second(at + 2)}, mined: second(at + 2)}
	h.journal[nonce] = &pb.Payment{Subject: nonce, Status: pb.PaymentStatus_PAYMENT_STATUS_SETTLED}
	h.purchases[nonce] = purchase{created: second(at), delivered: second(at + 1), shown: second(at + 3), result: resultFor(name)}
}

// addSoundPurchases adds one with an id, one without, one that was bought anew after a lost result, and one that is held.
func (h *history) addSoundPurchases() {
	h.seller = "seller"
	h.wishes = map[string]wish{"with id": {identified: true, unheard: 3}, "no id": {}, "lost": {unheard: 1}, "waiting": {unheard: 1}}
	h.sell("first", "with id", 30)
	h.sell("second", "no id", 30)
	h.sell("unheard", "lost", 30)
	h.sell("heard", "lost", 40)
	h.sell("unsettled", "waiting", 30)
	h.ledger["unsettled"] = transfer{nonce: "unsettled", submitted: []time.Time{second(32)}}
	h.journal["unsettled"].Status = pb.PaymentStatus_PAYMENT_STATUS_HELD
	h.purchases["unsettled"] = purchase{created: second(30), delivered: second(31)}
}

func TestCheckerCatchesEveryDoctoredPurchase(t *testing.T) {
	seen := func(gig string, edit func(*purchase)) func(*history) {
		return func(h *history) { h.changePurchase(gig, edit) }
	}
	settled := func(edit func(*transfer)) func(*history) {
		return func(h *history) { (&ledger{transfers: h.ledger}).change("first", edit) }
	}
	wantCaught(t, []doctoring{
		{"a retry with an id is charged", boughtOnce, "one message_id", func(h *history) { h.sell("again", "with id", 40) }},
		{"a retry is charged after its 202", boughtOnce, "no reply was lost", func(h *history) { h.sell("again", "no id", 40) }},
		{"one lost reply is charged twice", boughtOnce, "no reply was lost", func(h *history) { h.sell("again", "lost", 50) }},
		{"a retry is charged before the result", boughtOnce, "under way", func(h *history) { h.sell("heard", "lost", 31) }},
		{"a retry is charged beside a hold", boughtOnce, "under way", func(h *history) { h.sell("again", "waiting", 40) }},
		{"a declined purchase is paid", paidForResult, "before any delivery", seen("first", func(p *purchase) { p.delivered = time.Time{} })},
		{"a price is settled early", paidForResult, "before any delivery", seen("first", func(p *purchase) { p.delivered = second(33) })},
		{"a paid result is lost", paidForResult, `can read ""`, seen("first", func(p *purchase) { p.result = "" })},
		{"a buyer gets another's result", paidForResult, "[no id]", seen("first", func(p *purchase) { p.result = resultFor("no id") })},
		{"a held result is shown", shownIfPaid, "never paid", seen("unsettled", func(p *purchase) { p.shown = second(33) })},
		{"a result is shown too soon", shownIfPaid, "before it was paid", seen("first", func(p *purchase) { p.shown = second(31) })},
		{"a price is short", shownIfPaid, "for 1 to", settled(func(t *transfer) { t.amount = "1" })},
		{"a price goes elsewhere", shownIfPaid, "to stranger", settled(func(t *transfer) { t.payTo = "stranger" })},
	})
}

package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
)

// soundBooks have one escrowed gig. Its first worker left, and its second was paid after a retry with a new salt.
func soundBooks() *books {
	entry := func(status journal.Status, state reward.EscrowState, payTo string, amount int, transaction string) journal.Entry {
		e := journal.Entry{Status: status, Escrow: journal.Escrow{State: state}, Transaction: transaction}
		e.Transfer.Payer, e.Transfer.PayTo, e.Transfer.Amount = "buyer", payTo, money.Units(strconv.Itoa(amount))
		return e
	}
	return &books{
		accounts: []account{{
			kind: escrowedGig, gig: "gig", payer: "buyer", fee: postFee, workers: []string{"first", "second"}, accepted: true,
			signatures: []signature{
				{kind: feeOnly, nonce: "fee"}, {kind: escrowedGig, claim: 1, nonce: "left"},
				{kind: escrowedGig, claim: 2, nonce: "paid"}, {kind: escrowedGig, claim: 2, nonce: "retry"},
			},
		}},
		owner:     "owner",
		gains:     map[string]int64{"buyer": -postFee - tradeAmount - commission, "first": 0, "second": tradeAmount, "owner": postFee + commission},
		movements: map[string]movement{"fee": {transferred, "0x1"}, "left": {returned, "0x2"}, "paid": {captured, "0x3"}, "retry": {}},
		journal: map[string]journal.Entry{
			"fee":             entry(journal.Settled, "", "owner", postFee, "0x1"),
			"left":            entry(journal.Failed, reward.Returned, "first", tradeAmount, "0x2"),
			"paid":            entry(journal.Settled, reward.Captured, "second", tradeAmount, "0x3"),
			"paid/commission": entry(journal.Settled, "", "owner", commission, "0x3"),
		},
		rewards: map[string]reward.Status{"gig": reward.Paid},
	}
}

func TestCheckerCatchesEveryDoctoredRound(t *testing.T) {
	if breaches := soundBooks().check(); len(breaches) > 0 {
		t.Fatalf("sound books break %v", breaches)
	}
	moved := func(nonce string, to outcome) func(*books) {
		return func(b *books) { b.movements[nonce] = movement{to, b.movements[nonce].transaction} }
	}
	journalled := func(nonce string, edit func(*journal.Entry)) func(*books) {
		return func(b *books) {
			e := b.journal[nonce]
			edit(&e)
			b.journal[nonce] = e
		}
	}
	for _, c := range []struct {
		name, rule, says string
		doctor           func(*books)
	}{
		{"the worker is one unit short", balancesRight, "second gained", func(b *books) { b.gains["second"]-- }},
		{"the worker that left is paid", balancesRight, "first gained", func(b *books) { b.gains["first"] = tradeAmount }},
		{"a void keeps the commission", balancesRight, "owner gained", func(b *books) { b.gains["owner"] += commission }},
		{"an escrow is forgotten", nothingLocked, "left is still locked", moved("left", locked)},
		{"a retry is funded and returned", fundedOnce, "both paid and retry", moved("retry", returned)},
		{"accepted work is returned", workPaid, "paid is false", moved("paid", returned)},
		{"work is paid without acceptance", workPaid, "accepted is false", func(b *books) { b.accounts[0].accepted = false }},
		{"a paid gig says that it is held", workPaid, "HELD", func(b *books) { b.rewards["gig"] = reward.Held }},
		{"the journal misses an escrow", journalTrue, "has left as", func(b *books) { delete(b.journal, "left") }},
		{"a return stays open", journalTrue, "RETURNING", journalled("left", func(e *journal.Entry) { e.Escrow.State = reward.Returning })},
		{"an unused fee is called settled", journalTrue, "has fee as", moved("fee", unmoved)},
		{"a capture names another transaction", journalTrue, "names", journalled("paid", func(e *journal.Entry) { e.Transaction = "0x2" })},
		{"a commission is missing", journalTrue, "lacks its commission", func(b *books) { delete(b.journal, "paid/commission") }},
		{"a commission is counted twice", journalTrue, "by the journal", func(b *books) { b.journal["again"] = b.journal["paid/commission"] }},
	} {
		b := soundBooks()
		c.doctor(b)
		if breaches := b.check(); !slices.ContainsFunc(breaches[c.rule], func(s string) bool { return strings.Contains(s, c.says) }) {
			t.Errorf("%s: want a breach of %q that says %q, got %v", c.name, c.rule, c.says, breaches)
		}
	}
}

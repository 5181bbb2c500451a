package journal

import (
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/money"
)

func TestNoRequestPaysTwiceOrGoesWithoutWhatItPaidFor(t *testing.T) {
	request := Origin{MessageID: "m", Body: "b", Signature: "s"}
	fee := func(status Status, credit Credit) *Entry {
		return &Entry{Purpose: Fee, Status: status, Credit: credit, Origin: request}
	}
	paid, held, credit := fee(Settled, ""), fee(Held, ""), fee(Settled, CreditAvailable)
	for name, c := range map[string]struct {
		FeeCase
		want  Verdict
		entry *Entry
	}{
		"new":                            {FeeCase{Payable: true, Proven: true}, Settle, nil},
		"an empty wallet":                {FeeCase{Proven: true}, Reject, nil},
		"a retry from an emptied wallet": {FeeCase{Proven: true, First: paid}, Repeat, paid},
		"a forged retry":                 {FeeCase{First: paid}, Reject, nil},
		"a retry of a hold":              {FeeCase{First: held}, Wait, held},
		"a retry that was settled late":  {FeeCase{Proven: true, First: credit}, Redeem, credit},
		"a credit":                       {FeeCase{Payable: true, Proven: true, Credit: credit, Hold: held}, Redeem, credit},
		"a stranger's credit":            {FeeCase{Credit: credit}, Reject, nil},
		"another hold":                   {FeeCase{Payable: true, Proven: true, Hold: held}, Wait, held},
		"the same signature":             {FeeCase{Spent: paid, First: paid, Replayable: true}, Repeat, paid},
		"a copied signature":             {FeeCase{Spent: paid, First: paid}, Reject, nil},
		"a failed signature":             {FeeCase{Spent: fee(Failed, ""), Replayable: true}, Reject, nil},
		"a reward's signature":           {FeeCase{Spent: &Entry{Purpose: Reward, Origin: request}, First: paid, Replayable: true}, Reject, nil},
	} {
		c.Request = request
		if got, entry := c.Decide(); got != c.want || entry != c.entry {
			t.Errorf("%s: got %d, %+v", name, got, entry)
		}
	}
	if got, _ := (FeeCase{Request: Origin{Body: "other"}, Proven: true, First: paid}).Decide(); got != Conflict {
		t.Errorf("other content: got %d", got)
	}
}

func TestOnlyTheSameKindOfMoneyIsOwed(t *testing.T) {
	credit, hold := &Entry{Credit: CreditAvailable}, &Entry{Purpose: Fee, Status: Held, ValidBefore: now.Add(time.Second)}
	var c FeeCase
	c.Consider([]*Entry{
		{Credit: CreditAvailable, Simulated: true}, {Credit: CreditAvailable, Transfer: Transfer{Money: money.Money{Network: "other"}}},
		credit, {Credit: CreditAvailable}, hold, {Purpose: Fee, Status: Held, ValidBefore: now}, {Purpose: Reward, Status: Held, ValidBefore: hold.ValidBefore},
	}, new(Entry), now)
	if c.Credit != credit || c.Hold != hold {
		t.Errorf("got %+v", c)
	}
	if credit.Redeem("gig", Origin{MessageID: "new"}, now); credit.Credit != CreditUsed || credit.Origin.MessageID != "new" || credit.Subject != "gig" {
		t.Errorf("the redeemed credit is %+v", credit)
	}
	proof := new(Entry)
	if proof.Prove("gig", now); proof.Conclude(Outcome{Status: Settled}, now) || !proof.DueAt.IsZero() {
		t.Errorf("a proof is open: %+v", proof)
	}
}

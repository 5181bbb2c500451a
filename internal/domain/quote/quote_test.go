package quote

import (
	"errors"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
)

var now = time.Unix(1_800_000_000, 0)

func TestAPaymentOutranksTheExpiry(t *testing.T) {
	q := &Quote{ExpiresAt: now}
	for _, c := range []struct {
		payment *journal.Entry
		at      time.Time
		want    Status
	}{
		{nil, now.Add(-time.Millisecond), Open}, {nil, now, Expired},
		{&journal.Entry{Status: journal.Pending}, now, Held}, {&journal.Entry{Status: journal.Held}, now, Held},
		{&journal.Entry{Status: journal.Settled}, now, Settled},
	} {
		if got := q.Status(c.payment, c.at); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	if q.OutlivedBy(&journal.Entry{ValidBefore: now.Add(30 * time.Second)}) || !q.OutlivedBy(&journal.Entry{ValidBefore: now.Add(31 * time.Second)}) {
		t.Error("an authorization may last 30 seconds longer than its quote, and no more")
	}
}

func TestAPaidQuoteHasOneRefundRequestAndOneAnswer(t *testing.T) {
	q := &Quote{Wallet: "buyer"}
	for i, step := range [][2]error{
		{q.AnswerRefund("operator", "No."), refusal.WrongState},
		{q.RequestRefund("Wrong.", false, now), refusal.WrongState},
		{q.RequestRefund("Wrong.", true, now), nil},
		{q.RequestRefund("Wrong.", true, now.Add(time.Hour)), nil},
		{q.RequestRefund("Late.", true, now), refusal.WrongState},
		{q.AnswerRefund("buyer", "Yes."), refusal.NotPermitted},
		{q.AnswerRefund("operator", "No."), nil},
		{q.AnswerRefund("operator", "Yes."), refusal.WrongState},
	} {
		if !errors.Is(step[0], step[1]) {
			t.Errorf("step %d: got %v, want %v", i, step[0], step[1])
		}
	}
	if q.RefundReason != "Wrong." || q.RefundAnswer != "No." || !q.RefundRequestedAt.Equal(now) {
		t.Errorf("the quote is %+v", q)
	}
}

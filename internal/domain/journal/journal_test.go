package journal

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

var now = time.Unix(1_800_000_000, 0)

// Whatever is done to a cheque, in whatever order, it is submitted only once it
// is owed, again only after its lease, and an end is never undone.
func TestAChequeIsSubmittedOnlyWhileItIsOwed(t *testing.T) {
	random, ends := rand.New(rand.NewPCG(1, 2)), map[Status]int{}
	var resubmitted int
	for range 2000 {
		at, owed := now, false
		e := &Entry{ValidBefore: now.Add(time.Hour), Simulated: random.IntN(2) == 0}
		e.Keep("gig", []byte("sealed"), at)
		for range 12 {
			before, submitted := *e, false
			switch random.IntN(9) {
			case 0:
				at = at.Add(time.Duration(random.IntN(900)) * time.Second)
			case 1:
				if owed = owed || e.Status == Authorized; e.Status == Authorized {
					e.Owe(at)
				}
			case 2:
				if !owed {
					e.Void(at)
				}
			case 3:
				if !owed && e.Status == Authorized {
					e.VerifyLater(at)
				}
			case 4:
				e.StopVerifying()
			case 5, 6:
				if submitted = e.Cash(at); submitted != (owed && before.Status == Authorized) {
					t.Fatalf("%+v, owed %v: submitted %v", before, owed, submitted)
				}
			case 7:
				if submitted = e.CashAgain(at); submitted {
					if resubmitted++; before.Status != Held || at.Before(before.SubmittedAt.Add(SettleLimit)) || !at.Before(e.ValidBefore) {
						t.Fatalf("%+v was submitted again at %v", before, at)
					}
				}
			case 8:
				o := Outcome{Status: []Status{Held, Held, Settled, Failed}[random.IntN(4)], Transaction: "0x1"}
				if e.Conclude(o, at) != before.Status.Open() {
					t.Fatalf("%+v took %+v", before, o)
				}
			}
			checkStep(t, before, e, owed, submitted)
		}
		ends[e.Status]++
	}
	if len(ends) != 5 || resubmitted == 0 {
		t.Errorf("the runs ended in %v, with %d second submissions", ends, resubmitted)
	}
}

// checkStep checks what must hold after anything is done to a cheque.
func checkStep(t *testing.T, before Entry, e *Entry, owed, submitted bool) {
	t.Helper()
	switch ended := e.Status == Settled || e.Status == Failed; {
	case (before.Status == Settled || before.Status == Failed) && e.Status != before.Status:
		t.Fatalf("%s became %s", before.Status, e.Status)
	case ended != (e.Sealed == nil), ended && !e.DueAt.IsZero():
		t.Fatalf("only an ended cheque is erased, and it isn't due: %+v", e)
	case (e.Status.Open() || owed && !ended) && e.DueAt.IsZero():
		t.Fatalf("nobody will look at %+v again", e)
	case submitted != (e.Submissions == before.Submissions+1):
		t.Fatalf("a submission wasn't counted: %+v", e)
	}
}

func TestAHoldIsLookedIntoLessAndLessOften(t *testing.T) {
	for age, want := range map[time.Duration]time.Duration{0: 2 * time.Second, time.Minute: 15 * time.Second, time.Hour: 5 * time.Minute} {
		e := new(Entry)
		e.Begin("gig", now)
		if e.Conclude(Outcome{Status: Held}, now.Add(age)); e.DueAt.Sub(now) != age+want {
			t.Errorf("at %v it is due at %v", age, e.DueAt.Sub(now))
		}
	}
}

func TestAnOperatorCannotFailWhatMayStillBeMined(t *testing.T) {
	valid, lapsed := Entry{Status: Held, ValidBefore: now.Add(time.Second)}, Entry{Status: Held, ValidBefore: now, Transaction: "0xold"}
	for _, c := range []struct {
		entry   Entry
		finding Finding
		want    Outcome
		err     error
	}{
		{Entry{Status: Pending}, Finding{Paid: true, Transaction: "0x1"}, Outcome{}, refusal.WrongState},
		{valid, Finding{}, Outcome{}, refusal.WrongState},
		{valid, Finding{Paid: true}, Outcome{}, refusal.Reason("INVALID_REQUEST")},
		{valid, Finding{Paid: true, Transaction: "0xAB", Operator: "o"}, Outcome{Status: Settled, Transaction: "0xab", By: "o"}, nil},
		{valid, Finding{Cancelled: true, Note: "n"}, Outcome{Status: Failed, Reason: ReasonCancelled, Note: "n"}, nil},
		{lapsed, Finding{}, Outcome{Status: Failed, Reason: ReasonLapsed}, nil},
		{lapsed, Finding{Paid: true}, Outcome{Status: Settled, Transaction: "0xold"}, nil},
	} {
		if got, err := c.entry.Resolve(c.finding, now); !errors.Is(err, c.err) || err == nil && got != c.want {
			t.Errorf("%+v: got %+v, %v", c.finding, got, err)
		}
	}
}

func TestOnlyALedgerFailsACheque(t *testing.T) {
	refused := Outcome{Status: Failed, Reason: "invalid_exact_evm_insufficient_balance", By: "facilitator"}
	for _, c := range []struct {
		said     Outcome
		unfunded bool
		want     Status
	}{
		{Outcome{Status: Settled, By: "facilitator"}, true, Settled},
		{refused, false, Held},
		{refused, true, Failed},
		{Outcome{Status: Held}, true, Held},
		{Outcome{Status: Held, By: "facilitator", Transaction: "0x1"}, true, Held},
	} {
		if got := c.said.OfCheque("chain", func() bool { return c.unfunded }); got.Status != c.want || (got.By == "chain") != (c.want == Failed) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	for traced, want := range map[Outcome]reward.Verdict{
		{Status: Settled}: reward.Good, {Status: Failed, Reason: ReasonCancelled}: reward.Bad,
		{Status: Failed, Reason: ReasonLapsed}: reward.Unsure, {Status: Held}: reward.Unsure,
	} {
		if traced.Verdict() != want {
			t.Errorf("%+v: want verdict %d", traced, want)
		}
	}
	late := now.Add(time.Hour)
	for e, want := range map[*Entry]bool{
		{Status: Failed, Reason: ReasonUnfunded, ValidBefore: late}: true, {Status: Failed, Reason: ReasonLapsed, ValidBefore: late}: false,
		{Status: Failed, Reason: ReasonUnfunded, ValidBefore: now.Add(ChequeSlack)}: false, {Status: Held, ValidBefore: late}: false,
	} {
		if e.BlamesPayer(now) != want {
			t.Errorf("%+v: want blame %v", e, want)
		}
	}
}

func TestAReasonThatMayHideATransferIsNoRefusal(t *testing.T) {
	for reason, want := range map[string]bool{
		"invalid_exact_evm_payload_signature": true, "invalid_exact_evm_insufficient_funds": true, "kyt_risk_detected": true,
		"invalid_exact_evm_nonce_already_used": false, "unexpected_settle_error": false, "signature": false, "": false,
	} {
		if e := (&Entry{Reason: reason}); IsRefusal(reason) != want || e.KnownUnused(Outcome{}) != want || !e.KnownUnused(Outcome{Reason: ReasonUnused}) {
			t.Errorf("%q: want %v", reason, want)
		}
	}
}

package offering

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/refusal"
)

var now = time.Unix(1_800_000_000, 0)

func TestOnlyChangedTermsRaiseTheVersion(t *testing.T) {
	o := &Offering{Seller: "seller"}
	for i, step := range []struct {
		do   func() error
		err  error
		want string
	}{
		{func() error { return o.Publish(Terms{}, MaxPerWallet, now) }, refusal.WrongState, " 0"},
		{func() error { return o.Publish(Terms{}, 0, now) }, nil, "ACTIVE 1"},
		{func() error { return o.Publish(Terms{MaxOpen: 32}, MaxPerWallet, now) }, nil, "ACTIVE 1"},
		{func() error { return o.SetStatus(Paused, now) }, nil, "PAUSED 1"},
		{func() error { return o.Publish(Terms{PriceAmount: 1}, 1, now) }, nil, "PAUSED 2"},
		{func() error { return o.SetStatus(Removed, now) }, nil, "REMOVED 2"},
		{func() error { return o.SetStatus(Removed, now) }, nil, "REMOVED 2"},
		{func() error { return o.SetStatus(Active, now) }, refusal.WrongState, "REMOVED 2"},
		{func() error { return o.Publish(Terms{PriceAmount: 1}, 0, now) }, nil, "ACTIVE 2"},
		{func() error { return o.CheckSeller("another") }, refusal.NotPermitted, "ACTIVE 2"},
	} {
		if err := step.do(); !errors.Is(err, step.err) || fmt.Sprintf("%s %d", o.Status, o.Version) != step.want || o.Online(now) {
			t.Fatalf("step %d: %v, %+v", i, err, o)
		}
	}
}

func TestWhoMayBuy(t *testing.T) {
	o := &Offering{Seller: "seller", Status: Active, Version: 2, Terms: Terms{MaxOpen: 8}, OnlineUntil: now.Add(time.Second)}
	for _, c := range []struct {
		r     Request
		load  Load
		after time.Duration
		want  error
	}{
		{Request{Version: 2}, Load{Open: 7, OfPayer: 1}, 0, nil},
		{Request{Version: 1}, Load{}, 0, ErrChanged},
		{Request{Payer: "seller"}, Load{}, 0, refusal.NotPermitted},
		{Request{}, Load{}, time.Second, ErrOffline},
		{Request{Queue: true}, Load{}, time.Second, nil},
		{Request{}, Load{Open: 8, Known: true}, 0, ErrFull},
		{Request{}, Load{Open: 2, OfPayer: 2}, 0, ErrFull},
		{Request{}, Load{Open: 7, OfPayer: 7, Known: true}, 0, nil},
	} {
		if err := o.Admit(c.r, c.load, now.Add(c.after)); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if o.Status = Paused; !errors.Is(o.Admit(Request{Queue: true}, Load{}, now), ErrUnavailable) {
		t.Error("a paused offering can be bought")
	}
}

func TestOnlyALongIDMayReplayASignature(t *testing.T) {
	long, o := strings.Repeat("x", 32), &Offering{ID: "o", Seller: "seller"}
	for ids, want := range map[[2]string]bool{{long, ""}: true, {"", long}: true, {long[1:], ""}: false, {"", long[1:]}: false, {}: false} {
		r := Request{MessageID: ids[0], Identifier: ids[1]}
		g := o.Draft("id", r, false, now)
		other := r
		other.Input = "1"
		if r.MayReplay(g) != want || other.MayReplay(g) || (Request{MessageID: long + "y", Identifier: long + "y"}).MayReplay(g) {
			t.Errorf("%+v: want %v", r, want)
		}
		if !errors.Is(other.Repeat(g), refusal.IdempotencyConflict) || r.Repeat(g) != nil || g.Buyer.Generation != 2 {
			t.Errorf("%+v: only the same content gets a new grant", r)
		}
	}
}

func TestTheMedianIsOfTheLatestDeliveries(t *testing.T) {
	var d Durations
	empty := d.Median()
	for seconds := range 100 {
		d = d.With(time.Duration(seconds) * time.Second)
	}
	if empty != 0 || d.Median() != 87 {
		t.Errorf("the medians are %d and %d", empty, d.Median())
	}
}

func TestARequestThatCannotBuyAnewIsAskedAsItsEarlierPurchase(t *testing.T) {
	likely := (&Offering{ID: "o", Version: 1, Terms: Terms{PriceAmount: 1}}).Draft("id", Request{}, false, now)
	for _, c := range []struct {
		r          Request
		sent, want bool
	}{
		{Request{}, false, true}, {Request{}, true, false}, {Request{MessageID: "1"}, true, true},
		{Request{MessageID: "1", Version: 1}, false, true}, {Request{MessageID: "1", Version: 2}, false, false},
	} {
		if likely.Purchase.Sent = c.sent; c.r.IsAskedAs(likely, true) != c.want || !c.r.IsAskedAs(likely, false) {
			t.Errorf("%+v", c)
		}
	}
}

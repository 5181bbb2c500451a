package order

import (
	"errors"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

func TestAnOrderWaitsForWhatItsGigWaitsFor(t *testing.T) {
	for _, c := range []struct {
		state    gig.State
		reward   reward.Status
		withheld bool
		want     Stage
		note     string
	}{
		{gig.Posted, reward.Offered, false, Posted, "worker"},
		{gig.Discoverable, reward.Offered, false, Posted, "worker"},
		{gig.TunnelGranted, reward.Offered, false, AwaitingReward, "Authorize"},
		{gig.InProgress, reward.Authorized, false, Working, "A worker has"},
		{gig.Delivered, reward.Authorized, false, AwaitingReview, "Silence"},
		{gig.Delivered, reward.Authorized, true, AwaitingReview, "has stopped"},
		{gig.Delivered, reward.Disputed, false, Working, "reviewer"},
		{gig.Completed, reward.Held, false, Working, "being settled"},
		{gig.Closed, reward.Paid, false, Completed, "accepted"},
		{gig.Closed, reward.Bounced, false, Failed, "bounced"},
		{gig.Expired, reward.Void, false, Failed, "EXPIRED"},
		{gig.Cancelled, reward.Void, false, Cancelled, "cancelled"},
	} {
		g := &gig.Gig{Progress: gig.Progress{State: c.state, Reward: c.reward}, Cheque: gig.Cheque{Withheld: c.withheld}}
		if got, note := new(Order).Stage(g); got != c.want || !strings.Contains(note, c.note) {
			t.Errorf("%+v: got %s, %q", c, got, note)
		}
	}
}

func TestOnlyAnOrderWithoutAGigIsCancelledOnItsOwn(t *testing.T) {
	o := new(Order)
	if err := o.Cancel(new(gig.Gig)); !errors.Is(err, refusal.WrongState) {
		t.Errorf("with a gig: %v", err)
	}
	before, _ := o.Stage(nil)
	err := o.Cancel(nil)
	if after, _ := o.Stage(nil); before != AwaitingFee || after != Cancelled || err != nil {
		t.Errorf("from %s to %s, %v", before, after, err)
	}
}

func TestAGuessableRequestNeverGetsTheEarlierOrder(t *testing.T) {
	long := strings.Repeat("x", 32)
	for _, c := range []struct {
		order Order
		id    string
		same  bool
		err   error
	}{
		{Order{GigID: "g"}, long, true, nil},
		{Order{GigID: "g", Wallet: "w"}, "1", true, nil},
		{Order{}, long[1:], false, nil},
		{Order{GigID: "g"}, long[1:], false, refusal.IdempotencyConflict},
	} {
		if same, err := c.order.Repeat(c.id); same != c.same || !errors.Is(err, c.err) {
			t.Errorf("%+v: got %v, %v", c, same, err)
		}
	}
	if Grant("a") == Grant("b") {
		t.Error("two orders share a grant")
	}
}

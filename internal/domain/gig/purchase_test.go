package gig_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
)

var seller = gig.Request{Sender: payee, Grant: "w", Proof: gig.WorkerProof{Wallet: payee}, Offerings: []string{"o"}, Queued: true}

func bought(t *testing.T, queued bool) *gig.Gig {
	terms := gig.Terms{RewardAmount: 5, WorkMinutes: 10, AutoAccept: true, Private: true, AllowedWorkers: payee}.WithDefaults(1, true)
	g := gig.New("id", gig.Brief{Params: `{"input":"marker"}`}, terms, time.Hour, gig.Request{Sender: signer, Grant: "b"}, noon)
	g.Purchase = gig.Purchase{Offering: "o", Queued: queued}
	g.AwaitSeller(noon)
	want(t, g.Fire(gig.Purchased, noon), refusal.WrongState)
	want(t, g.Authorize(gig.Cheque{ID: "c", Signer: signer}, gig.Chain, noon), nil)
	return g
}

func TestAPurchaseIsOwedOnlyForADeliveryAndMarksOnlyItsSellersFaults(t *testing.T) {
	claim := func(g *gig.Gig) { want(t, errOf(g.Claim(seller, 5*time.Minute, noon)), nil) }
	act := func(cause gig.Cause) func(*gig.Gig) {
		return func(g *gig.Gig) {
			claim(g)
			want(t, errOf(g.Act(gig.Action{Credential: gig.Credential{Wallet: payee, Manages: true}, Cause: cause, ResultDigest: "d", Reason: "No."}, noon)), nil)
		}
	}
	for name, c := range map[string]struct {
		queued bool
		do     func(*gig.Gig)
		after  time.Duration
		state  gig.State
		mark   gig.MarkKind
		ending string
	}{
		"delivered":               {false, act(gig.Delivery), 0, gig.Completed, "", ""},
		"declined":                {false, act(gig.Decline), 0, gig.Cancelled, gig.MarkDeclined, "Seller declined: No."},
		"missed":                  {false, func(*gig.Gig) {}, 2 * time.Minute, gig.Expired, gig.MarkMissed, "offline"},
		"queued":                  {true, func(*gig.Gig) {}, time.Hour, gig.Expired, "", "in time"},
		"given back, then missed": {false, claim, 7 * time.Minute, gig.Expired, gig.MarkMissed, "offline"},
		"late":                    {false, func(g *gig.Gig) { claim(g); g.Touch(gig.Worker, noon) }, 10 * time.Minute, gig.Expired, gig.MarkMissed, "in time"},
	} {
		g := bought(t, c.queued)
		c.do(g)
		g.Advance(noon.Add(24 * time.Hour))
		var mark gig.MarkKind
		for _, m := range g.Effects.Marks {
			if m.Wallet == "o" {
				mark += m.Kind
			}
		}
		owed := c.state == gig.Completed
		if g.State != c.state || g.UpdatedAt.Sub(noon) != c.after || mark != c.mark || !strings.Contains(g.Ending(), c.ending) || g.Uncollected() != owed ||
			(g.Effects.CashCheque == "c") != owed || (g.Effects.VoidCheque == "c") == owed || g.Payee() != payee {
			t.Errorf("%s: %s after %v, with %+v: %s", name, g.State, g.UpdatedAt.Sub(noon), g.Effects, g.Ending())
		}
		if verify, err := g.MayRead(gig.Buyer); verify || err == nil {
			t.Errorf("%s: the buyer may read before it has paid", name)
		}
	}
}

func TestAPrivateGigHoldsNoContentAndIsHiddenFromStrangers(t *testing.T) {
	g := bought(t, false)
	content := g.Effects.Content
	g.Effects = gig.Effects{}
	if brief, _ := g.PublicDigests(); strings.Contains(fmt.Sprint(*g), "marker") || brief != gig.Digest(content.Salt, "\x00\x00\x00"+content.Params+"\x00") {
		t.Errorf("the gig is %+v", g)
	}
	for c, role := range map[gig.Credential]gig.Role{{Grant: "b"}: gig.Buyer, {Wallet: signer, Manages: true}: gig.Buyer, {Wallet: payee, Manages: true}: ""} {
		if got, err := g.Viewer(c); got != role || err != nil {
			t.Errorf("%+v sees it as %q, %v", c, got, err)
		}
	}
	for _, c := range []gig.Credential{{}, {Grant: "x"}, {Wallet: signer}, {Wallet: "other", Manages: true, Reviews: true}} {
		want(t, errOf(g.Viewer(c)), gig.ErrNotFound)
	}
	g.Reward = reward.Disputed
	if role, _ := g.Viewer(gig.Credential{Wallet: "other", Reviews: true}); role != gig.Reviewer {
		t.Error("the arbiter of its dispute can't see it")
	}
}

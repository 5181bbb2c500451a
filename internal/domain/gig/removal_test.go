package gig_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/removal"
	"github.com/automata-board/automata/internal/domain/reward"
)

// anywhere gives a gig that has taken some steps of the table, with "secret" in all its text.
func anywhere(t *rapid.T) *gig.Gig {
	terms := gig.Terms{RewardAmount: money.Amount(rapid.IntRange(0, 1).Draw(t, "reward")), Private: rapid.Bool().Draw(t, "private"), Tags: "secret"}
	brief := gig.Brief{Title: "secret", Description: "secret", Params: `"secret"`, ResultSchema: `{"title":"secret"}`}
	g := gig.New("id", brief, terms.WithDefaults(2, true), time.Hour, gig.Request{Proof: gig.WorkerProof{Wallet: signer}}, noon)
	path := []gig.Cause{gig.FeeSettled, gig.Claim, gig.Authorization, gig.Delivery, rapid.SampledFrom([]gig.Cause{gig.Acceptance, gig.Dispute}).Draw(t, "answer")}
	for _, cause := range append(path[:rapid.IntRange(0, len(path)).Draw(t, "steps")], rapid.SampledFrom(gig.Table).Draw(t, "last").Cause) {
		_ = g.Fire(cause, noon) // a step that doesn't fit is left out
	}
	g.Worker.Wallet, g.Reason, g.RulingNote, g.ResultDigest, g.Effects = payee, "secret", "secret", "digest", gig.Effects{}
	return g
}

func TestARemovalKeepsTheDigestsAndWhatIsOwedAndMarksNobody(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		g := anywhere(t)
		before, digests := g.Progress, fmt.Sprintln(g.PublicDigests())
		first, err := g.Remove(removal.TakenDown, noon)
		again, _ := g.Remove(rapid.SampledFrom([]removal.Kind{removal.TakenDown, removal.Erased}).Draw(t, "again"), noon)
		if g.Effects.DroppedTags = ""; err != nil || !first || again || strings.Contains(fmt.Sprint(*g), "secret") {
			t.Fatalf("got %v, %v and %v for %+v", first, again, err, g)
		}
		if fmt.Sprintln(g.PublicDigests()) != digests || len(g.Effects.Marks) > 0 {
			t.Fatalf("the digests were %s of %+v", digests, g)
		}
		if before.State.Final() || before.State == gig.Completed {
			if g.Progress != before {
				t.Fatalf("%+v became %+v", before, g.Progress)
			}
		} else if g.State != gig.Failed || g.Reward != reward.Void && g.Reward != reward.None {
			t.Fatalf("%+v became %+v", before, g.Progress)
		}
	})
}

func TestAnErasureEndsNoGigThatHasAWorkerAndTakesNoResultThatWasPaidFor(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		g, role := anywhere(t), rapid.SampledFrom([]gig.Role{gig.Buyer, gig.Worker}).Draw(t, "role")
		before := g.Progress
		done, err := g.Erase(role, time.Hour, noon)
		needed := !before.State.Final() && (before.State != gig.Discoverable || role == gig.Worker) ||
			role == gig.Worker && before.State == gig.Closed && before.Reward != reward.Bounced
		if err != nil || done == needed || g.Effects.DropResult != done || (g.Brief.Title == "") != (done && role == gig.Buyer) || needed && g.Progress != before {
			t.Fatalf("the %s's erasure at %+v gave %v, %v and %+v", role, before, done, err, g)
		}
	})
}

package gig_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
)

const payee, signer = "0x00000000000000000000000000000000000000Aa", "0x00000000000000000000000000000000000000Bb"

// cheques is the journal as a plain model: what became of each cheque that a gig took.
type cheques struct {
	fate map[string]string
	// read is set once the buyer has been shown the result, and refused once it has disputed it.
	read, refused bool
	marks         map[gig.MarkKind]int
	// validUntil is what the present cheque was signed for.
	validUntil time.Time
	revisions  int32
}

func (c *cheques) apply(t *rapid.T, g *gig.Gig) {
	for fate, id := range map[string]string{"void": g.Effects.VoidCheque, "owed": g.Effects.CashCheque} {
		if id != "" && c.fate[id] != "kept" {
			t.Fatalf("cheque %s is %s, and now %s too", id, c.fate[id], fate)
		} else if id != "" {
			c.fate[id] = fate
		}
	}
	for _, mark := range g.Effects.Marks {
		c.marks[mark.Kind]++
	}
	if (len(g.Effects.Barred) > 0) != slices.ContainsFunc(g.Changes, func(c gig.Change) bool { return c.Cause == gig.RewardBounced }) {
		t.Fatalf("barred %v after %v", g.Effects.Barred, g.Changes)
	}
	g.Effects, g.Changes = gig.Effects{}, nil
}

func (c *cheques) check(t *rapid.T, g *gig.Gig, now time.Time) {
	want := map[reward.Status][]string{
		reward.Offered: {""}, reward.Authorized: {"kept", "owed"}, reward.Disputed: {"kept"}, reward.Held: {"owed"},
		reward.Paid: {"paid"}, reward.Bounced: {"void", "failed"}, reward.Void: {"", "void"},
	}[g.Reward]
	switch fate := c.fate[g.Cheque.ID]; {
	case !slices.Contains(want, fate), (fate == "owed") != (g.State == gig.Completed):
		t.Fatalf("the gig is %s, its reward %s, and its cheque %q", g.State, g.Reward, fate)
	case g.State.Final() != slices.Contains([]reward.Status{reward.Paid, reward.Bounced, reward.Void}, g.Reward):
		t.Fatalf("the gig is %s and its reward %s", g.State, g.Reward)
	case fate == "owed" && g.ResultDigest == "":
		t.Fatal("a reward is owed for no result")
	case fate == "kept" && !now.Before(c.validUntil):
		t.Fatal("the gig has outlasted its cheque")
	case c.read && !c.refused && g.Reward == reward.Void && g.Closing != "Worker abandoned gig":
		t.Fatalf("the buyer has read the result, and owes nothing: %s", g.Closing)
	case c.revisions > g.Terms.MaxRevisions:
		t.Fatalf("%d revisions were asked, of %d", c.revisions, g.Terms.MaxRevisions)
	case c.revisions > 0 && (g.ResultDigest == "" || g.Reward == reward.Void && !c.refused && !g.Cheque.Withheld):
		t.Fatalf("a revision has erased the result or the reward: %s", g.Closing)
	case (c.marks[gig.MarkPaid] == 2) != (g.Reward == reward.Paid):
		t.Fatalf("the reward is %s, with marks %v", g.Reward, c.marks)
	}
	for id, fate := range c.fate {
		if id != g.Cheque.ID && fate != "void" {
			t.Fatalf("an earlier worker's cheque is %s", fate)
		}
	}
}

func TestEveryChequeIsPaidForAResultOrVoidExactlyOnce(t *testing.T) {
	seed(t)
	reached, revised := map[reward.Status]bool{}, false
	rapid.Check(t, func(t *rapid.T) {
		now, n := time.Unix(1_800_000_000, 0), 0
		terms := gig.Terms{
			RewardAmount: 5, MaxRevisions: rapid.Int32Range(0, 2).Draw(t, "revisions"), WorkMinutes: rapid.SampledFrom([]int32{0, 20}).Draw(t, "work"),
		}.WithDefaults(rapid.Int32Range(1, 3).Draw(t, "attempts"), rapid.Bool().Draw(t, "arbitrated"))
		g := gig.New("id", gig.Brief{}, terms, 30*time.Minute, gig.Request{Sender: "buyer", Grant: "b"}, now)
		c := &cheques{fate: map[string]string{}, marks: map[gig.MarkKind]int{}}
		try := func(command func(*gig.Gig) error) bool {
			changed := *g
			n++
			if command(&changed) != nil {
				return false
			}
			*g = changed
			c.apply(t, g)
			return true
		}
		act := func(role gig.Role, cause gig.Cause) bool {
			offered := slices.Contains(g.Outlook(now).Moves, gig.Move{Action: string(cause), By: role})
			done := try(func(g *gig.Gig) error {
				p := g.Party(role)
				_, err := g.Act(gig.Action{
					Credential: gig.Credential{Grant: p.Grant, Sender: p.Identity}, Cause: cause, MessageID: strconv.Itoa(n), ResultDigest: "digest", Reason: "Wrong.",
				}, now)
				return err
			})
			if done != offered {
				t.Fatalf("%s by the %s: offered %v, done %v", cause, role, offered, done)
			}
			return done
		}
		conclude := func(status journal.Status, reason string) {
			e := &journal.Entry{Purpose: journal.Reward, Status: status, Reason: reason, ValidBefore: now.Add(time.Hour)}
			if g.State == gig.Completed {
				if !try(func(g *gig.Gig) error { _, err := g.Conclude(e, now); return err }) {
					t.Fatalf("an owed reward refused the outcome %s", status)
				}
				c.fate[g.Cheque.ID] = map[journal.Status]string{journal.Settled: "paid", journal.Failed: "failed", journal.Held: "owed"}[status]
			}
		}
		try(func(g *gig.Gig) error {
			_, err := g.Conclude(&journal.Entry{Purpose: journal.Fee, Status: journal.Settled}, now)
			return err
		})
		steps := map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				now = now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Minute, 3 * time.Minute, 11 * time.Minute, 25 * time.Hour}).Draw(t, "time"))
				g.Advance(now)
				c.apply(t, g)
			},
			"claim": func(*rapid.T) {
				if try(func(g *gig.Gig) error {
					_, err := g.Claim(gig.Request{Sender: payee, MessageID: strconv.Itoa(n), Grant: "w", Proof: gig.WorkerProof{Wallet: payee}, Supports: gig.Requirements}, 5*time.Minute, now)
					return err
				}) {
					c.read, c.refused = false, false
				}
			},
			"authorize": func(*rapid.T) {
				if wanted, _ := g.WantsCheque(gig.Buyer); wanted {
					id := strconv.Itoa(n)
					c.validUntil = g.ChequeDeadline()
					if c.fate[id] = "kept"; !try(func(g *gig.Gig) error { return g.Authorize(gig.Cheque{ID: id, Signer: signer}, gig.Chain, now) }) {
						t.Fatal("a cheque that was wanted was refused")
					}
				}
			},
			"deliver": func(*rapid.T) { act(gig.Worker, gig.Delivery) },
			"read": func(t *rapid.T) {
				if verify, _ := g.MayRead(gig.Buyer); verify {
					verdict := rapid.SampledFrom([]reward.Verdict{reward.Good, reward.Unsure, reward.Bad}).Draw(t, "verdict")
					try(func(g *gig.Gig) error { return g.Judge(g.Cheque.ID, verdict, now) })
					verify, err := g.MayRead(gig.Buyer)
					if c.read = !verify && err == nil; c.read != (verdict == reward.Good) {
						t.Fatalf("verdict %d: shown %v", verdict, c.read)
					}
				}
			},
			"answer": func(t *rapid.T) {
				switch cause := rapid.SampledFrom([]gig.Cause{gig.Acceptance, gig.Dispute, gig.Cancellation, gig.Abandonment}).Draw(t, "cause"); {
				case cause == gig.Abandonment:
					c.read = !act(gig.Worker, cause) && c.read
				case act(gig.Buyer, cause):
					c.refused = c.refused || cause == gig.Dispute
				}
			},
			"revise": func(*rapid.T) {
				if act(gig.Buyer, gig.Revision) {
					// The buyer must show again that it can pay before it reads the next delivery.
					c.revisions, c.read, revised = c.revisions+1, false, true
				}
			},
			"rule": func(t *rapid.T) {
				cause := rapid.SampledFrom([]gig.Cause{gig.RulingPay, gig.RulingVoid}).Draw(t, "ruling")
				if disputed := g.Reward == reward.Disputed; try(func(g *gig.Gig) error { return g.Fire(cause, now) }) != disputed {
					t.Fatalf("%s: disputed %v", cause, disputed)
				}
			},
			"settle": func(t *rapid.T) {
				conclude(rapid.SampledFrom([]journal.Status{journal.Held, journal.Settled, journal.Failed}).Draw(t, "status"),
					rapid.SampledFrom([]string{journal.ReasonUnfunded, journal.ReasonLapsed}).Draw(t, "reason"))
			},
			"": func(t *rapid.T) {
				reached[g.Reward] = true
				c.check(t, g, now)
			},
		}
		// Left to chance, few runs would get as far as a review.
		steps["work"] = func(t *rapid.T) {
			for _, step := range []string{"claim", "authorize", "deliver"} {
				steps[step](t)
			}
		}
		t.Repeat(steps)
	})
	if len(reached) != 7 || !revised {
		t.Errorf("the runs reached only %v; a revision: %v", reached, revised)
	}
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/refusal"
)

func TestIndexesFindWhatTheFilterAdmits(t *testing.T) {
	s := copies(t, 1500, map[string]string{
		"expires_at": "expires_at + n * 7 % 1000",
		"task_type":  "CASE WHEN n % 3 = 0 THEN 'custom' ELSE task_type END",
		// A choice of workers, or private content, implies a policy.
		"worker_policy":     "CASE WHEN n % 10 = 7 AND n % 11 NOT IN (1, 2) AND n % 59 <> 3 AND n % 13 <> 2 AND n % 17 <> 4 AND n % 8 <> 1 THEN 'any' WHEN n % 2 = 0 THEN 'signed_in' ELSE 'activated' END",
		"reward_amount":     "CASE WHEN n % 5 = 0 THEN 0 ELSE n * 7 % 500 * 3 + 1 END",
		"bounty_sats":       "1 + n * 37 % 1500",
		"title":             "CASE WHEN n % 7 = 0 THEN 'A rare task' ELSE title END",
		"terms":             "CASE WHEN n % 7 = 0 THEN terms || 'rare ' ELSE terms END",
		"buyer_identity":    "CASE WHEN n < 1400 THEN buyer_identity WHEN n % 2 = 0 THEN 'Worker' ELSE 'worker' END",
		"tags":              "CASE WHEN n % 90 = 1 THEN 'law text' WHEN n % 4 = 1 THEN 'text' WHEN n % 4 = 2 THEN 'text-plus' ELSE '' END",
		"arbiter":           "CASE WHEN n % 5 = 0 THEN '' WHEN n % 41 = 0 THEN '" + string(gig.Reviewer) + "' ELSE '" + string(gig.Buyer) + "' END",
		"buyer_paid":        "n * 13 % 100",
		"allowed_workers":   "CASE WHEN n % 11 = 2 OR n % 59 = 3 THEN 'v' WHEN n % 11 = 1 THEN 'v w' ELSE '' END",
		"blocked_workers":   "CASE WHEN n % 13 = 2 THEN 'w' ELSE '' END",
		"min_worker_buyers": "CASE WHEN n % 17 = 4 THEN 1 + n % 3 ELSE 0 END",
		"buyer_message_id":  "''",
		"private":           "n % 8 = 1 OR n % 59 = 3",
		"result_schema":     "CASE WHEN n % 9 = 5 THEN '{}' ELSE '' END",
		"escrow":            "n % 5 <> 0 AND n % 23 = 1",
		"input_files":       "CASE WHEN n % 7 = 3 THEN 'digest' ELSE '' END",
		"max_revisions":     "CASE WHEN n % 6 = 1 THEN 2 ELSE 0 END",
		"purchase_offering": "CASE WHEN n % 118 = 3 THEN 'sold' WHEN n % 59 = 3 THEN 'other' ELSE '' END",
		"abandoners":        "CASE WHEN n < 900 THEN '" + gig.AbandonerKey("x") + gig.AbandonerKey(otherWorker) + "' ELSE '' END",
	})
	view := s.View(t.Context())
	all, err := gigColumns().numbered(view.db.Order("seq"))
	check(t, err)
	shown := slices.DeleteFunc(slices.Clone(all), func(g *numbered[gigRow]) bool { return g.Row.Terms.Hidden() })
	if size, err := view.BoardSize(); size != int64(len(shown)) {
		t.Errorf("the board's size is %d, %v, want %d", size, err, len(shown))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		f := randomFilter(random)
		var want int64
		if i := slices.IndexFunc(all, func(g *numbered[gigRow]) bool { return f.Admits((*gig.Gig)(&g.Row).Notice().Listing) }); i >= 0 {
			want = all[i].Place
		}
		if got, err := view.NextOpen(f); got != want || err != nil {
			t.Fatalf("%+v: the next is %d, %v, want %d", f, got, err, want)
		}

		f.Worker, f.MinBountySats, f.Words = &gig.Claimant{Proof: f.Worker.Proof, Supports: f.Worker.Supports}, pick[int32](random, 0, 700, 1480), pick(random, "", "", "column", "RARE third rare")
		admitted := slices.DeleteFunc(slices.Clone(all), func(g *numbered[gigRow]) bool {
			return !f.Admits((*gig.Gig)(&g.Row).Notice().Listing) || g.Row.Brief.BountySats < f.MinBountySats ||
				strings.Contains(f.Words, "rare") && !strings.Contains(g.Row.Brief.Title, "rare")
		})
		order := pick(random, ByExpiry, Newest, ByReward)
		slices.SortFunc(admitted, func(a, b *numbered[gigRow]) int {
			first := map[Order]int{ByExpiry: b.Row.ExpiresAt.Compare(a.Row.ExpiresAt), ByReward: cmp.Compare(b.Row.Terms.RewardAmount, a.Row.Terms.RewardAmount)}
			return cmp.Or(first[order], cmp.Compare(b.Place, a.Place))
		})
		page := Page{Limit: pick[int32](random, 3, 40)}
		for range 2 {
			listed, next, err := view.Board(f, order, page)
			check(t, err)
			want := admitted[:min(len(admitted), int(page.Limit))]
			if admitted = admitted[len(want):]; (next != "") != (len(admitted) > 0) ||
				!slices.EqualFunc(listed, want, func(l Listed, g *numbered[gigRow]) bool { return l.Seq == g.Place }) {
				t.Fatalf("%+v, %s, %+v: listed %v, next %q; want %d gigs, and %d after", f, order, page, listed, next, len(want), len(admitted))
			}
			if page.Token = next; next == "" {
				break
			}
		}
	}
}

// randomFilter is one of a claim-next.
func randomFilter(random *rand.Rand) BoardFilter {
	if random.IntN(15) == 0 {
		return BoardFilter{Worker: &gig.Claimant{
			Queued: true, Proof: gig.WorkerProof{Wallet: pick(random, "v", "v", "w")},
			Offerings: pick(random, []string{"sold"}, []string{"sold", "other"}, []string{"unsold"}),
		}}
	}
	return BoardFilter{
		TaskType: pick(random, "", "", "", "custom", "computation", "api_relay"), MinReward: pick[money.Amount](random, 0, 0, 0, 0, 1, 700, 1450, 2000),
		Escrow: random.IntN(6) == 0,
		Tag:    pick(random, "", "", "", "text", "law", "tex"), Arbiter: pick(random, "", "", "", gig.Buyer, gig.Reviewer), MinBuyerPaid: pick[int32](random, 0, 0, 0, 50, 98),
		Worker: &gig.Claimant{
			Queued: true, Sender: pick(random, "worker", strings.ToUpper(largeBuyer), strings.ToUpper(otherWorker)),
			Proof: pick(random, gig.WorkerProof{}, gig.WorkerProof{Wallet: "w"}, gig.WorkerProof{Wallet: "v", Activated: true, Buyers: 2},
				gig.WorkerProof{Wallet: "w", Activated: true}, gig.WorkerProof{Wallet: "u", Activated: true, Buyers: 3}),
			Supports: slices.DeleteFunc(slices.Clone(gig.Requirements), func(string) bool { return random.IntN(2) == 0 }),
		},
	}
}

func pick[T any](random *rand.Rand, of ...T) T { return of[random.IntN(len(of))] }

// Each statement of a scan has a limit. So a miss is cheap if it needs few of
// them, and none reads or sorts the board before the limit applies.
func TestMissReadsOnlyAPartOfTheBoard(t *testing.T) {
	s := fill(t, 3000, 0)
	plans, whole := watchPlans(t, s), regexp.MustCompile(`SCAN gig(s|_tags)\b|\n[1-9]\d* USE TEMP B-TREE`)
	for _, m := range misses {
		statements := 0
		for statement, plan := range plans(func() { miss(t, s, m.filter) }) {
			if statements++; whole.MatchString(plan) || thousandsOfRows.MatchString(plan) {
				t.Errorf("%s reads the whole board: %s%s", m.name, statement, plan)
			}
		}
		if statements > 7 {
			t.Errorf("%s took %d statements", m.name, statements)
		}
	}
}

func TestMissDoesNotReadTheGigsThatAreForOtherWorkers(t *testing.T) {
	signedIn := gig.WorkerProof{Wallet: otherWorker}
	for name, c := range map[string]struct {
		every  map[string]string
		worker gig.Claimant
	}{
		"a schema, without supports":   {map[string]string{"result_schema": "'{}'"}, gig.Claimant{}},
		"private, not signed in":       {map[string]string{"private": "TRUE", "worker_policy": "'signed_in'"}, gig.Claimant{Supports: []string{gig.RequiresPrivate}}},
		"purchases":                    {map[string]string{"purchase_offering": "'sold'", "buyer_message_id": "''"}, gig.Claimant{Proof: signedIn}},
		"a schema, signed in":          {map[string]string{"result_schema": "'{}'"}, gig.Claimant{Proof: signedIn}},
		"private, signed in":           {map[string]string{"private": "TRUE"}, gig.Claimant{Proof: signedIn}},
		"allowed to others":            {map[string]string{"allowed_workers": "'v'"}, gig.Claimant{Proof: signedIn}},
		"hidden":                       {map[string]string{"allowed_workers": "'v'", "private": "TRUE"}, gig.Claimant{Proof: signedIn, Supports: []string{gig.RequiresPrivate}}},
		"for workers with more buyers": {map[string]string{"min_worker_buyers": "1"}, gig.Claimant{Proof: signedIn}},
	} {
		t.Run(name, func(t *testing.T) {
			s := copies(t, 3000, c.every)
			check(t, s.Update(t.Context(), func(tx *Tx) error { return tx.db.Exec("UPDATE gigs SET state = 'CLOSED' WHERE id = 'model'").Error }))
			plans, claimant := watchPlans(t, s), c.worker
			claimant.Sender, claimant.Queued = otherWorker, true
			filters := []BoardFilter{{Worker: &c.worker}, {Worker: &claimant}}
			if name == "hidden" {
				filters = append(filters, BoardFilter{Viewer: otherWorker})
			}
			for _, filter := range filters {
				for statement, plan := range plans(func() { miss(t, s, filter) }) {
					if thousands.MatchString(statement) || thousandsOfRows.MatchString(plan) {
						t.Fatalf("it reads the whole board: %s%s", statement, plan)
					}
				}
			}
		})
	}
}

func TestAllowedWorkerFindsItsGigAmongManyForOthers(t *testing.T) {
	s := copies(t, 3000, map[string]string{"allowed_workers": "'v'", "private": "TRUE", "expires_at": "expires_at + 3600000"})
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		terms := gig.Terms{MaxAttempts: 1, WorkerPolicy: "signed_in", AllowedWorkers: otherWorker}
		g := gig.New("chosen", gig.Brief{TaskType: "computation", Params: "{}"}, terms, time.Hour, gig.Request{Sender: largeBuyer}, tx.Now)
		return errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
	}))
	for _, f := range []BoardFilter{{Viewer: otherWorker}, {Worker: &gig.Claimant{Proof: gig.WorkerProof{Wallet: otherWorker}}}} {
		if listed, _, err := s.View(t.Context()).Board(f, ByExpiry, Page{}); len(listed) != 2 || listed[0].Seq != 3002 {
			t.Errorf("%+v lists %v, %v, want its own gig and the plain one", f, listed, err)
		}
	}
}

// thousands finds a scan that has been let run so far.
var thousands = regexp.MustCompile(`(LIMIT|OFFSET) \d{4}`)

func TestSearchesLeaveRoomForOtherReads(t *testing.T) {
	s := fill(t, 10, 0)
	running, finish, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	turns := s.engine.connections() / 2
	for range turns {
		go func() {
			ended <- s.View(t.Context()).search(func(v View) error {
				rows, err := v.db.Raw("SELECT seq FROM gigs").Rows() // it holds a connection
				running <- struct{}{}
				if <-finish; err != nil {
					return err
				}
				return errors.Join(rows.Err(), rows.Close())
			})
		}()
		<-running
	}
	if s.searches.TryAcquire(1) {
		t.Error("one more search could run")
	}
	_, _, err := s.View(t.Context()).Board(BoardFilter{}, ByExpiry, Page{})
	check(t, errors.Join(err, s.Check(t.Context())))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := s.View(ctx).Board(BoardFilter{Words: "column"}, ByExpiry, Page{}); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
		t.Errorf("a search whose caller left gave %v", err)
	}
	close(finish)
	for range turns {
		check(t, <-ended)
	}
}

func TestSearchHasFewWordsAndEachOnce(t *testing.T) {
	if got, err := words(strings.Repeat("The the, ", 20) + "sum"); !slices.Equal(got, []wanted{{prefix: "sum"}, {prefix: "the"}}) {
		t.Errorf("got %q, %v", got, err)
	}
	var many strings.Builder
	for n := range maxWords + 1 {
		fmt.Fprint(&many, n, " ")
	}
	if _, err := words(many.String()); !errors.Is(err, refusal.Reason("INVALID_REQUEST")) {
		t.Errorf("%d words gave %v", maxWords+1, err)
	}
}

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

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/refusal"
)

func TestIndexesFindWhatTheFilterAdmits(t *testing.T) {
	s := copies(t, 1500, map[string]string{
		"expires_at":     "expires_at + n * 7 % 1000",
		"task_type":      "CASE WHEN n % 3 = 0 THEN 'custom' ELSE task_type END",
		"worker_policy":  "CASE WHEN n % 50 = 7 THEN 'any' WHEN n % 2 = 0 THEN 'signed_in' ELSE 'activated' END",
		"reward_amount":  "CASE WHEN n % 5 = 0 THEN 0 ELSE n END",
		"bounty_sats":    "1 + n * 37 % 1500",
		"title":          "CASE WHEN n % 7 = 0 THEN 'A rare task' ELSE title END",
		"terms":          "CASE WHEN n % 7 = 0 THEN terms || 'rare ' ELSE terms END",
		"buyer_identity": "CASE WHEN n < 1400 THEN buyer_identity WHEN n % 2 = 0 THEN 'Worker' ELSE 'worker' END",
		"abandoners":     "CASE WHEN n < 900 THEN '" + gig.AbandonerKey("x") + gig.AbandonerKey(otherWorker) + "' ELSE '' END",
	})
	view := s.View(t.Context())
	all, err := gigColumns().numbered(view.db.Order("seq"))
	check(t, err)
	if size, err := view.BoardSize(); size != int64(len(all)) {
		t.Errorf("the board's size is %d, %v, want %d", size, err, len(all))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		f := BoardFilter{
			TaskType: pick(random, "", "", "custom", "computation", "api_relay"), MinReward: pick[money.Amount](random, 0, 0, 1, 700, 1450, 2000),
			Worker: &gig.Claimant{Queued: true,
				Proof:  pick(random, gig.WorkerProof{}, gig.WorkerProof{Wallet: "w"}, gig.WorkerProof{Wallet: "w", Activated: true}),
				Sender: pick(random, "worker", strings.ToUpper(largeBuyer), strings.ToUpper(otherWorker)),
			},
		}
		var want int64
		if i := slices.IndexFunc(all, func(g *numbered[gigRow]) bool { return f.Admits((*gig.Gig)(&g.Row).Notice().Listing) }); i >= 0 {
			want = all[i].Place
		}
		if got, err := view.NextOpen(f); got != want || err != nil {
			t.Fatalf("%+v: the next is %d, %v, want %d", f, got, err, want)
		}

		f.Worker, f.MinBountySats, f.Words = &gig.Claimant{Proof: f.Worker.Proof}, pick[int32](random, 0, 700, 1480), pick(random, "", "", "column", "RARE third rare")
		admitted := slices.DeleteFunc(slices.Clone(all), func(g *numbered[gigRow]) bool {
			return !f.Admits((*gig.Gig)(&g.Row).Notice().Listing) || g.Row.Brief.BountySats < f.MinBountySats ||
				strings.Contains(f.Words, "rare") && !strings.Contains(g.Row.Brief.Title, "rare")
		})
		slices.SortFunc(admitted, func(a, b *numbered[gigRow]) int {
			return cmp.Or(b.Row.ExpiresAt.Compare(a.Row.ExpiresAt), cmp.Compare(b.Place, a.Place))
		})
		page := Page{Limit: pick[int32](random, 3, 40)}
		for range 2 {
			listed, next, err := view.Board(f, page)
			check(t, err)
			want := admitted[:min(len(admitted), int(page.Limit))]
			if admitted = admitted[len(want):]; (next != "") != (len(admitted) > 0) ||
				!slices.EqualFunc(listed, want, func(l Listed, g *numbered[gigRow]) bool { return l.Seq == g.Place }) {
				t.Fatalf("%+v, %+v: listed %v, next %q; want %d gigs, and %d after", f, page, listed, next, len(want), len(admitted))
			}
			if page.Token = next; next == "" {
				break
			}
		}
	}
}

func pick[T any](random *rand.Rand, of ...T) T { return of[random.IntN(len(of))] }

// Each statement of a scan has a limit. So a miss is cheap if it needs few of
// them, and none reads or sorts the board before the limit applies.
func TestMissReadsOnlyAPartOfTheBoard(t *testing.T) {
	s := fill(t, 3000, 0)
	var statements []condition
	check(t, s.readers.Callback().Row().After("gorm:row").Register("test", func(db *gorm.DB) {
		statements = append(statements, where(db.Statement.SQL.String(), slices.Clone(db.Statement.Vars)...))
	}))
	explain, whole := "EXPLAIN QUERY PLAN ", regexp.MustCompile(`SCAN gigs\b|\n[1-9]\d* USE TEMP B-TREE`)
	if s.options.URL != "" {
		explain, whole = "EXPLAIN (ANALYZE, COSTS OFF) ", regexp.MustCompile(`(rows=|Filter: )\d{4}`)
	}
	pool, err := s.readers.DB()
	check(t, err)
	for _, m := range misses {
		statements = nil
		if miss(t, s, m.filter); len(statements) == 0 || len(statements) > 7 {
			t.Errorf("%s took %d statements", m.name, len(statements))
		}
		for _, statement := range statements {
			rows, err := pool.QueryContext(t.Context(), explain+statement.sql, statement.args...)
			check(t, err)
			var plan strings.Builder
			for rows.Next() {
				var id, parent, unused int
				var step string
				if s.options.URL != "" {
					check(t, rows.Scan(&step))
				} else if check(t, rows.Scan(&id, &parent, &unused, &step)); strings.HasPrefix(statement.sql, "SELECT 1") {
					parent++ // it has no outer query, which alone may sort
				}
				fmt.Fprintf(&plan, "\n%d %s", parent, step)
			}
			if check(t, errors.Join(rows.Err(), rows.Close())); whole.MatchString(plan.String()) {
				t.Errorf("%s reads the whole board: %s%s", m.name, statement.sql, &plan)
			}
		}
	}
}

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
	_, _, err := s.View(t.Context()).Board(BoardFilter{}, Page{})
	check(t, errors.Join(err, s.Check(t.Context())))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := s.View(ctx).Board(BoardFilter{Words: "column"}, Page{}); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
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

package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/testing/pgtest"
)

func post(tx *Tx, id, title string) error {
	g := gig.New(id, gig.Brief{Title: title, TaskType: "custom"}, gig.Terms{WorkerPolicy: gig.Anyone}, time.Hour, gig.Request{}, tx.Now)
	return errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
}

// indexWaiting has SQLite's full-text index take the gigs that wait for it.
func indexWaiting(t *testing.T, s *Store) {
	if s.options.URL != "" {
		return
	}
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		return tx.run(where("WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 64) INSERT INTO gigs_to_index SELECT -n FROM numbers"),
			where("DELETE FROM gigs_to_index WHERE waiting < 0"))
	}))
}

func TestSearchFindsEachOpenGigWhetherOrNotItIsIndexedYet(t *testing.T) {
	s := openStore(t)
	var open []int64
	for n := int64(1); n <= 200; n++ {
		check(t, s.Update(t.Context(), func(tx *Tx) error { return post(tx, fmt.Sprint(n), "haystack") }))
		open = slices.Insert(open, 0, n)
		// Some leave while they wait, and others from the index.
		for _, age := range []int{3, 70} {
			if n%7 == 0 && age < len(open) {
				_, err := s.ChangeGig(t.Context(), fmt.Sprint(open[age]), func(tx *Tx, g *gig.Gig) error { return g.Fire(gig.Revocation, tx.Now) })
				check(t, err)
				open = slices.Delete(open, age, age+1)
			}
		}
		for _, order := range []Order{ByExpiry, Newest} {
			var found []int64
			for page := (Page{Limit: 40}); n%10 == 0; {
				listed, next, err := s.View(t.Context()).Board(BoardFilter{Words: "hay"}, order, page)
				check(t, err)
				found = append(found, each(listed, func(l Listed) int64 { return l.Seq })...)
				if page.Token = next; next == "" {
					if !slices.Equal(found, open) {
						t.Fatalf("by %s, a search of %d gigs found %v, want %v", order, n, found, open)
					}
					break
				}
			}
		}
	}
}

func TestAWriteThatFailsUndoesItsTransaction(t *testing.T) {
	s := openStore(t)
	check(t, s.Update(t.Context(), func(tx *Tx) error { return post(tx, "old", "") }))
	for name, fail := range map[string]func(*Tx) error{
		"a second gig of one id": func(tx *Tx) error { return post(tx, "old", "") },
		"a gig that has changed since it was read": func(tx *Tx) error {
			one, err := tx.Gig("old")
			check(t, err)
			other, err := tx.Gig("old")
			return errors.Join(err, tx.SaveGig(one), tx.SaveGig(other))
		},
	} {
		err := s.Update(t.Context(), func(tx *Tx) error { return errors.Join(post(tx, "new", ""), fail(tx)) })
		if g, _ := s.View(t.Context()).AnyGig("new"); g != nil || !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s gave %v, and left %v", name, err, g)
		}
	}
}

func TestPostgresCommitsNothingAfterAFailureThatWasIgnored(t *testing.T) {
	s := openWith(t, Options{URL: pgtest.Database(t)})
	defer s.Close()
	// The first fails before its transaction has begun, and the second within it.
	for _, statement := range []string{"SELECT no_such_column", "SELECT 1 / count(*) FROM gigs"} {
		err := s.Update(t.Context(), func(tx *Tx) error {
			tx.db.Exec(statement)
			return post(tx, "new", "")
		})
		if g, _ := s.View(t.Context()).AnyGig("new"); g != nil || !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s gave %v, and left %v", statement, err, g)
		}
	}
}

func TestANodeSeesWhatAnotherDidToAGigThatItRemembers(t *testing.T) {
	options := Options{URL: pgtest.Database(t)}
	nodes := []*Store{openWith(t, options), openWith(t, options)}
	defer nodes[0].Close()
	defer nodes[1].Close()
	check(t, nodes[0].Update(t.Context(), func(tx *Tx) error { return post(tx, "shared", "") }))
	const turns = "0110100"
	for i := range turns {
		n, want := turns[i]-'0', turns[:i+1]
		g, err := nodes[n].ChangeGig(t.Context(), "shared", func(_ *Tx, g *gig.Gig) error {
			g.Host += fmt.Sprint(n)
			return nil
		})
		if err != nil || g.Host != want {
			t.Fatalf("the changes %s gave %+v, %v", want, g, err)
		}
	}
}

func TestAReadThatFailsInATransactionGivesAnError(t *testing.T) {
	s := openWith(t, Options{URL: pgtest.Database(t)})
	for _, query := range []string{"SELECT 1 / 0", "SELECT 1 / count(*) FROM gigs", "SELECT pg_terminate_backend(pg_backend_pid())", "SELECT no_such_column"} {
		err := s.Update(t.Context(), func(tx *Tx) error { return tx.read(where(query), new(any)) })
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s gave %v", query, err)
		}
	}
	check(t, errors.Join(s.Update(t.Context(), func(tx *Tx) error { return post(tx, "later", "") }), s.Close()))
}

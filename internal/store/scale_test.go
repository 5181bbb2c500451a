package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm/schema"

	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/pgtest"
)

// fill makes a board with so many open gigs, and ten times as many that have
// ended. One in a hundred has the word "rare", and one in a thousand is of another type.
func fill(b *testing.B, open int) *Store {
	options := Options{Folder: b.TempDir(), Now: time.Now, GigSaved: func(context.Context, gig.Notice, []gig.Change) {}}
	if os.Getenv(pgtest.Shared) != "" {
		options.URL = pgtest.Database(b)
	}
	s, err := Open(b.Context(), options)
	check(b, err)
	b.Cleanup(func() { check(b, s.Close()) })
	check(b, s.Update(b.Context(), func(tx *Tx) error {
		brief := gig.Brief{Title: "Sum a column", Description: strings.Repeat("Add up the third column. ", 6), TaskType: "computation", Params: "{}", BountySats: 50}
		g := gig.New("model", brief, gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone}, time.Hour, gig.Request{Sender: "buyer"}, tx.Now)
		return errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
	}))
	differing := map[string]string{
		"id": "'gig-' || n", "expires_at": "expires_at + n", "due_at": "CASE WHEN n % 11 = 0 THEN due_at + n ELSE 0 END",
		"state":     "CASE WHEN n % 11 = 0 THEN state ELSE 'CLOSED' END",
		"title":     "CASE WHEN n % 1100 = 0 THEN 'A rare task' ELSE title END",
		"task_type": "CASE WHEN n % 11000 = 0 THEN 'custom' ELSE task_type END",
	}
	values := each(gigColumns().fields, func(f *schema.Field) string { return cmp.Or(differing[f.DBName], f.DBName) })
	const step = 11_000
	for from := 0; from < 11*open; from += step {
		check(b, s.Update(b.Context(), func(tx *Tx) error {
			return tx.db.Exec(fmt.Sprintf(`WITH RECURSIVE numbers(n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
				INSERT INTO gigs (%s) SELECT %s FROM numbers, gigs WHERE id = 'model'`, from+1, from+step, gigColumns().list, strings.Join(values, ", "))).Error
		}))
	}
	if options.URL != "" {
		check(b, s.readers.Exec("VACUUM ANALYZE gigs").Error)
	}
	return s
}

// BenchmarkScale goes to the database each time: nothing is served from the listings' memory.
func BenchmarkScale(b *testing.B) {
	anyone := []gig.Policy{gig.Anyone}
	for _, open := range []int{10_000, 100_000} {
		b.Run(fmt.Sprintf("open=%d", open), func(b *testing.B) {
			s := fill(b, open)
			list := func(filter BoardFilter, limit int32) func(*testing.B) {
				filter.Policies = anyone
				return func(b *testing.B) {
					for b.Loop() {
						view := s.View(b.Context())
						listed, _, err := view.Board(filter, Page{Limit: limit})
						check(b, err)
						var seqs []int64
						for _, g := range listed {
							seqs = append(seqs, g.Seq)
						}
						if gigs, err := view.OpenGigs(seqs); len(gigs) != int(limit) {
							b.Fatal(len(gigs), err)
						}
					}
				}
			}
			b.Run("list", list(BoardFilter{}, 100))
			b.Run("list a rare type", list(BoardFilter{TaskType: "custom"}, 10))
			b.Run("search a common word", list(BoardFilter{Words: "column"}, 100))
			b.Run("search a rare word", list(BoardFilter{Words: "rare"}, 100))
			b.Run("claim", func(b *testing.B) {
				for b.Loop() {
					check(b, s.Update(b.Context(), func(tx *Tx) error {
						g, err := tx.OldestOpen(BoardFilter{Policies: anyone, Claimant: "worker"})
						if g == nil {
							return fmt.Errorf("no gig is left: %w", err)
						}
						_, err = g.Claim(gig.Request{Sender: "worker"}, time.Hour, tx.Now)
						return errors.Join(err, tx.SaveGig(g))
					}))
				}
			})
		})
	}
}

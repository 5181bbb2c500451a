package store

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm/schema"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/testing/pgtest"
)

var endedPerOpen = flag.Int("ended", 1, "ended gigs for each open one in BenchmarkScale")

const (
	largeBuyer  = "0x00000000000000000000000000000000000000aB"
	otherWorker = "0x00000000000000000000000000000000000000cd"
)

// migrated is an SQLite file with the schema. Migrating takes longer than most tests do.
var migrated struct {
	sync.Once
	file []byte
	err  error
}

// openStore is on PostgreSQL where the tests share one.
func openStore(t testing.TB) *Store {
	options := Options{Folder: t.TempDir()}
	if os.Getenv(pgtest.Shared) != "" {
		options.URL = pgtest.Migrated(t)
	} else {
		migrated.Do(func() {
			check(t, openWith(t, options).Close())
			migrated.file, migrated.err = os.ReadFile(filepath.Join(options.Folder, File))
		})
		check(t, errors.Join(migrated.err, os.WriteFile(filepath.Join(options.Folder, File), migrated.file, 0o600)))
	}
	s := openWith(t, options)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func openWith(t testing.TB, options Options) *Store {
	options.Now, options.GigSaved = time.Now, func(context.Context, gig.Notice, []gig.Change) {}
	s, err := Open(t.Context(), options)
	check(t, err)
	return s
}

// copies makes a board of one gig and its copies, whose columns differ by SQL of their number n.
func copies(t testing.TB, count int, differing map[string]string) *Store {
	s := openStore(t)
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		brief := gig.Brief{Title: "Sum a column", Description: strings.Repeat("Add up the third column. ", 6), TaskType: "computation", Params: "{}", BountySats: 50}
		g := gig.New("model", brief, gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone}, time.Hour, gig.Request{Sender: largeBuyer}, tx.Now)
		return errors.Join(g.Fire(gig.FeeSettled, tx.Now), tx.SaveGig(g))
	}))
	differing["id"] = "'gig-' || n"
	values := each(gigColumns().fields, func(f *schema.Field) string { return cmp.Or(differing[f.DBName], f.DBName) })
	values = append(values, cmp.Or(differing["terms"], "terms"))
	const step = 11_000
	for from := 0; from < count; from += step {
		check(t, s.Update(t.Context(), func(tx *Tx) error {
			return tx.db.Exec(fmt.Sprintf(`WITH RECURSIVE numbers(n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
				INSERT INTO gigs (%s, terms) SELECT %s FROM numbers, gigs WHERE id = 'model'`, from+1, min(from+step, count), gigColumns().list, strings.Join(values, ", "))).Error
		}))
	}
	check(t, s.Update(t.Context(), func(tx *Tx) error {
		return tx.db.Exec(`INSERT INTO gig_tags SELECT tag, seq, position FROM gigs,
			(SELECT 'law' AS tag UNION SELECT 'text' UNION SELECT 'text-plus' UNION SELECT '>v' UNION SELECT '>w') AS known
			WHERE state = 'DISCOVERABLE' AND ' ' || tags || ' >' || replace(allowed_workers, ' ', ' >') || ' ' LIKE '% ' || tag || ' %'`).Error
	}))
	if s.options.URL != "" {
		check(t, s.readers.Exec("VACUUM ANALYZE gigs, gig_tags").Error)
	}
	return s
}

// fill makes a board with so many open gigs of one buyer, and so many ended ones for each.
// Half have a small reward and the others a larger bounty. One in a hundred has the word
// "rare" and a large reward, and one in a thousand is of another type. All have the tag "text".
func fill(t testing.TB, open, ended int) *Store {
	every := func(nth int, then, otherwise string) string {
		return fmt.Sprintf("CASE WHEN n %% %d = 0 THEN %s ELSE %s END", nth*(ended+1), then, otherwise)
	}
	return copies(t, open*(ended+1), map[string]string{
		"expires_at": "expires_at + n", "due_at": every(1, "due_at + n", "0"), "state": every(1, "state", "'CLOSED'"),
		"tags": "'text'", "buyer_paid": "3", "arbiter": every(2, "'"+string(gig.Buyer)+"'", "''"),
		"terms": every(100, "terms || 'rare '", "terms"), "task_type": every(1000, "'custom'", "task_type"),
		"reward_amount": every(100, "5000", every(2, "1 + n % 1000", "0")), "bounty_sats": every(2, "10", "bounty_sats"),
	})
}

var anyone = new(gig.Claimant)

// misses are filters that no gig of fill meets. Those with a claimant are claim-next's.
var misses = []struct {
	name   string
	filter BoardFilter
}{
	{"list by reward", BoardFilter{MinReward: 5001, Worker: anyone}},
	{"list by bounty", BoardFilter{MinBountySats: 51, Worker: anyone}},
	{"list by type", BoardFilter{TaskType: "api_relay", Worker: anyone}},
	{"list by reward and bounty", BoardFilter{MinReward: 1, MinBountySats: 50}},
	{"list by type and bounty", BoardFilter{TaskType: "computation", MinBountySats: 51}},
	{"search by type", BoardFilter{Words: strings.Repeat("the ", 50), TaskType: "api_relay", Worker: anyone}},
	{"search by reward", BoardFilter{Words: "column", MinReward: 5001, Worker: anyone}},
	{"search an absent word", BoardFilter{Words: "column absent", Worker: anyone}},
	{"list by tag", BoardFilter{Tag: "absent", Worker: anyone}},
	{"list by tag and reward", BoardFilter{Tag: "text", MinReward: 5001, Worker: anyone}},
	{"list by arbiter", BoardFilter{Arbiter: gig.Reviewer, Worker: anyone}},
	{"list by the buyer's record", BoardFilter{MinBuyerPaid: 4, Worker: anyone}},
	{"search by tag", BoardFilter{Words: "col", Tag: "absent", Worker: anyone}},
	{"claim by tag", BoardFilter{Tag: "absent", Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}},
	{"claim by arbiter", BoardFilter{Arbiter: gig.Reviewer, Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}},
	{"claim by the buyer's record", BoardFilter{MinBuyerPaid: 4, Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}},
	{"claim a purchase", BoardFilter{Worker: &gig.Claimant{Queued: true, Offerings: []string{"sold"}, Proof: gig.WorkerProof{Wallet: otherWorker}}}},
	{"claim by reward", BoardFilter{MinReward: 5001, Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}},
	{"claim by type", BoardFilter{TaskType: "api_relay", Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}},
	{"claim by type and reward", BoardFilter{TaskType: "computation", MinReward: 5001, Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}},
	{"claim a reward with no address", BoardFilter{MinReward: 1, Worker: &gig.Claimant{Sender: "worker", Queued: true}}},
	{"claim as the buyer", BoardFilter{Worker: &gig.Claimant{Sender: largeBuyer, Queued: true}}},
}

func miss(t testing.TB, s *Store, filter BoardFilter) {
	if view := s.View(t.Context()); filter.Worker != nil && filter.Worker.Queued {
		if seq, err := view.NextOpen(filter); seq != 0 || err != nil {
			t.Fatal(seq, err)
		}
	} else if listed, _, err := view.Board(filter, ByExpiry, Page{Limit: 100}); len(listed) > 0 || err != nil {
		t.Fatal(listed, err)
	}
}

// BenchmarkScale goes to the database each time: nothing is served from the listings' memory.
func BenchmarkScale(b *testing.B) {
	for _, open := range []int{10_000, 100_000} {
		b.Run(fmt.Sprintf("open=%d", open), func(b *testing.B) {
			s := fill(b, open, *endedPerOpen)
			run := func(name string, call func(*testing.B, View) error) {
				b.Run(name, func(b *testing.B) {
					loopOnCPU(b, func() { check(b, call(b, s.View(b.Context()))) })
				})
			}
			list := func(name string, filter BoardFilter, limit int32) {
				filter.Worker = anyone
				run(name, func(b *testing.B, view View) error {
					listed, _, err := view.Board(filter, ByExpiry, Page{Limit: limit})
					check(b, err)
					var seqs []int64
					for _, g := range listed {
						seqs = append(seqs, g.Seq)
					}
					gigs, err := view.OpenGigs(seqs)
					if len(gigs) != int(limit) {
						b.Fatal(len(gigs), err)
					}
					return err
				})
			}
			list("list", BoardFilter{}, 100)
			list("list a rare type", BoardFilter{TaskType: "custom"}, 10)
			list("list a rare reward", BoardFilter{MinReward: 5000}, 100)
			list("search a common word", BoardFilter{Words: "column"}, 100)
			list("search a rare word", BoardFilter{Words: "rare"}, 100)
			for _, m := range misses {
				run("miss: "+m.name, func(b *testing.B, _ View) error { miss(b, s, m.filter); return nil })
			}
			run("counts", func(_ *testing.B, view View) error {
				_, size := view.BoardSize()
				_, hub := view.HubCounts()
				_, activity := view.Activity(0)
				return errors.Join(size, hub, activity)
			})
			run("claim", func(b *testing.B, view View) error {
				filter := BoardFilter{Worker: &gig.Claimant{Sender: otherWorker, Queued: true}}
				seq, err := view.NextOpen(filter)
				check(b, err)
				return s.Update(b.Context(), func(tx *Tx) error {
					g, err := tx.OpenFrom(seq, filter)
					if g == nil {
						return fmt.Errorf("no gig is left: %w", err)
					}
					_, err = g.Claim(gig.Request{Sender: otherWorker}, time.Hour, tx.Now)
					return errors.Join(err, tx.SaveGig(g))
				})
			})
		})
	}
}

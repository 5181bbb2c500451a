package store

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/domain/gig"
)

// BenchmarkRecord reads, and adds to, the record of a wallet that has dealt with another in each gig.
func BenchmarkRecord(b *testing.B) {
	for _, marks := range []int32{10_000, 100_000} {
		b.Run(fmt.Sprintf("marks=%d", marks), func(b *testing.B) {
			s := openStore(b)
			// Small transactions, as PostgreSQL keeps every version of the tally until one ends.
			const step = 500
			for from := int32(0); from < marks; from += step {
				check(b, s.Update(b.Context(), func(tx *Tx) error {
					return tx.db.Exec(fmt.Sprintf(`WITH RECURSIVE numbers(n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
						INSERT INTO marks (wallet, role, kind, counterparty, gig_id, ledger)
						SELECT '%s', 'buyer', 'bounced', 'worker-' || n, 'gig-' || n, 'chain' FROM numbers`, from+1, from+step, largeBuyer)).Error
				}))
			}
			b.Run("read", func(b *testing.B) {
				loopOnCPU(b, func() {
					tallies, err := s.View(b.Context()).Record(gig.Chain, largeBuyer)
					if len(tallies) != 1 || tallies[0].Marks != marks || tallies[0].Counterparties != marks {
						b.Fatal(tallies, err)
					}
				})
			})
			b.Run("add a mark", func(b *testing.B) {
				loopOnCPU(b, func() {
					check(b, s.Update(b.Context(), func(tx *Tx) error {
						return tx.db.Exec(`INSERT INTO marks (wallet, role, kind, counterparty, gig_id, ledger)
							VALUES (?, 'buyer', 'bounced', ?, ?, 'chain')`, largeBuyer, uuid.NewString(), uuid.NewString()).Error
					}))
				})
			})
		})
	}
}

// loopOnCPU also reports this process's processor time, which other work on the machine changes less.
func loopOnCPU(b *testing.B, call func()) {
	used := func() int64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	for b.Loop() {
		call()
	}
	b.ReportMetric(float64(used()-before)/float64(b.N), "cpu-ns/op")
}

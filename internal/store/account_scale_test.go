package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
)

// busyAccounts makes a board on which largeBuyer has posted and paid for all the gigs but ten, which are otherWorker's.
func busyAccounts(b *testing.B, gigs int) *Store {
	wallet := fmt.Sprintf("CASE WHEN n <= 10 THEN '%s' ELSE '%s' END", otherWorker, largeBuyer)
	s := copies(b, gigs, map[string]string{"buyer_wallet": wallet, "state": "'CLOSED'", "due_at": "0"})
	// A transaction has a time limit.
	const step = 10_000
	for from := 0; from <= gigs; from += step {
		check(b, s.Update(b.Context(), func(tx *Tx) error {
			return tx.db.Exec(`INSERT INTO payments (id, revision, purpose, subject, status, credit, simulated, network, asset, payer, nonce, pay_to, amount,
			valid_before, origin_message_id, origin_identifier, origin_body, origin_signature, origin_address, transaction_hash, reason, decided_by, note,
			submissions, submitted_at, created_at, updated_at, due_at, settled_at)
			SELECT id, 1, 'fee', id, 'SETTLED', '', FALSE, '', '', buyer_wallet, id, 'board', '10000', 0, id, '', '', '', '', '', '', '', '', 0, 0, 0, 0, 0, seq
			FROM gigs WHERE seq > ? AND seq <= ?`, from, from+step).Error
		}))
	}
	if s.options.URL != "" {
		check(b, s.readers.Exec("VACUUM ANALYZE payments").Error)
	}
	return s
}

// BenchmarkAccount reads the gigs and the statement of a small and a large wallet.
func BenchmarkAccount(b *testing.B) {
	for _, gigs := range []int{10_000, 100_000} {
		view := busyAccounts(b, gigs).View(b.Context())
		run := func(name string, want int, read func() (int, error)) {
			b.Run(fmt.Sprintf("gigs=%d/%s", gigs, name), func(b *testing.B) {
				loopOnCPU(b, func() {
					if got, err := read(); got != want || err != nil {
						b.Fatal(got, err)
					}
				})
			})
		}
		list := func(f PartyFilter) func() (int, error) {
			return func() (int, error) {
				found, _, err := view.GigsOf(f, Page{Limit: 10})
				return len(found), err
			}
		}
		statement := func(f StatementFilter) func() (int, error) {
			return func() (int, error) {
				found, _, err := view.Statement(f, Page{Limit: 10})
				return len(found), err
			}
		}
		run("gigs of small", 10, list(PartyFilter{Wallet: otherWorker}))
		run("gigs of large", 10, list(PartyFilter{Wallet: largeBuyer}))
		run("last gigs of large", 10, func() (int, error) {
			found, _, err := view.GigsOf(PartyFilter{Wallet: largeBuyer}, Page{Limit: 10, Token: pageToken(100)})
			return len(found), err
		})
		run("no gigs of large in a state", 0, list(PartyFilter{Wallet: largeBuyer, State: gig.Delivered}))
		run("statement of small", 10, statement(StatementFilter{Wallet: otherWorker}))
		run("early statement of large", 10, statement(StatementFilter{Wallet: largeBuyer, To: time.UnixMilli(100)}))
		run("statement of large", 10, statement(StatementFilter{Wallet: largeBuyer}))
		totals := func(f StatementFilter) func() (int, error) {
			return func() (int, error) {
				paid, _, err := view.StatementTotals(f)
				return int(paid.Total), err
			}
		}
		run("totals of small", 10*10_000, totals(StatementFilter{Wallet: otherWorker}))
		run("totals of 1000 of large", 1000*10_000, totals(StatementFilter{Wallet: largeBuyer, From: time.UnixMilli(5000), To: time.UnixMilli(6000)}))
		run("totals of large", (gigs-10)*10_000, totals(StatementFilter{Wallet: largeBuyer}))
	}
}

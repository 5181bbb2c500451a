package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/reward"
)

// StatementFilter selects the settled fees, rewards and commission that a wallet paid or got on one ledger.
type StatementFilter struct {
	Wallet string
	Ledger gig.Ledger
	// From is included, and To is not. Either may be zero.
	From, To time.Time
}

// side is the range of the index of payments by column, which is payer or pay_to.
func (f StatementFilter) side(column string) condition {
	c := where("settled_at > 0 AND "+column+" = ? AND simulated = ?", f.Wallet, f.Ledger == gig.Simulator)
	if !f.From.IsZero() {
		c = c.and("settled_at >= ?", f.From.UnixMilli())
	}
	if !f.To.IsZero() {
		c = c.and("settled_at < ?", f.To.UnixMilli())
	}
	return c
}

// Settlement is one line of a statement.
type Settlement struct {
	// SettledAt is in Unix milliseconds.
	Seq, SettledAt                         int64
	ID, Subject                            string
	Purpose                                journal.Purpose
	Credit                                 journal.Credit
	Payer, PayTo, Network, TransactionHash string
	Amount                                 money.Units
	// Escrow is set for a reward that was escrowed.
	Escrow reward.EscrowState
	// Title and Offering are the subject's, while that gig is kept.
	Title, Offering string
}

// Statement lists settlements, newest first.
func (v View) Statement(filter StatementFilter, page Page) (found []Settlement, next string, err error) {
	at, seq, err := page.pair()
	if err != nil {
		return nil, "", err
	}
	// Given two upper bounds, an engine might start from the farther one.
	if !filter.To.IsZero() && filter.To.UnixMilli() <= at {
		at, seq = filter.To.UnixMilli(), 0
	}
	filter.To = time.Time{}
	limit := int(cmp.Or(page.Limit, 100))
	const before = "(settled_at, seq) < (?, ?)"
	paid, received := filter.side("payer").and(before, at, seq), filter.side("pay_to").and(before, at, seq)
	// One row more shows whether another page follows.
	newest := fmt.Sprintf(" ORDER BY settled_at DESC, seq DESC LIMIT %d", limit+1)
	side := func(c condition) string {
		return "SELECT settled_at, seq FROM (SELECT settled_at, seq FROM payments WHERE " + c.sql + newest + ") AS side"
	}
	err = v.db.Raw(`SELECT p.seq, p.settled_at, p.id, p.subject, p.purpose, p.credit, p.payer, p.pay_to, p.network, p.transaction_hash, p.amount,
		p.escrow_state AS escrow, coalesce(g.title, '') AS title, coalesce(g.purchase_offering, '') AS offering
		FROM (`+side(paid)+" UNION "+side(received)+newest+`) AS page JOIN payments AS p ON p.seq = page.seq LEFT JOIN gigs AS g ON g.id = p.subject
		ORDER BY page.settled_at DESC, page.seq DESC`, slices.Concat(paid.args, received.args)...).Scan(&found).Error
	if len(found) > limit {
		found, next = found[:limit], pairToken(found[limit-1].SettledAt, found[limit-1].Seq)
	}
	return found, next, failed(err)
}

// Sum is the money that went one way, and the parts of it that are fees and commission.
type Sum struct{ Total, Fees, Commission money.Amount }

// StatementTotals adds up the whole range, which may be long.
func (v View) StatementTotals(filter StatementFilter) (paid, received Sum, err error) {
	err = v.search(func(v View) error {
		add := func(c condition, sum *Sum) error {
			return failed(v.db.Raw(`SELECT CAST(coalesce(sum(CAST(amount AS BIGINT)), 0) AS BIGINT) AS total,
				CAST(coalesce(sum(CASE WHEN purpose = 'fee' THEN CAST(amount AS BIGINT) END), 0) AS BIGINT) AS fees,
				CAST(coalesce(sum(CASE WHEN purpose = 'commission' THEN CAST(amount AS BIGINT) END), 0) AS BIGINT) AS commission
				FROM payments WHERE `+c.sql, c.args...).Scan(sum).Error)
		}
		return cmp.Or(add(filter.side("payer"), &paid), add(filter.side("pay_to"), &received))
	})
	return paid, received, err
}

// DailyTotals adds up each day of the range that has a payment. The keys are midnights in UTC, in Unix seconds.
func (v View) DailyTotals(filter StatementFilter) (paid, received map[int64]money.Amount, err error) {
	paid, received = map[int64]money.Amount{}, map[int64]money.Amount{}
	err = v.search(func(v View) error {
		add := func(c condition, sums map[int64]money.Amount) error {
			var days []struct {
				Midnight int64
				Total    money.Amount
			}
			err := v.db.Raw(`SELECT settled_at / 86400000 * 86400 AS midnight, CAST(sum(CAST(amount AS BIGINT)) AS BIGINT) AS total
				FROM payments WHERE `+c.sql+" GROUP BY 1", c.args...).Scan(&days).Error
			for _, day := range days {
				sums[day.Midnight] = day.Total
			}
			return failed(err)
		}
		return cmp.Or(add(filter.side("payer"), paid), add(filter.side("pay_to"), received))
	})
	return paid, received, err
}

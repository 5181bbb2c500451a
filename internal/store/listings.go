package store

import (
	"fmt"
	"time"

	"github.com/automata-board/automata/internal/domain/offering"
)

// The table listings holds what a search needs of each offering. It is apart from
// offerings so that a seller's frequent sign of life touches no full-text index.
// Triggers copy an offering's presence and buyers to it when they change.

// presence is a column of both tables. It is raised by the sweeper, so it may be behind online_until.
type presence int64

const (
	online presence = iota
	offline
	unlisted
)

// rankBits is how much of a listing's position orders it by buyers and age. The presence is above them.
const rankBits = 52

// setPresence writes online_until, with the presence that follows from it.
func (tx *Tx) setPresence(until time.Time, ids []string) error {
	p := unlisted
	if until.After(tx.Now) {
		p = online
	} else if until.After(tx.Now.Add(-offering.ListedFor)) {
		p = offline
	}
	return failed(tx.db.Exec(fmt.Sprintf("UPDATE offerings SET online_until = ?, presence = CASE status WHEN 'ACTIVE' THEN %d ELSE %d END WHERE id IN ?", p, unlisted),
		until.UnixMilli(), ids).Error)
}

// presenceLapse has the sweeper raise a presence some time after online_until.
func presenceLapse(from presence, after time.Duration) prunable {
	due := fmt.Sprintf("presence = %d AND online_until <= @before", from)
	return prunable{
		kept: after, batch: 16,
		lapsed:  "SELECT id FROM offerings WHERE " + due + " ORDER BY online_until LIMIT @batch",
		deletes: []string{"UPDATE offerings SET presence = presence + 1 WHERE id IN @keys AND " + due},
	}
}

func offeringTerms(o *offering.Offering) string {
	headline := []string{o.Name, o.Terms.Title, string(o.Terms.Tags)}
	whole := []string{wholeName + o.Name}
	for _, tag := range o.Terms.Tags.List() {
		whole = append(whole, wholeTag+tag)
	}
	return storedTerms(whole, termsOf(inHeadline, headline...), termsOf("", append(headline, o.Terms.Description)...))
}

// saveListing follows the saving of an offering.
func (tx *Tx) saveListing(o *offering.Offering) error {
	if err := tx.setPresence(o.OnlineUntil, []string{o.ID}); err != nil {
		return err
	}
	return failed(tx.db.Exec(`INSERT INTO listings (seq, presence, buyers, price_amount, terms)
		SELECT seq, presence, buyers, price_amount, ? FROM offerings WHERE id = ?
		ON CONFLICT (seq) DO UPDATE SET price_amount = excluded.price_amount, terms = excluded.terms
		WHERE listings.price_amount <> excluded.price_amount OR listings.terms <> excluded.terms`, offeringTerms(o), o.ID).Error)
}

// overdue is the condition on the offerings of a presence that the sweeper is due to raise.
func (v View) overdue(p presence) condition {
	since := v.Now
	if p == offline {
		since = since.Add(-offering.ListedFor)
	}
	// PostgreSQL takes a range with a hidden end for a small one. Its statistics of online_until are always out of date.
	return where(fmt.Sprintf("offerings.presence = %d AND online_until >= 0 AND online_until <= (SELECT CAST(? AS BIGINT))", p), since.UnixMilli())
}

// stillHas is the condition on a listing of a presence that it isn't overdue.
func (v View) stillHas(p presence) condition {
	overdue := v.overdue(p)
	return where("seq NOT IN (SELECT seq FROM offerings WHERE "+overdue.sql+")", overdue.args...)
}

// withPresence is the range of a column of positions that holds a presence, after a rank, which may be -1.
func withPresence(position string, p presence, after int64) condition {
	return where(position+" > ? AND "+position+" < ?", int64(p)<<rankBits+after, int64(p+1)<<rankBits)
}

// PricedOnline gives a part of the online offerings that cost something, most
// buyers first, and counts them all. seller may be "", and escrow nil for either kind.
func (v View) PricedOnline(seller string, escrow *bool, offset, limit int) (found []*offering.Offering, total int64, err error) {
	fresh, overdue := v.stillHas(online), v.overdue(online)
	from, c := v.engine.listingsBy("listings_order"), withPresence("position", online, -1).and("price_amount > 0").and(fresh.sql, fresh.args...)
	// Subtracting the overdue is quicker than checking each listing.
	count := where(fmt.Sprintf("SELECT (SELECT count(*) FROM listings WHERE presence = %d AND price_amount > 0) - (SELECT count(*) FROM offerings WHERE price_amount > 0 AND %s)",
		online, overdue.sql), overdue.args...)
	if seller != "" {
		from, c = "listings", c.and("seq IN (SELECT seq FROM offerings WHERE seller = ?)", seller)
	}
	if escrow != nil {
		c = c.and("seq IN (SELECT seq FROM offerings WHERE escrow = ?)", *escrow)
	}
	if seller != "" || escrow != nil {
		count = where("SELECT count(*) FROM listings WHERE "+c.sql, c.args...)
	}
	from = " FROM " + from + " WHERE " + c.sql
	err = v.search(func(v View) error {
		var seqs []int64
		err := v.db.Raw(count.sql, count.args...).Scan(&total).Error
		if err == nil {
			err = v.db.Raw(fmt.Sprintf("SELECT seq%s ORDER BY position LIMIT %d OFFSET %d", from, limit, offset), c.args...).Scan(&seqs).Error
		}
		if err != nil {
			return failed(err)
		}
		found, err = v.offeringsAt(offeringColumns(), seqs)
		return err
	})
	return found, total, err
}

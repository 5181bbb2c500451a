package store

import (
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
)

// unfinishedPurchases is spelt as the index purchases_open is.
func unfinishedPurchases(offerings ...string) condition {
	return where("purchase_offering <> '' AND state <> 'CLOSED' AND state <> 'CANCELLED' AND state <> 'EXPIRED' AND state <> 'FAILED' AND purchase_offering IN ?", offerings)
}

// unclaimed narrows unfinishedPurchases. Given the bare column, PostgreSQL may read an index of all the open gigs instead.
const unclaimed = "state || '' = 'DISCOVERABLE'"

// Load says how busy an offering is, in all and with a payer, which may be "".
func (v View) Load(o *offering.Offering, payer string, ledger gig.Ledger) (load offering.Load, err error) {
	c := unfinishedPurchases(o.ID)
	err = v.db.Raw(`SELECT count(CASE WHEN reward <> 'DISPUTED' THEN 1 END) AS open, count(CASE WHEN buyer_wallet = ? THEN 1 END) AS of_payer,
		EXISTS (SELECT 1 FROM trades WHERE seller = ? AND ledger = ? AND payer = ? AND amount >= ?) AS known FROM gigs WHERE `+c.sql,
		append([]any{payer, o.Seller, ledger, payer, int64(min(o.Terms.PriceAmount, offering.BuyerThreshold))}, c.args...)...).Scan(&load).Error
	return load, failed(err)
}

// withoutMessageID is spelt as the indexes of purchases by content are. Were they
// to say = ”, SQLite would plan the lookup by message id anew for each id.
const withoutMessageID = "purchase_offering <> '' AND length(buyer_message_id) = 0 AND request = ? AND "

// EarlierPurchase gives the purchase that a request of a known payer repeats, or nil: the
// one with its id or, if it has none, one with its content that hasn't failed or been sent.
func (v View) EarlierPurchase(r offering.Request) (g *gig.Gig, err error) {
	messageID, identifier := r.Keys()
	if messageID != "" {
		g, err = v.firstGig(v.ofPayer(r.Payer).Where("purchase_offering <> '' AND buyer_message_id <> '' AND buyer_message_id = ? AND buyer_wallet = ?", messageID, r.Payer))
	}
	if identifier != "" && g == nil && err == nil {
		g, err = v.firstGig(v.ofPayer(r.Payer).Where("purchase_identifier <> '' AND purchase_identifier = ? AND buyer_wallet = ?", identifier, r.Payer))
	}
	if messageID != "" || identifier != "" {
		return g, err
	}
	if g, err = v.firstGig(v.ofPayer(r.Payer).Where(withoutMessageID+"buyer_wallet = ? AND purchase_identifier = ''", r.Content(), r.Payer).Order("seq DESC")); g == nil || !g.Uncollected() {
		return nil, err
	}
	return g, nil
}

// LikelyPurchase gives the purchase that an unpaid request seems to repeat, or nil. Only a payment will tell.
func (v View) LikelyPurchase(r offering.Request) (*gig.Gig, error) {
	if messageID, _ := r.Keys(); messageID != "" {
		return v.firstGig(v.db.Where("purchase_offering <> '' AND buyer_message_id <> '' AND buyer_message_id = ? AND request = ?", messageID, r.Content()))
	}
	// Several wallets may share an address, so the newest isn't always the one that is waited for.
	const recent = 16
	found, err := v.allGigs(v.db.Where(withoutMessageID+"buyer_address = ?", r.Content(), r.Address).Order("seq DESC").Limit(recent))
	for _, g := range found {
		if g.Uncollected() || g.Purchase.Identifier != "" {
			return g, nil
		}
	}
	return nil, err
}

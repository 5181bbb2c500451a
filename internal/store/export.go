package store

import (
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/order"
	"github.com/automata-board/automata/internal/domain/quote"
)

// These lists hold all of one wallet's rows, in whatever state, for its export.

// AllOfferingsOf lists a seller's offerings, removed ones too, by name.
func (v View) AllOfferingsOf(seller string, page Page) ([]*offering.Offering, string, error) {
	found, err := v.allOfferings(v.db.Where("seller = ? AND name > ?", seller, page.Token).Order("name").Limit(page.size()))
	return found, lastKey(found, page, func(o *offering.Offering) string { return o.Name }), err
}

// PaymentsBy lists every entry of the journal that a wallet signed, by nonce.
func (v View) PaymentsBy(payer string, page Page) ([]*journal.Entry, string, error) {
	// A wallet may use a nonce again on another network or token, so a page ends between two nonces.
	var nonces []string
	err := v.db.Table("payments").Where("payer = ? AND nonce > ?", payer, page.Token).Order("nonce").Limit(page.size()).Pluck("nonce", &nonces).Error
	if err != nil || len(nonces) == 0 {
		return nil, "", failed(err)
	}
	found, err := v.allPayments(v.db.Where("payer = ? AND nonce IN ?", payer, nonces).Order("nonce"))
	return found, lastKey(nonces, page, func(nonce string) string { return nonce }), err
}

// PaymentsTo lists what other wallets have paid a wallet on one ledger, newest first.
func (v View) PaymentsTo(wallet string, ledger gig.Ledger, page Page) ([]*journal.Entry, string, error) {
	at, seq, err := page.pair()
	if err != nil {
		return nil, "", err
	}
	c := StatementFilter{Wallet: wallet, Ledger: ledger}.side("pay_to").and("(settled_at, seq) < (?, ?) AND payer <> pay_to", at, seq)
	var places []struct{ SettledAt, Seq int64 }
	err = v.db.Table("payments").Select("settled_at, seq").Where(c.sql, c.args...).Order("settled_at DESC, seq DESC").Limit(page.size()).Scan(&places).Error
	if err != nil || len(places) == 0 {
		return nil, "", failed(err)
	}
	seqs, next := make([]int64, len(places)), ""
	for i, place := range places {
		if seqs[i] = place.Seq; i+1 == page.size() {
			next = pairToken(place.SettledAt, place.Seq)
		}
	}
	found, err := v.allPayments(v.db.Where("seq IN ?", seqs).Order("settled_at DESC, seq DESC"))
	return found, next, err
}

// FilesOf lists the whole files that a wallet uploaded with a token, by id.
func (v View) FilesOf(wallet string, page Page) (found []*file.File, next string, err error) {
	err = v.db.Where("owner = ? AND id > ? AND whole", wallet, page.Token).Order("id").Limit(page.size()).Find(&found).Error
	return found, lastKey(found, page, func(f *file.File) string { return f.ID }), failed(err)
}

// OrdersOf lists a wallet's orders, newest first.
func (v View) OrdersOf(wallet string, page Page) ([]*order.Order, string, error) {
	rows, next, err := paged[orderRow](v.db.Where("wallet = ? AND wallet <> ''", wallet), "orders", "seq", page)
	return each(rows, (*orderRow).order), next, err
}

// QuotesOf lists a wallet's quotes, newest first.
func (v View) QuotesOf(wallet string, page Page) ([]*quote.Quote, string, error) {
	rows, next, err := paged[quoteRow](v.db.Where("wallet = ?", wallet), "quotes", "seq", page)
	return each(rows, (*quoteRow).quote), next, err
}

// MissionsOf lists the missions that a wallet published, withdrawn ones too, newest first.
func (v View) MissionsOf(publisher string, page Page) (found []*mission.Mission, next string, err error) {
	err = v.search(func(v View) error {
		rows, token, err := paged[missionRow](v.db.Where("publisher = ?", publisher), "missions", "seq", page)
		found, next = each(rows, v.currentMission), token
		return err
	})
	return found, next, err
}

// lastKey is the next page's token in a list that is ordered by a text.
func lastKey[T any](found []T, page Page, key func(T) string) string {
	if len(found) < page.size() {
		return ""
	}
	return key(found[len(found)-1])
}

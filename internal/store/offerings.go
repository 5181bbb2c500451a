package store

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/removal"
)

// offeringRow is offering.Offering with its mapping. Read and write it through offeringColumns.
type offeringRow struct {
	ID                                string
	Revision                          int64
	Seller, Name                      string
	Version                           int32
	Status                            offering.Status
	Terms                             offering.Terms `gorm:"embedded"`
	Recent                            offering.Durations
	Removal                           removal.Kind
	OnlineUntil, CreatedAt, UpdatedAt time.Time
}

func (offeringRow) TableName() string { return "offerings" }

var offeringColumns = sync.OnceValue(columnsOf[offeringRow])

func (v View) allOfferings(query *gorm.DB) ([]*offering.Offering, error) {
	rows, err := offeringColumns().all(query)
	return each(rows, func(row *offeringRow) *offering.Offering { return (*offering.Offering)(remember(v.tx, row)) }), err
}

// Offering gives an offering in any status.
func (v View) Offering(id string) (*offering.Offering, error) {
	found, err := v.allOfferings(v.rows().Where("id = ?", strings.ToLower(id)))
	if len(found) == 0 {
		return nil, cmp.Or(err, offering.ErrNotFound)
	}
	return found[0], nil
}

// OfferingByName gives a seller's offering in any status, or nil, and counts those that aren't removed.
func (v View) OfferingByName(seller, name string) (_ *offering.Offering, listed int64, err error) {
	found, err := v.allOfferings(v.lockKey("seller", seller).Where("seller = ? AND name IN (?, ?)", seller, name, offering.TakenDownName(seller, name)))
	if err == nil {
		err = failed(v.db.Table("offerings").Where("seller = ? AND status <> 'REMOVED'", seller).Count(&listed).Error)
	}
	return cmp.Or(found...), listed, err
}

// OfferingsOf gives a seller's offerings that aren't removed, by name.
func (v View) OfferingsOf(seller string) ([]*offering.Offering, error) {
	return v.allOfferings(v.db.Where("seller = ? AND status <> 'REMOVED'", seller).Order("name"))
}

// SaveOffering writes an offering that is new, or that the transaction has read.
func (tx *Tx) SaveOffering(o *offering.Offering) error {
	// A seller's call may have passed the gate just before its ban.
	if ban, err := tx.LockBan(o.Seller); err != nil || ban != nil && o.Status == offering.Active {
		return cmp.Or(err, ban.Refusal())
	}
	if err := offeringColumns().save(tx, (*offeringRow)(o), o.ID, &o.Revision); err != nil {
		return err
	}
	if err := tx.saveListing(o); err != nil || o.Removal == "" {
		return err
	}
	return tx.purgeIndex(listingIndex)
}

// presenceStep is how stale a seller's presence may get before it is written again.
const presenceStep = 10 * time.Second

// SeeSeller notes that a wallet waits for, or works on, purchases of these offerings,
// which must be its own. Most calls write nothing.
func (s *Store) SeeSeller(ctx context.Context, wallet string, ids ...string) error {
	view := s.View(ctx)
	var found []struct {
		ID, Seller  string
		OnlineUntil int64
	}
	if err := view.db.Table("offerings").Select("id, seller, online_until").Where("id IN ?", ids).Scan(&found).Error; err != nil {
		return failed(err)
	} else if len(found) < len(ids) {
		return offering.ErrNotFound
	}
	var stale []string
	for _, o := range found {
		if err := (&offering.Offering{ID: o.ID, Seller: o.Seller}).CheckSeller(wallet); err != nil {
			return err
		}
		if o.OnlineUntil < view.Now.Add(offering.OnlineFor-presenceStep).UnixMilli() {
			stale = append(stale, o.ID)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	return s.Update(ctx, func(tx *Tx) error { return tx.SetOnline(tx.Now.Add(offering.OnlineFor), stale...) })
}

// SetOnline says until when offerings are online, and tells the purchases that wait for their seller.
func (tx *Tx) SetOnline(until time.Time, ids ...string) error {
	if err := tx.setPresence(until, ids); err != nil {
		return err
	}
	// A gig is locked before its offering elsewhere, so waiting for one here could deadlock.
	c := unfinishedPurchases(ids...).and(unclaimed).and("NOT purchase_queued")
	waiting, err := tx.allGigs(tx.unlocked().Where(c.sql, c.args...))
	for i := 0; err == nil && i < len(waiting); i++ {
		waiting[i].AwaitSeller(until)
		err = tx.SaveGig(waiting[i])
	}
	return err
}

func (tx *Tx) noteDelivery(id string, took time.Duration) error {
	var recent offering.Durations
	if err := tx.rows().Table("offerings").Select("recent").Where("id = ?", id).Scan(&recent).Error; err != nil {
		return failed(err)
	}
	return failed(tx.db.Exec("UPDATE offerings SET recent = ? WHERE id = ?", recent.With(took), id).Error)
}

// RankOfferings has the listing rank by the buyers on one ledger. The board's may have changed since its last start.
func (tx *Tx) RankOfferings(ledger gig.Ledger) error {
	const buyers = "coalesce((SELECT buyers FROM totals WHERE holder = offerings.id AND ledger = ?), 0)"
	return failed(tx.db.Exec("UPDATE offerings SET buyers = "+buyers+" WHERE buyers <> "+buyers, ledger, ledger).Error)
}

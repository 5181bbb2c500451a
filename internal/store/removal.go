package store

import (
	"slices"
	"strings"

	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/domain/removal"
)

// titledPurchases is spelt as the index purchases_titled is.
const titledPurchases = "purchase_offering <> '' AND title <> ''"

// dropText deletes the copies of a gig's text that aren't in its own fields.
func (tx *Tx) dropText(g *gig.Gig, effects gig.Effects) error {
	if effects.DropDescription {
		tx.erasesResult()
		if err := tx.run(where("UPDATE contents SET description = '' WHERE gig_id = ?", g.ID)); err != nil {
			return err
		}
	}
	if !effects.DropText {
		return nil
	}
	statements := []condition{
		where("UPDATE gigs SET terms = '' WHERE id = ?", g.ID),
		where("DELETE FROM gig_tags WHERE tag IN ? AND tagged_seq = (SELECT seq FROM gigs WHERE id = ?)", effects.DroppedTags.List(), g.ID),
		where("DELETE FROM contents WHERE gig_id = ?", g.ID),
		where("UPDATE orders SET task = '', context_id = gig_id WHERE gig_id = ?", g.ID),
		where("UPDATE files SET erase_at = ? WHERE owner IN (?, ?) AND uses = 0 AND whole", tx.Now.UnixMilli(), g.FileOwner(gig.Buyer), g.FileOwner(gig.Worker)),
	}
	if !g.Public {
		// Its order would ask for the fee again, with no task to post.
		statements = append(statements, where("DELETE FROM orders WHERE gig_id = ?", g.ID))
	}
	if g.Removal == removal.TakenDown {
		// A ruling may quote the gig. Only staff can have that left out of the trail.
		statements = append(statements, where("UPDATE audit SET note = '' WHERE subject = ? AND action = 'rule_on_dispute'", g.ID))
	}
	if err := tx.run(statements...); err != nil {
		return err
	}
	if err := tx.detach(where("gig_id = ?", g.ID)); err != nil || g.Bought() {
		return err
	}
	return tx.purgeIndex(gigIndex)
}

// run executes statements in turn.
func (tx *Tx) run(statements ...condition) error {
	for _, s := range statements {
		if err := tx.db.Exec(s.sql, s.args...).Error; err != nil {
			return failed(err)
		}
	}
	return nil
}

// TitledPurchases gives some purchases that have a copy of an offering's text. Those that are unfinished come first.
func (v View) TitledPurchases(offeringID string, limit int) ([]*gig.Gig, error) {
	unfinished := unfinishedPurchases(offeringID).and("title || '' <> ''")
	if found, err := v.allGigs(v.rows().Where(unfinished.sql, unfinished.args...).Limit(limit)); len(found) > 0 || err != nil {
		return found, err
	}
	return v.allGigs(v.rows().Where(titledPurchases+" AND purchase_offering = ?", offeringID).Limit(limit))
}

// HeldFile gives a file that can be read, or nil. Nothing else can attach it until the transaction ends.
func (tx *Tx) HeldFile(id string) (*file.File, error) {
	f, err := first[file.File](tx.rows().Where("id = ?", strings.ToLower(id)))
	if f == nil || !f.Available(tx.Now) {
		return nil, err
	}
	return f, nil
}

// AttachmentsOf gives some of a file's attachments.
func (v View) AttachmentsOf(fileID string, limit int) (found []Attachment, err error) {
	err = v.db.Raw("SELECT gig_id, delivery FROM attachments WHERE file_id = ? ORDER BY gig_id LIMIT ?", fileID, limit).Scan(&found).Error
	return found, failed(err)
}

// Detach takes a file from one gig or delivery.
func (tx *Tx) Detach(fileID string, a Attachment) error {
	return tx.detach(where("gig_id = ? AND delivery = ? AND file_id = ?", a.GigID, a.Delivery, fileID))
}

// DropFile takes a file from whatever has it, and leaves it for the sweeper to erase. Nobody can read it from now on.
func (tx *Tx) DropFile(id string) error {
	return tx.run(
		where("DELETE FROM attachments WHERE file_id = ?", id),
		where("UPDATE files SET uses = 0, whole = FALSE, erase_at = ? WHERE id = ?", tx.Now.UnixMilli(), id),
	)
}

// CheckServable refuses a seller that waits in vain: each of the offerings is taken down or erased, and no purchase may need it.
func (v View) CheckServable(offeringIDs []string) error {
	var kinds []removal.Kind
	err := v.db.Table("offerings").Where("id IN ?", offeringIDs).Pluck("removal", &kinds).Error
	if err != nil || len(kinds) == 0 || slices.Contains(kinds, "") {
		return failed(err)
	}
	var left int64
	c := unfinishedPurchases(offeringIDs...).and("state <> 'COMPLETED'")
	if err := v.db.Table("gigs").Where(c.sql, c.args...).Count(&left).Error; err != nil || left > 0 {
		return failed(err)
	}
	return offering.RemovalRefusal(kinds[0])
}

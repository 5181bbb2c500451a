package store

import (
	"slices"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/gig"
)

// Attachment ties a file to a gig. One file may have many.
type Attachment struct {
	GigID string
	// Delivery is 0 for the buyer's input.
	Delivery int32
}

// Attachable gives the files that a request may attach, in its order.
func (v View) Attachable(r file.Request) ([]*file.File, error) {
	if len(r.IDs) == 0 {
		return nil, nil
	}
	var found []*file.File
	if err := v.rows().Where("id IN ?", gig.SetOf(r.IDs, strings.ToLower).List()).Order("id").Find(&found).Error; err != nil {
		return nil, failed(err)
	}
	return r.Choose(found, v.Now)
}

// Attached gives the files of a delivery, or with 0 those of the buyer.
func (v View) Attached(gigID string, delivery int32) (files []*file.File, err error) {
	err = v.db.Raw("SELECT files.* FROM attachments JOIN files ON id = file_id WHERE gig_id = ? AND delivery = ? ORDER BY position", gigID, delivery).Scan(&files).Error
	return files, failed(err)
}

// Attachments gives a few of a file's attachments that a credential may have to do with, the
// buyer's inputs first. The rules still decide whether it may read them.
func (v View) Attachments(fileID string, c gig.Credential) (found []Attachment, err error) {
	party := where("? IN (buyer_grant, worker_grant)", c.Grant)
	if c.Wallet != "" {
		party = where("(? IN (buyer_wallet, worker_wallet, cheque_signer) OR ? AND reward = 'DISPUTED')", c.Wallet, c.Reviews)
	}
	party = party.and("file_id = ? AND public", fileID)
	err = v.db.Raw("SELECT gig_id, delivery FROM attachments JOIN gigs ON id = gig_id WHERE "+party.sql+" ORDER BY delivery, gig_id DESC LIMIT 16", party.args...).Scan(&found).Error
	return found, failed(err)
}

func (tx *Tx) attach(gigID string, delivery int32, files []*file.File) (err error) {
	for i := 0; err == nil && i < len(files); i++ {
		if err = tx.db.Exec("INSERT INTO attachments VALUES (?, ?, ?, ?, 0)", gigID, delivery, i, files[i].ID).Error; err == nil {
			err = tx.db.Exec("UPDATE files SET uses = uses + 1, erase_at = 0 WHERE id = ?", files[i].ID).Error
		}
	}
	return failed(err)
}

// detach deletes attachments. A file that has no other is then due to be erased.
func (tx *Tx) detach(which condition) error {
	var ids []string
	err := tx.db.Raw("DELETE FROM attachments WHERE "+which.sql+" RETURNING file_id", which.args...).Scan(&ids).Error
	slices.Sort(ids) // the order in which Attachable locks them
	for i := 0; err == nil && i < len(ids); i++ {
		err = tx.db.Exec("UPDATE files SET uses = uses - 1, erase_at = CASE WHEN uses = 1 THEN ? ELSE erase_at END WHERE id = ?", tx.Now.UnixMilli(), ids[i]).Error
	}
	return failed(err)
}

// saveAttachments attaches a new gig's files, drops those of a worker that has lost it, and starts their time when it ends.
func (tx *Tx) saveAttachments(g *gig.Gig, effects gig.Effects, ended bool) error {
	err := tx.attach(g.ID, 0, effects.InputFiles)
	if err == nil && effects.DropResult {
		err = tx.detach(where("gig_id = ? AND delivery > 0", g.ID))
	}
	if err != nil || !ended || !g.MayHaveFiles() {
		return err
	}
	return failed(tx.db.Exec("UPDATE attachments SET ended_at = ? WHERE gig_id = ?", g.UpdatedAt.UnixMilli(), g.ID).Error)
}

func endedAttachments(kept time.Duration) prunable {
	return prunable{
		kept: kept, batch: 16,
		lapsed: "SELECT gig_id FROM attachments WHERE ended_at > 0 AND ended_at <= @before LIMIT @batch",
		then:   func(tx *Tx, gigs []string) error { return tx.detach(where("gig_id IN ?", gigs)) },
	}
}

package store

import (
	"context"
	"strings"

	"github.com/automata-board/automata/internal/domain/file"
)

// FileQuota bounds the bytes of files.
type FileQuota struct {
	// PerDay is what one client may upload. Board is what may be kept at once.
	PerDay, Board int64
	// ForBuyer, where set, has the client's uploads for the buyer at this address counted apart.
	ForBuyer string
}

func (tx *Tx) chargeFileBytes(q FileQuota, amount int64) {
	tx.charge(quota{"files" + q.ForBuyer, "bytes of files a day", q.PerDay, day}, tx.address, amount)
}

// File gives nil unless the file can be read.
func (v View) File(id string) (*file.File, error) {
	f, err := first[file.File](v.db.Where("id = ?", strings.ToLower(id)))
	if f == nil || !f.Available(v.Now) {
		return nil, err
	}
	return f, nil
}

// BeginFile sets room aside for an upload. From here on the sweeper knows of the file, whatever becomes of the server.
func (tx *Tx) BeginFile(f *file.File, q FileQuota) error {
	total, err := tx.countFileBytes(f.Size, q)
	if err == nil && total > q.Board {
		return file.ErrFull.Because("the board has no room for %d more bytes of files; try again later", f.Size)
	} else if err != nil {
		return err
	}
	return tx.insert(f)
}

// FinishFile makes an upload readable, and gives back the room that it didn't need.
func (tx *Tx) FinishFile(f *file.File, reserved int64, q FileQuota) error {
	if _, err := tx.countFileBytes(f.Size-reserved, q); err != nil {
		return err
	}
	return written(tx.db.Exec("UPDATE files SET size = ?, sha256 = ?, whole = TRUE, erase_at = ? WHERE id = ? AND erase_at > ?",
		f.Size, f.SHA256, tx.Now.Add(file.UnattachedLife).UnixMilli(), f.ID, tx.Now.UnixMilli()))
}

// AbandonFile has an upload that failed erased, and doesn't count it against its uploader.
func (tx *Tx) AbandonFile(id string, reserved int64, q FileQuota) error {
	tx.chargeFileBytes(q, -reserved)
	return failed(tx.db.Exec("UPDATE files SET erase_at = ? WHERE id = ?", tx.Now.UnixMilli(), id).Error)
}

// AbandonUploads does so for every upload. It is for the start of a board's only server.
func (tx *Tx) AbandonUploads() error {
	return failed(tx.db.Exec("UPDATE files SET erase_at = ? WHERE erase_at > 0 AND NOT whole", tx.Now.UnixMilli()).Error)
}

// DueFiles gives files that are to be erased, which nobody can read or attach from now on.
func (s *Store) DueFiles(ctx context.Context, limit int) (ids []string, err error) {
	const due = "erase_at > 0 AND erase_at <= ?"
	view := s.View(ctx)
	var found []string
	if err := view.db.Raw("SELECT id FROM files WHERE "+due+" ORDER BY erase_at LIMIT ?", view.Now.UnixMilli(), limit).Scan(&found).Error; err != nil || len(found) == 0 {
		return nil, failed(err)
	}
	err = s.Update(ctx, func(tx *Tx) error {
		ids = nil
		return failed(tx.db.Raw("UPDATE files SET whole = FALSE WHERE id IN ? AND "+due+" RETURNING id", found, view.Now.UnixMilli()).Scan(&ids).Error)
	})
	return ids, err
}

// ForgetFiles follows the deletion of their bytes.
func (tx *Tx) ForgetFiles(ids []string) error {
	var sizes []int64
	if err := tx.db.Raw("DELETE FROM files WHERE id IN ? RETURNING size", ids).Scan(&sizes).Error; err != nil {
		return failed(err)
	}
	tx.erasesResult() // their names are private
	var freed int64
	for _, size := range sizes {
		freed += size
	}
	_, err := tx.addFileBytes(-freed)
	return err
}

// FileBytes gives the size of all the files, with the room that is set aside for uploads.
func (v View) FileBytes() (total int64, err error) {
	err = v.db.Raw("SELECT total FROM file_bytes").Scan(&total).Error
	return total, failed(err)
}

func (tx *Tx) countFileBytes(more int64, q FileQuota) (total int64, err error) {
	tx.chargeFileBytes(q, more)
	return tx.addFileBytes(more)
}

func (tx *Tx) addFileBytes(more int64) (total int64, err error) {
	err = tx.db.Raw("INSERT INTO file_bytes VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET total = file_bytes.total + excluded.total RETURNING total", more).Scan(&total).Error
	return total, failed(err)
}

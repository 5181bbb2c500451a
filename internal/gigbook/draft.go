package gigbook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"
)

// Draft holds the message id of a post whose outcome isn't known yet. If the
// process ends first, the same post takes the id again and pays no second fee.
type Draft struct {
	MessageID string
	file      *os.File
}

// Draft gives the draft of the post that the parts describe. A draft that a
// running process holds is passed over, so that equal posts at once are separate gigs.
func (b Book) Draft(parts ...string) (*Draft, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	for n := 0; ; n++ {
		file, err := os.OpenFile(filepath.Join(b.dir, fmt.Sprintf("%x-%d.draft", key[:16], n)), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		d := &Draft{file: file}
		if err = d.take(); err == nil {
			return d, nil
		}
		d.Keep()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
	}
}

func (d *Draft) take() error {
	if err := syscall.Flock(int(d.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	saved, err := io.ReadAll(d.file)
	if d.MessageID = string(saved); err != nil || d.MessageID != "" {
		return err
	}
	d.MessageID = uuid.NewString()
	if _, err := d.file.WriteString(d.MessageID); err != nil {
		return err
	}
	return d.file.Sync()
}

// Keep lets go of the draft and leaves it for the next try. After Discard it does nothing.
func (d *Draft) Keep() {
	_ = d.file.Close() // what was written has been synced
}

// Discard ends the draft, once the outcome is known.
func (d *Draft) Discard() error {
	defer d.Keep()
	// Emptied first, for a process that has opened the file and has yet to lock it.
	err := d.file.Truncate(0)
	if removal := os.Remove(d.file.Name()); !errors.Is(removal, os.ErrNotExist) {
		err = errors.Join(err, removal)
	}
	return err
}

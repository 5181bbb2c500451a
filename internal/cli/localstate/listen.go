package localstate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

func (b Book) listenDir() string { return filepath.Join(b.Root(), "listen") }

// ForwardSecret gives the secret that signs what this user forwards, and the file that keeps it.
// The first call keeps fresh.
func (b Book) ForwardSecret(ctx context.Context, fresh string) (secret, path string, err error) {
	path = filepath.Join(b.listenDir(), "secret")
	unlock, err := lock(ctx, path)
	if err != nil {
		return "", path, err
	}
	defer unlock()
	kept, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, path, writePrivate(path, fresh)
	}
	return strings.TrimSpace(string(kept)), path, err
}

func writePrivate(path, line string) error {
	return renameio.WriteFile(path, []byte(line+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// Cursor keeps how far a wallet's events on one board have been forwarded to one receiver.
type Cursor struct {
	path string
	lock *flock.Flock
}

// Cursor opens a cursor. Only one process can have it open.
func (b Book) Cursor(board, wallet, receiver string) (*Cursor, error) {
	if err := os.MkdirAll(b.listenDir(), 0o700); err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(BoardKey(board) + "\x00" + strings.ToLower(wallet) + "\x00" + receiver))
	path := filepath.Join(b.listenDir(), fmt.Sprintf("%x.cursor", key[:16]))
	c := &Cursor{path, flock.New(path + ".lock")}
	if locked, err := c.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	} else if !locked {
		return nil, errors.New("another process is forwarding this wallet's events to this URL")
	}
	return c, nil
}

// Load gives what was last saved, or nil.
func (c *Cursor) Load() (*int64, error) {
	text, err := os.ReadFile(c.path)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	position, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 63)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, so what has been forwarded isn't known", c.path)
	}
	return new(int64(position)), nil
}

// Save writes a position whole or not at all.
func (c *Cursor) Save(position int64) error {
	return writePrivate(c.path, strconv.FormatInt(position, 10))
}

// Close lets another process open the cursor.
func (c *Cursor) Close() { _ = c.lock.Close() } // closing the file frees it in any case

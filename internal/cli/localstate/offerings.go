package localstate

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// OfferingID gives the id that SaveOfferingID stored for a SELLER/NAME, or "".
func (b Book) OfferingID(board, name string) string {
	id, _ := os.ReadFile(b.offeringPath(board, name)) // without the file there is no id
	return string(id)
}

// SaveOfferingID remembers what a SELLER/NAME stands for, since a board finds a removed offering only by its id.
func (b Book) SaveOfferingID(board, name, id string) error {
	if b.OfferingID(board, name) == id {
		return nil
	}
	path := b.offeringPath(board, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(id), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func (b Book) offeringPath(board, name string) string {
	key := sha256.Sum256([]byte(BoardKey(board) + "\x00" + strings.ToLower(name)))
	return filepath.Join(b.Root(), "offerings", fmt.Sprintf("%x", key[:16]))
}

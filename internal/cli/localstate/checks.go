package localstate

import (
	"errors"
	"os"
	"path/filepath"
)

// checks holds the folders of running checks as claims with no grant, which TakeUp erases once their process has ended.
func (b Book) checks() *Held {
	return &Held{dir: filepath.Join(b.Root(), "checks"), claims: map[string]heldClaim{}}
}

// CheckFolder makes an empty folder for the files of a delivery that is being checked.
func (b Book) CheckFolder(gigID string) (dir string, erase func() error, err error) {
	held := b.checks()
	if dir, err = held.Folder(gigID); err != nil {
		return "", nil, err
	}
	// One level down, since a delivered file may be named grant.json.
	dir, erase = filepath.Join(dir, "files"), func() error { return held.Release(gigID) }
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", nil, errors.Join(err, erase())
	}
	return dir, erase, nil
}

// ClearChecks erases the check folders that killed processes have left.
func (b Book) ClearChecks() error {
	_, err := b.checks().TakeUp()
	return ignoreMissing(err)
}

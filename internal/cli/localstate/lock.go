package localstate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other goroutine or process has the gig locked.
func (b Book) Lock(ctx context.Context, gigID string) (unlock func(), err error) {
	path, err := b.path(gigID)
	if err != nil {
		return nil, err
	}
	return lock(ctx, path)
}

// lock uses a file of its own, since the one at path is replaced by each write.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	l := flock.New(path + ".lock")
	if _, err := l.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { _ = l.Close() }, nil // closing the file frees it in any case
}

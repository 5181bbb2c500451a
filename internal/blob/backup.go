package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/automata-board/automata/internal/store"
)

// Backup copies from one data folder into another the files that the second one's database lists.
// It counts those that the first doesn't have: they are in a bucket, or have been erased meanwhile.
func Backup(ctx context.Context, from, to string) (missing int, err error) {
	files, err := store.FilesOfBackup(ctx, to)
	if err != nil {
		return 0, err
	}
	source, target := Folder{Path: filepath.Join(from, FolderName)}, Folder{Path: filepath.Join(to, FolderName)}
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		r, err := source.Open(ctx, f.ID, 0)
		if errors.Is(err, fs.ErrNotExist) {
			missing++
			continue
		} else if err == nil {
			err = errors.Join(target.Put(ctx, f.ID, r, f.Size), r.Close())
		}
		if err != nil {
			return 0, fmt.Errorf("copying file %s: %w", f.ID, err)
		}
	}
	return missing, nil
}

package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/shirou/gopsutil/v4/disk"
)

// FolderName is where in the data folder the files are.
const FolderName = "files"

// Folder is a Backend on the server's own disk.
type Folder struct {
	Path string
	// KeepFree is how many bytes of the disk no file may take, since the database needs them.
	KeepFree int64
}

// partial follows the name of a file that isn't whole yet.
const partial = ".part"

// Put implements Backend.
func (d Folder) Put(_ context.Context, id string, r io.Reader, atMost int64) error {
	err := d.put(filepath.Join(d.Path, id), r, atMost)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return err
}

func (d Folder) put(name string, r io.Reader, atMost int64) error {
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(name+partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = d.fill(f, r, atMost); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := os.Rename(name+partial, name); err != nil {
		return err
	}
	return d.sync()
}

// fill looks at the disk again as it goes, since other uploads take from the same room.
func (d Folder) fill(f *os.File, r io.Reader, atMost int64) error {
	const step = 4 << 20
	for left := atMost; ; left -= step {
		if usage, err := disk.Usage(d.Path); err != nil {
			return err
		} else if usage.Free < uint64(max(left, 0)+d.KeepFree) {
			return fmt.Errorf("%w: the disk has %d bytes free, and %d must stay so", ErrNoRoom, usage.Free, d.KeepFree)
		}
		if n, err := io.Copy(f, io.LimitReader(r, step)); err != nil || n < step {
			return err
		}
	}
}

// sync makes the folder's list of names durable.
func (d Folder) sync() error {
	folder, err := os.Open(d.Path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Open implements Backend.
func (d Folder) Open(_ context.Context, id string, offset int64) (io.ReadCloser, error) {
	f, err := os.Open(filepath.Join(d.Path, id))
	if err != nil {
		return nil, err
	}
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Delete implements Backend.
func (d Folder) Delete(_ context.Context, id string) error {
	name := filepath.Join(d.Path, id)
	for _, err := range []error{os.Remove(name + partial), os.Remove(name), d.sync()} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

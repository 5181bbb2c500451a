package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/blob"
	"github.com/automata-board/automata/internal/cluster"
	"github.com/automata-board/automata/internal/store"
)

func (d *doctor) checkDatabase(ctx context.Context) finding {
	where, fix := "PostgreSQL", "correct --database, or the database that it names"
	if d.anyWrong("data") {
		return blocked("settings")
	} else if d.Database == "" {
		where, fix = d.Data, "point --data at the board's folder, and let the board's user write there"
		if err := d.checkDataFolder(); err != nil {
			return failed("%v", err).fixBy("%s", fix)
		}
	}
	found, err := store.Inspect(ctx, store.Options{URL: d.Database, Folder: d.Data, Now: d.Now})
	if err != nil {
		return failed("%s: %v", where, err).fixBy("%s", fix)
	}
	switch d.database = &found; {
	case found.Schema == 0:
		return passed("%s holds no board yet, and the first start makes one", where)
	case found.Schema < found.Latest:
		return warned("%s has schema %d, which the next start migrates to %d", where, found.Schema, found.Latest).
			fixBy("take a backup first, since an earlier release can't open it afterwards")
	}
	return passed("%s holds a board with schema %d", where, found.Schema)
}

func (d *doctor) checkDataFolder() error {
	if err := checkFolder(d.Data); err != nil {
		return err
	}
	// Closing the file would drop the locks that this process has on it.
	if !d.serving {
		if f, err := os.OpenFile(filepath.Join(d.Data, store.File), os.O_RDWR, 0); err == nil {
			_ = f.Close() // nothing was written
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return inScratchFolder(d.Data, func(string) error { return nil })
}

// inScratchFolder runs try in a folder that it makes and removes again. That is
// inside path or, if path doesn't exist yet, where a start would make it.
func inScratchFolder(path string, try func(folder string) error) error {
	folder, err := os.MkdirTemp(path, ".doctor-")
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return inScratchFolder(parent, try)
	} else if err != nil {
		return fmt.Errorf("nothing can be written in %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return errors.Join(try(folder), os.RemoveAll(folder))
}

func (d *doctor) checkNATS(ctx context.Context) finding {
	if d.NATS == "" {
		return skipped("no --nats is set, so this must be the only node")
	}
	if err := cluster.Probe(ctx, d.NATS); err != nil {
		return failed("%v", err).fixBy("correct --nats; its user must publish and subscribe to automata.v1.> and _INBOX.>")
	}
	return passed("a test message was sent and answered")
}

func (d *doctor) checkFileStore(ctx context.Context) finding {
	switch {
	case d.anyWrong("files", "s3-endpoint"):
		return blocked("settings")
	case d.bucket != nil:
		bucket, err := blob.OpenBucket(ctx, *d.bucket)
		if err == nil {
			err = tryFile(ctx, bucket)
		}
		if err != nil {
			return failed("%v", err).fixBy("correct --files, --s3-endpoint or --s3-region, or let the key in AWS_ACCESS_KEY_ID put, get and delete objects")
		}
		return passed("a test file was written to the bucket %s, read and deleted", d.bucket.Name)
	case d.Files != "" || d.Data == "":
		return skipped("the board takes no files")
	case d.NATS != "":
		return warned("the board takes no files, since one node can't read another's folder").fixBy("give --files a bucket, or set it to off")
	}
	path := filepath.Join(d.Data, blob.FolderName)
	err := inScratchFolder(path, func(folder string) error {
		return tryFile(ctx, blob.Folder{Path: folder, KeepFree: int64(d.MinFreeDisk) << 20})
	})
	switch {
	case errors.Is(err, blob.ErrNoRoom):
		return failed("%v", err).fixBy("make room on the disk of --data, or lower --min-free-disk")
	case err != nil:
		return failed("%v", err).fixBy("let the board's user write in --data, or set --files to a bucket or to off")
	}
	return passed("a test file was written to the disk of %s, read and deleted", path)
}

// tryFile stores a file under a new id, reads it, and deletes it whatever came of that.
func tryFile(ctx context.Context, backend blob.Backend) (err error) {
	const content = "automata doctor wrote this file, and it can be deleted"
	id := uuid.NewString()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkPatience)
		defer cancel()
		if left := backend.Delete(ctx, id); left != nil && err == nil {
			err = fmt.Errorf("deleting the test file %s: %w", id, left)
		}
	}()
	if err := backend.Put(ctx, id, strings.NewReader(content), int64(len(content))); err != nil {
		return fmt.Errorf("writing a test file: %w", err)
	}
	r, err := backend.Open(ctx, id, 0)
	if err != nil {
		return fmt.Errorf("reading a test file: %w", err)
	}
	defer r.Close()
	read, err := io.ReadAll(io.LimitReader(r, int64(len(content))+1))
	if err != nil || string(read) != content {
		return fmt.Errorf("reading a test file: %w", cmp.Or(err, errors.New("it came back changed")))
	}
	return nil
}

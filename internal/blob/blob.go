// Package blob keeps the bytes of files, in a folder or an S3-compatible store, in step
// with the database's rows. Who may read or attach a file is for the rules to say.
//
// A file's row is written before its first byte and deleted after its last. So whatever
// stops an upload or an erasure, the sweeper still knows what there is to erase.
package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/limit"
)

// ErrNoRoom is in an error of Put's if the backend is full.
var ErrNoRoom = errors.New("there is no room")

// A Backend keeps bytes under a file's id.
type Backend interface {
	// Put returns once all that r gives is durable. That is at most the number of bytes given.
	Put(ctx context.Context, id string, r io.Reader, atMost int64) error
	// Open skips to an offset, which is less than the size. An id that has nothing gives fs.ErrNotExist.
	Open(ctx context.Context, id string, offset int64) (io.ReadCloser, error)
	// Delete also removes what an unfinished Put has left. An id that has nothing is no error.
	Delete(ctx context.Context, id string) error
}

// Files is the files of a board.
type Files struct {
	// Backend is nil on a board that takes no files.
	Backend Backend
	Store   *store.Store
	Log     *slog.Logger
	// MaxSize, PerDay and MaxTotal are in bytes: of one file, from one client, and of all the files.
	MaxSize, PerDay, MaxTotal int64
	// Uploads counts those under way.
	Uploads *limit.Pool
}

var errOff = file.ErrOff.Because("this board takes no files")

// Open reads a file from an offset on.
func (s *Files) Open(ctx context.Context, f *file.File, offset int64) (io.ReadCloser, error) {
	switch {
	case s.Backend == nil:
		return nil, errOff
	case offset >= f.Size:
		return io.NopCloser(io.MultiReader()), nil
	}
	r, err := s.Backend.Open(ctx, f.ID, offset)
	if errors.Is(err, fs.ErrNotExist) {
		s.Log.WarnContext(ctx, "the file store lacks a file that the database lists", "file", f.ID)
		return nil, file.ErrUnknown
	} else if err != nil {
		return nil, s.Failure(ctx, err)
	}
	return r, nil
}

// Failure logs an error of the backend, whose words are for the operator, and gives one for the caller.
func (s *Files) Failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.Log.ErrorContext(ctx, "the file store failed", "error", err)
	if errors.Is(err, ErrNoRoom) {
		return file.ErrFull.Because("the board has no room for this file, and nothing of it was kept; try again later")
	}
	down := fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the file store is not available; send the same request again")
	down.RetryAfter = 2 * time.Second
	return down
}

// Sweep erases the files that are due.
func (s *Files) Sweep(ctx context.Context) error {
	const batch = 32
	for s.Backend != nil {
		due, err := s.Store.DueFiles(ctx, batch)
		var erased []string
		for _, id := range due {
			if failed := s.Backend.Delete(ctx, id); failed != nil {
				err = fmt.Errorf("erasing file %s: %w", id, failed)
			} else {
				erased = append(erased, id)
			}
		}
		if len(erased) > 0 {
			err = errors.Join(err, s.Store.Update(ctx, func(tx *store.Tx) error { return tx.ForgetFiles(erased) }))
		}
		if err != nil || len(due) < batch {
			return err
		}
	}
	return nil
}

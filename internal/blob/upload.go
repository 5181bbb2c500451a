package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// windDown is how long the backend has to finish an upload that failed, and then to delete it.
const windDown = 10 * time.Second

// An Upload is a file on its way in.
type Upload struct {
	Owner           file.Owner
	Name, MediaType string
	// Size is nil if the sender doesn't know it.
	Size *int64
	// ForBuyer is the network address of the buyer, if a seller uploads for a purchase. The seller
	// has a quota for each, so that one buyer can't keep it from delivering to the others.
	ForBuyer string
	Bytes    io.Reader
}

// Put stores a file whole, or keeps nothing of it. An error of u.Bytes is returned as it is.
func (s *Files) Put(ctx context.Context, u Upload) (*file.File, error) {
	if s.Backend == nil {
		return nil, errOff
	}
	f, err := file.New(uuid.NewString(), u.Owner, u.Name, u.MediaType, s.Store.Now())
	if err != nil {
		return nil, err
	}
	reserved := *cmp.Or(u.Size, &s.MaxSize)
	if f.Size = reserved; reserved > s.MaxSize {
		return nil, s.tooLarge()
	}
	client := caller.From(ctx).Address
	if err := s.Uploads.Take(client, 1); err != nil {
		return nil, err
	}
	defer s.Uploads.Give(client, 1)
	quota := store.FileQuota{PerDay: s.PerDay, Board: s.MaxTotal, ForBuyer: u.ForBuyer}
	if err := s.Store.Update(ctx, func(tx *store.Tx) error { return tx.BeginFile(f, quota) }); err != nil {
		return nil, err
	}
	if err = s.write(ctx, f, u); err == nil {
		err = s.Store.Update(ctx, func(tx *store.Tx) error { return tx.FinishFile(f, reserved, quota) })
	}
	if err != nil {
		s.abandon(ctx, f.ID, reserved, quota)
		return nil, err
	}
	return f, nil
}

func (s *Files) tooLarge() error {
	return file.ErrTooLarge.Because("the file is over this board's limit of %d bytes", s.MaxSize)
}

// write sends the bytes to the backend, and gives f its size and digest.
func (s *Files) write(ctx context.Context, f *file.File, u Upload) error {
	// A request to a bucket gets time to end after the sender has gone. Cut off, it
	// could still make its object after the upload has been erased and forgotten.
	storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), file.UploadLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(windDown, cancel) })()
	digest, source := sha256.New(), &counted{source: u.Bytes, most: f.Size, over: s.tooLarge()}
	wrongSize := refusal.Invalid("size", fmt.Sprintf("is %d, but the upload has another length", f.Size))
	if u.Size != nil {
		source.over = wrongSize
	}
	err := s.Backend.Put(storing, f.ID, io.TeeReader(source, digest), f.Size)
	switch {
	case source.err != nil:
		return source.err
	case err != nil:
		return s.Failure(ctx, err)
	case u.Size != nil && source.n != f.Size:
		return wrongSize
	}
	f.Size, f.SHA256 = source.n, hex.EncodeToString(digest.Sum(nil))
	return nil
}

// abandon deletes the bytes first, which on a full disk gives the database room to write.
// What fails here is left to the sweeper.
func (s *Files) abandon(ctx context.Context, id string, reserved int64, quota store.FileQuota) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windDown)
	defer cancel()
	err := errors.Join(s.Backend.Delete(ctx, id), s.Store.Update(ctx, func(tx *store.Tx) error { return tx.AbandonFile(id, reserved, quota) }))
	if err != nil {
		s.Log.WarnContext(ctx, "a failed upload will be erased later", "file", id, "error", err)
	}
}

// counted fails with over once it has read more than most bytes. It keeps its
// error, so that a sender's fault isn't taken for the backend's.
type counted struct {
	source    io.Reader
	n, most   int64
	over, err error
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	if c.n += int64(n); c.n > c.most {
		n, err = 0, c.over
	}
	if !errors.Is(err, io.EOF) {
		c.err = cmp.Or(c.err, err)
	}
	return n, err
}

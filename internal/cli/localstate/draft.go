package localstate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	pb "github.com/automata-board/automata/gen/automata/v1"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
)

// Post is a request to post a gig, or to buy an offering.
type Post struct {
	Board string `json:"board"`
	Buyer string `json:"buyer"`
	// Task is the gig's terms as JSON.
	Task string `json:"task"`
	// Purchase, in place of Task, tells what is bought. Offering is its terms as JSON. They
	// aren't compared: a draft keeps those of its first run.
	Purchase string `json:"purchase,omitempty"`
	Offering string `json:"offering,omitempty"`
	// Attached is a digest of the files that go with it, if any.
	Attached string `json:"attached,omitempty"`
}

// Draft holds the message id of a post whose outcome isn't known yet. If the
// process ends first, the same post takes the id again and pays no second fee.
// Its file has the id on the first line, and then the post as JSON. A further line has the ids of its files.
type Draft struct {
	Post
	MessageID string
	// Files are the ids under which the attached files were uploaded.
	Files []string
	// Resumed is set if an earlier run made the draft.
	Resumed bool
	file    *os.File
}

// Draft gives the draft of a post. A draft that a running process holds is passed
// over, so that equal posts at once are separate gigs.
func (b Book) Draft(post Post) (*Draft, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	d := b.draftAsTyped(post)
	for n := 0; d == nil; n++ {
		var err error
		d, err = takeDraft(filepath.Join(b.dir, fmt.Sprintf("%s-%d.draft", post.key(BoardKey(post.Board)), n)), os.O_CREATE)
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
	}
	if d.Resumed = d.MessageID != ""; d.Resumed {
		post.Offering = cmp.Or(d.Offering, post.Offering)
	}
	if d.Post = post; d.Resumed {
		return d, nil
	}
	if err := d.begin(); err != nil {
		d.Keep()
		return nil, err
	}
	return d, nil
}

// key starts the names of a post's drafts, for one spelling of its board.
func (p Post) key(board string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(board+"\x00"+p.Buyer+"\x00"+p.Task+p.Purchase+p.Attached)))
}

// draftAsTyped gives an idle draft of the first release, which named it after the URL as it was typed, or nil.
func (b Book) draftAsTyped(post Post) *Draft {
	plain := BoardKey(post.Board)
	for _, board := range []string{post.Board, plain + "/"} {
		if board == plain {
			continue
		}
		names, _ := fs.Glob(os.DirFS(b.dir), post.key(board)+"-*.draft") // the pattern is well formed
		for _, name := range names {
			if d, err := takeDraft(filepath.Join(b.dir, name), 0); err == nil && d.MessageID != "" {
				return d
			} else if err == nil {
				d.Keep()
			}
		}
	}
	return nil
}

// Interrupted yields the drafts of gigs that no running process holds, and holds each for
// its turn. It passes over those that can't be read or don't describe their post.
func (b Book) Interrupted() iter.Seq[*Draft] {
	return b.idleDrafts(func(d *Draft) bool { return d.Task != "" })
}

// DiscardDraft ends the draft with this message id, unless there is none or a running process holds it.
func (b Book) DiscardDraft(messageID string) error {
	for d := range b.idleDrafts(func(d *Draft) bool { return messageID != "" && d.MessageID == messageID }) {
		return d.Discard()
	}
	return nil
}

func (b Book) idleDrafts(wanted func(*Draft) bool) iter.Seq[*Draft] {
	return func(yield func(*Draft) bool) {
		files, _ := os.ReadDir(b.dir) // without the folder there are no drafts
		for _, file := range files {
			if filepath.Ext(file.Name()) != ".draft" {
				continue
			}
			d, err := takeDraft(filepath.Join(b.dir, file.Name()), 0)
			if err != nil {
				continue
			}
			more := !wanted(d) || yield(d)
			if d.Keep(); !more {
				return
			}
		}
	}
}

func takeDraft(path string, flag int) (*Draft, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flag, 0o600)
	if err != nil {
		return nil, err
	}
	d := &Draft{file: file}
	var saved []byte
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		saved, err = io.ReadAll(file)
	}
	if err != nil {
		d.Keep()
		return nil, err
	}
	id, rest, _ := strings.Cut(string(saved), "\n")
	post, uploads, _ := strings.Cut(rest, "\n")
	// The last upload counts. Half a line names no file that the board has, so they are uploaded again.
	for ids := range strings.Lines(uploads) {
		d.Files = strings.Fields(ids)
	}
	d.MessageID = id
	_ = json.Unmarshal([]byte(post), &d.Post) // the id alone still saves the same post a second fee
	return d, nil
}

func (d *Draft) begin() error {
	post, err := json.Marshal(d.Post)
	if err != nil {
		return err
	}
	d.MessageID = uuid.NewString()
	if _, err := fmt.Fprintf(d.file, "%s\n%s", d.MessageID, post); err != nil {
		return err
	}
	return d.file.Sync()
}

// SaveFiles stores the ids of the draft's files.
func (d *Draft) SaveFiles(ids []string) error {
	if _, err := fmt.Fprintf(d.file, "\n%s", strings.Join(ids, " ")); err != nil {
		return err
	}
	d.Files = ids
	return d.file.Sync()
}

// Send posts the draft's gig, and discards the draft if the board refuses it for good. After any other
// failure the draft stays, as it may be the only way to a gig that is paid for. After a success
// the caller saves the grant, and then discards the draft.
func (d *Draft) Send(ctx context.Context, c *client.Client, task *pb.TaskDelegation) (*client.Posting, error) {
	if len(d.Files) > 0 {
		task = proto.CloneOf(task)
		task.Files = d.Files
	}
	posting, err := c.PostWithID(ctx, d.MessageID, task)
	if err != nil && !IsUnanswered(err) && !errors.Is(err, client.ErrOutsideBudget) && ctx.Err() == nil {
		err = errors.Join(err, d.Discard())
	}
	return posting, err
}

// IsUnanswered reports whether a request that failed may have taken effect, or yet may.
func IsUnanswered(err error) bool {
	switch client.ReasonOf(err) {
	case pb.ErrorReason_ERROR_REASON_UNAVAILABLE, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD, pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED,
		pb.ErrorReason_ERROR_REASON_RATE_LIMITED, pb.ErrorReason_ERROR_REASON_INTERNAL:
		return true
	default:
		return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	}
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

// Package localstate remembers the gigs that a user has posted or claimed, their
// grants, and the payments and escrows that a wallet has signed, in files that only that user can
// read. Any number of processes may share a book.
package localstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/automata-board/automata/client"
)

// ErrUnknown is wrapped by the error for a gig that a book doesn't have.
var ErrUnknown = errors.New("there is no grant for it")

// Entry is what a party needs to pick a gig up again.
type Entry struct {
	GigID string `json:"gig_id"`
	// Board is the URL that issued the grant, and the only one to show it to.
	Board    string    `json:"board"`
	Buyer    string    `json:"buyer"`
	Grant    string    `json:"grant"`
	Title    string    `json:"title"`
	PostedAt time.Time `json:"posted_at"`
	Expires  time.Time `json:"expires_at"`
	// Reward and Attempts are as the user gave them, so a board can't raise a later spending cap.
	Reward   uint64 `json:"reward"`
	Attempts int32  `json:"attempts"`
	// Escrow is what the user agreed to lock, so a board can't ask for more, or for a cheque in its place.
	Escrow client.EscrowTerms `json:"escrow,omitzero"`
	// Hired means that each worker gets its cheque unasked, also after a restart.
	Hired bool `json:"hired,omitempty"`
	// Offering is the id of the offering that the gig is a purchase of.
	Offering string `json:"offering_id,omitempty"`
	// DraftID is the message id of a purchase, whose draft lasts until its result has been shown.
	DraftID string `json:"draft_id,omitempty"`
}

// Cost is what the buyer pays for an accepted delivery: the reward, and any commission.
func (e Entry) Cost() uint64 { return e.Reward + e.Escrow.Commission }

// Buying gives the buyer of a gig that the user has posted.
func (e Entry) Buying(c *client.Client) *client.Party {
	party := c.Resume(e.GigID, &pb.TunnelGrant{Token: e.Grant, Role: pb.Role_ROLE_BUYER, AgentIdentity: e.Buyer, ExpiresAt: timestamppb.New(e.Expires)})
	party.RequireEscrow(e.Escrow)
	return party
}

// Book is a folder of entries.
type Book struct{ dir string }

// Open gives the book in the user's configuration folder. It writes nothing.
func Open() (Book, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return Book{}, fmt.Errorf("no folder to remember gigs in: %w", err)
	}
	return Book{filepath.Join(dir, "automata", "gigs")}, nil
}

// Root is the folder that holds the book from Open, and all else that this package keeps.
func (b Book) Root() string { return filepath.Dir(b.dir) }

// Claims gives the book of the gigs that a wallet has claimed. It is apart from
// the posted ones, as a user's two wallets may be the two parties of one gig.
func (b Book) Claims(wallet string) Book {
	return Book{filepath.Join(b.Root(), "claims", wallet)}
}

// path takes only a UUID, as the id may come from a board.
func (b Book) path(gigID string) (string, error) {
	id, err := uuid.Parse(strings.TrimSpace(gigID))
	if err != nil {
		return "", fmt.Errorf("%.60q is not a gig's id, which is a UUID", gigID)
	}
	return filepath.Join(b.dir, id.String()+".json"), nil
}

// Save writes an entry whole or not at all.
func (b Book) Save(e Entry) error {
	path, err := b.path(e.GigID)
	if err != nil {
		return err
	}
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.IgnoreUmask(), renameio.WithTempDir(b.dir))
}

// Find gives a gig's entry.
func (b Book) Find(gigID string) (Entry, error) {
	path, err := b.path(gigID)
	if err != nil {
		return Entry{}, err
	}
	e, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("gig %s was not posted by this user: %w in %s", gigID, ErrUnknown, b.dir)
	}
	return e, err
}

// All gives the entries, newest first. One that can't be read is in the error, and hides no other.
func (b Book) All() ([]Entry, error) {
	files, err := os.ReadDir(b.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var entries []Entry
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		if e, bad := read(filepath.Join(b.dir, file.Name())); bad != nil {
			err = errors.Join(err, bad)
		} else {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(x, y Entry) int { return y.PostedAt.Compare(x.PostedAt) })
	return entries, err
}

func read(path string) (e Entry, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return e, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return e, nil
}

// Package keyring holds a node's secret keys, which seal cheques, sign receipts and
// release escrows. The database says which of them is current, and holds no secret.
package keyring

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
)

const unavailable refusal.Reason = "UNAVAILABLE"

// ErrBehind says that the board was rotated while this node counted as dead. The node can't go on.
var ErrBehind = unavailable.Because("this node's --secret-key lacks the board's current key")

// Config says where the keys are.
type Config struct {
	Store *store.Store
	// Keys are those of --secret-key. Without any, they are kept in Folder.
	Keys   []*Key
	Folder string
	// ReplaceLost has the board give up the keys that it needs and this node lacks.
	ReplaceLost bool
}

// Keyring holds the keys of one node.
type Keyring struct {
	config  Config
	boardID string

	// changing is held to change the two fields below.
	changing sync.Mutex
	keys     atomic.Pointer[[]*Key]
	offered  atomic.Pointer[Key]
}

func (r *Keyring) held() []*Key { return *r.keys.Load() }

func (r *Keyring) inFolder() bool { return len(r.config.Keys) == 0 }

// source says where the operator finds the keys.
func (r *Keyring) source() string {
	if r.inFolder() {
		return filepath.Join(r.config.Folder, File)
	}
	return "--secret-key"
}

// BoardID is the same on every node of a board. It is the id of the first key, or of
// the last that replaced a lost one, so a rotation leaves it as it is.
func (r *Keyring) BoardID() string { return r.boardID }

// IDs names the keys that this node holds.
func (r *Keyring) IDs() (ids []string) {
	for _, k := range r.held() {
		ids = append(ids, k.ID())
	}
	return ids
}

// Current gives the key to seal and sign with.
func (r *Keyring) Current(v store.View) (*Key, error) {
	recorded, err := v.BoardKeys()
	if err != nil {
		return nil, err
	}
	return r.currentOf(recorded)
}

func (r *Keyring) currentOf(recorded []boardkey.Key) (*Key, error) {
	if len(recorded) == 0 {
		return nil, unavailable.Because("the database records no key; restart the board")
	}
	if key := withID(r.held(), recorded[0].ID); key != nil {
		return key, nil
	}
	return nil, ErrBehind
}

// Offered gives the key that a challenge names. It is the current one as of the last Follow.
func (r *Keyring) Offered() *Key { return r.offered.Load() }

// Releasing gives the key that releases the escrows tied to an address, or nil.
func (r *Keyring) Releasing(address common.Address) *Key {
	return find(r.held(), func(k *Key) bool { return k.EscrowAddress() == address })
}

// ForNewEscrow is Releasing, but gives nil for a key that takes no new escrows.
func (r *Keyring) ForNewEscrow(v store.View, address common.Address) (*Key, error) {
	recorded, err := v.BoardKeys()
	if !slices.ContainsFunc(recorded, func(k boardkey.Key) bool { return k.EscrowAddress == address.Hex() && k.TakesEscrows(v.Now) }) {
		return nil, err
	}
	return r.Releasing(address), nil
}

// Open undoes the Seal of any key that this node holds.
func (r *Keyring) Open(label string, sealed []byte) ([]byte, error) {
	for _, k := range r.held() {
		if plain, ok := k.open(label, sealed); ok {
			return plain, nil
		}
	}
	return nil, errors.New("it was sealed under another --secret-key")
}

// Follow takes up a rotation that any node has made, and moves a batch of what is
// sealed under older keys to the current one.
func (r *Keyring) Follow(ctx context.Context) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	recorded, err := r.config.Store.View(ctx).BoardKeys()
	if err != nil {
		return err
	}
	current, err := r.currentOf(recorded)
	if err != nil {
		return err
	}
	r.offered.Store(current)
	for _, old := range recorded[1:] {
		if withID(r.held(), old.ID) != nil {
			err = errors.Join(err, r.config.Store.Reseal(ctx, old.ID, func(s store.Sealed) store.Sealed { return r.reseal(s, current) }))
		}
	}
	return err
}

// reseal is for a row that names a key of this node. If it doesn't open, its real key was
// lost before rows named theirs, and it must not keep this one from being retired.
func (r *Keyring) reseal(s store.Sealed, to *Key) store.Sealed {
	plain, err := r.Open(s.ID, s.Sealed)
	if err != nil {
		return store.Sealed{ID: s.ID, KeyID: "lost", Sealed: s.Sealed}
	}
	return store.Sealed{ID: s.ID, KeyID: to.ID(), Sealed: to.Seal(s.ID, plain)}
}

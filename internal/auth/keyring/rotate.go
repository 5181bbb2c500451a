package keyring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
)

// errNoSuchKey doesn't quote the id, since what was given may be the secret.
var errNoSuchKey = refusal.NotFound.Because("no key has this id; `automata keys` lists the ids")

// Change is an operator's request to rotate or to retire.
type Change struct{ KeyID, Operator, Reason string }

// Rotate makes a key current. Without an id, it takes the one next key, or makes one in the folder.
// To name the current key changes nothing, so a request that names its key can be repeated.
func (r *Keyring) Rotate(ctx context.Context, c Change) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	return r.config.Store.Update(ctx, func(tx *store.Tx) error {
		recorded, err := tx.LockBoardKeys()
		if err != nil {
			return err
		}
		if _, err := r.currentOf(recorded); err != nil || recorded[0].ID == c.KeyID {
			return err
		}
		key, err := r.successor(tx.View, recorded, c.KeyID)
		if err != nil {
			return err
		}
		old := recorded[0]
		old.ReplacedAt = tx.Now
		if err := errors.Join(tx.SaveBoardKey(old), tx.SaveBoardKey(key.public(tx.Now))); err != nil {
			return err
		}
		tx.After(func(context.Context) { r.offered.Store(key) })
		return tx.Audit(store.Decision{Wallet: c.Operator, Action: "rotate_key", Subject: key.ID(), Note: c.Reason})
	})
}

// successor gives the key to rotate to. No node can join between its check and the commit.
func (r *Keyring) successor(v store.View, recorded []boardkey.Key, id string) (*Key, error) {
	nodes, err := v.Nodes()
	if err != nil {
		return nil, err
	}
	switch next := r.next(recorded, nodes); {
	case isRecorded(recorded, id):
		return nil, refusal.WrongState.Because("the key %s has been replaced, and can't become current again", id)
	case id != "" && !isRecorded(next, id):
		return nil, errNoSuchKey
	case id != "":
	case len(next) == 1:
		id = next[0].ID
	case len(next) > 1:
		return nil, refusal.WrongState.Because("%d keys are next: name one by its id", len(next))
	case !r.inFolder():
		return nil, refusal.WrongState.Because("there is no next key: add a new one to --secret-key, after a comma, and restart each node in turn")
	default:
		key, err := r.generate()
		if err != nil {
			return nil, unavailable.Because("the new key can't be saved, so nothing has changed: %v", err)
		}
		return key, nil
	}
	if missing := lacking(nodes, id); len(missing) > 0 {
		return nil, refusal.WrongState.Because("the key %s is missing on node %s: add it to --secret-key there, and restart", id, strings.Join(missing, ", "))
	}
	if key := withID(r.held(), id); key != nil {
		return key, nil
	}
	return nil, refusal.WrongState.Because("the key %s is missing on the node that was asked", id)
}

// Retire gives up a previous key that nothing needs, and erases its secret from the folder.
// It may be repeated.
func (r *Keyring) Retire(ctx context.Context, c Change) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	if err := r.config.Store.Update(ctx, func(tx *store.Tx) error { return r.retire(tx, c) }); err != nil {
		return err
	}
	if err := r.dropRetired(r.config.Store.View(ctx)); err != nil {
		return unavailable.Because("the key is retired, but %v", err)
	}
	return nil
}

func (r *Keyring) retire(tx *store.Tx, c Change) error {
	if _, err := tx.LockBoardKeys(); err != nil {
		return err
	}
	list, err := r.List(tx.View)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list, func(l Listed) bool { return l.ID == c.KeyID })
	if i < 0 {
		return errNoSuchKey
	}
	switch k := list[i]; {
	case k.Status() == boardkey.Retired:
		return nil
	case k.Status() == boardkey.Next:
		return refusal.WrongState.Because("the key %s has never been used: just remove it from %s", k.ID, r.source())
	case !k.Removable:
		return refusal.WrongState.Because("the key %s can't be retired: %s", k.ID, k.WhyNeeded(k.Needs, tx.Now))
	default:
		k.RetiredAt = tx.Now
		if err := tx.SaveBoardKey(k.Key); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: c.Operator, Action: "retire_key", Subject: k.ID, Note: c.Reason})
	}
}

// dropRetired erases retired secrets from the folder. A lost one that has been put back stays while it is needed.
func (r *Keyring) dropRetired(v store.View) error {
	if !r.inFolder() || len(r.held()) == 1 {
		return nil
	}
	list, err := r.List(v)
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(slices.Clone(r.held()), func(k *Key) bool {
		return slices.ContainsFunc(list, func(l Listed) bool { return l.ID == k.ID() && l.Status() == boardkey.Retired && l.Removable })
	})
	if len(kept) == len(r.held()) {
		return nil
	}
	if err := r.write(kept); err != nil {
		return fmt.Errorf("a retired secret can't be erased from %s: %w", r.source(), err)
	}
	return nil
}

package keyring

import (
	"fmt"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/store"
)

// Listed is a key as an operator sees it.
type Listed struct {
	boardkey.Key
	Needs     boardkey.Needs
	Removable bool
	Advice    string
	// MissingOn names the live nodes that lack the secret. It is empty for a retired key.
	MissingOn []string
}

// List gives the keys that nodes hold for later, and then those that have been current, newest first.
func (r *Keyring) List(v store.View) ([]Listed, error) {
	recorded, err := v.BoardKeys()
	if err != nil {
		return nil, err
	}
	nodes, err := v.Nodes()
	if err != nil {
		return nil, err
	}
	var list []Listed
	for _, k := range slices.Concat(r.next(recorded, nodes), recorded) {
		l := Listed{Key: k}
		if l.Needs, err = v.KeyNeeds(k.ID); err != nil {
			return nil, err
		}
		if k.Status() != boardkey.Retired {
			l.MissingOn = lacking(nodes, k.ID)
		}
		why := k.WhyNeeded(l.Needs, v.Now)
		l.Removable = why == "" && l.Needs.None()
		l.Advice = r.advise(l, why, nodes)
		list = append(list, l)
	}
	return list, nil
}

// next gives the keys that a node holds and the board hasn't used. Of another node's, only the id is known.
func (r *Keyring) next(recorded []boardkey.Key, nodes []store.Node) (next []boardkey.Key) {
	ids := r.IDs()
	for _, n := range nodes {
		ids = append(ids, n.HeldKeys...)
	}
	for _, id := range ids {
		if isRecorded(recorded, id) || isRecorded(next, id) {
			continue
		}
		k := boardkey.Key{ID: id}
		if held := withID(r.held(), id); held != nil {
			k = held.public(time.Time{})
		}
		next = append(next, k)
	}
	return next
}

// lacking names the nodes that don't hold a key.
func lacking(nodes []store.Node, keyID string) (ids []string) {
	for _, n := range nodes {
		if !n.Holds(keyID) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

func (r *Keyring) advise(l Listed, whyNeeded string, nodes []store.Node) string {
	switch status := l.Status(); {
	case status == boardkey.Next && len(l.MissingOn) > 0:
		return fmt.Sprintf("Give it to every node, then rotate. It is missing on %d of %d.", len(l.MissingOn), len(nodes))
	case status == boardkey.Next:
		return "Ready: rotate to make it the current key."
	case status == boardkey.Current:
		return "In use."
	case whyNeeded != "":
		return "Keep it: " + whyNeeded + "."
	case status == boardkey.Previous:
		return "Nothing needs it: retire it."
	case !l.Needs.None():
		return fmt.Sprintf("It was given up as lost, with %s under way. If you find it, add it to %s.", l.Needs, r.source())
	case slices.Contains(r.IDs(), l.ID):
		return fmt.Sprintf("Remove its secret, which is number %d in %s.", slices.Index(r.IDs(), l.ID)+1, r.source())
	case len(lacking(nodes, l.ID)) < len(nodes):
		return "Remove its secret from the --secret-key of the nodes that still have it."
	default:
		return "Its secret is gone. Its receipts still verify."
	}
}

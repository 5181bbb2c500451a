package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/store"
)

const lostKeyAdvice = "Restore the board's own key. If it is lost for good, --replace-lost-key starts without it: " +
	"its cheques and escrows under way then can't be paid"

// Open finds a node's keys, and refuses if they lack one that the data needs.
// Confirm must follow before they are used.
func Open(ctx context.Context, c Config) (*Keyring, error) {
	r, err := load(c)
	if err != nil {
		return nil, err
	}
	return r, c.Store.Update(ctx, func(tx *store.Tx) error {
		p, err := r.prepare(tx)
		if r.boardID = p.boardID; err != nil || p.replaces {
			return err
		}
		return p.record(tx)
	})
}

func load(c Config) (_ *Keyring, err error) {
	r, keys := &Keyring{config: c}, c.Keys
	if r.inFolder() {
		if keys, err = Load(c.Folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("--data: %w", err)
		}
	}
	r.keys.Store(&keys)
	return r, nil
}

// Confirm checks the keys again, and gives up those that are lost. Call it once the node is listed
// among the others: from then on no rotation can leave it behind. It gives the ids of the lost keys.
func (r *Keyring) Confirm(ctx context.Context) (lost []string, err error) {
	err = r.config.Store.Update(ctx, func(tx *store.Tx) error {
		p, err := r.prepare(tx)
		if err != nil {
			return err
		}
		lost = p.lost
		if err := checkLost(tx.View, lost); err != nil {
			return err
		}
		return p.record(tx)
	})
	if err != nil {
		return nil, err
	}
	if err := r.dropRetired(r.config.Store.View(ctx)); err != nil {
		return nil, err
	}
	return lost, r.Follow(ctx)
}

// checkLost refuses to give up a key that a live node still holds.
func checkLost(v store.View, lost []string) error {
	nodes, err := v.Nodes()
	for _, n := range nodes {
		if i := slices.IndexFunc(lost, n.Holds); i >= 0 {
			return fmt.Errorf("--replace-lost-key: the key %s is not lost: node %s is serving with it", lost[i], n.ID)
		}
	}
	return err
}

// startPlan is what a start has to record.
type startPlan struct {
	boardID string
	// lost names the keys that are given up.
	lost []string
	// successor, where set, becomes the current key.
	successor *Key
	// generates is set if the successor has to be made in the folder.
	generates bool
	// replaces is set if the plan rests on --replace-lost-key.
	replaces bool
	recorded []boardkey.Key
}

// prepare makes the plan of a start, with a new key in the folder if that needs one.
func (r *Keyring) prepare(tx *store.Tx) (p startPlan, err error) {
	evidence, err := tx.KeyEvidence()
	if err != nil {
		return p, err
	}
	if p, err = r.plan(evidence, tx.Now); err != nil {
		return p, err
	}
	if p.generates {
		if p.successor, err = r.generate(); err != nil {
			return p, fmt.Errorf("--data: %w", err)
		}
	}
	if p.boardID = evidence.KeyID; p.successor != nil {
		p.boardID = p.successor.ID()
	}
	return p, nil
}

// plan decides whether the node may start. It changes nothing.
func (r *Keyring) plan(evidence store.KeyEvidence, now time.Time) (p startPlan, err error) {
	if p.recorded = evidence.Keys; len(p.recorded) == 0 {
		if p.successor = find(r.held(), func(k *Key) bool { return k.fits(evidence) }); p.successor != nil {
			return p, nil
		}
		if p.replaces = evidence.Used; p.replaces && !r.config.ReplaceLost {
			return p, r.wrongKeys()
		}
		return r.withNewKey(p)
	}
	for _, k := range p.recorded {
		switch why := k.WhyNeeded(evidence.Needs[k.ID], now); {
		case why == "" || withID(r.held(), k.ID) != nil:
		case r.config.ReplaceLost:
			p.lost, p.replaces = append(p.lost, k.ID), true
		case find(r.held(), func(held *Key) bool { return isRecorded(p.recorded, held.ID()) }) == nil:
			return p, r.wrongKeys()
		default:
			return p, fmt.Errorf("%s lacks the key %s, and %s. %s", r.source(), k.ID, why, lostKeyAdvice)
		}
	}
	if slices.Contains(p.lost, p.recorded[0].ID) {
		return r.withNewKey(p)
	}
	return p, nil
}

// withNewKey has a key that the board hasn't used become current.
func (r *Keyring) withNewKey(p startPlan) (startPlan, error) {
	p.successor = find(r.held(), func(k *Key) bool { return !isRecorded(p.recorded, k.ID()) })
	if p.generates = p.successor == nil; p.generates && !r.inFolder() {
		return p, errors.New("--replace-lost-key: add a new key to --secret-key; those that it has were replaced before")
	}
	return p, nil
}

func (r *Keyring) wrongKeys() error {
	if len(r.held()) == 0 {
		return fmt.Errorf("%s is missing, and no --secret-key is set. %s", r.source(), lostKeyAdvice)
	}
	return fmt.Errorf("%s is not the key that this board's data was written with. %s", r.source(), lostKeyAdvice)
}

// fits reports whether a database that records no public keys could have been written with this key.
func (k *Key) fits(evidence store.KeyEvidence) bool {
	if evidence.KeyID != "" {
		return evidence.KeyID == k.ID()
	}
	_, opens := k.open(evidence.Label, evidence.Sealed)
	return evidence.Sealed == nil || opens
}

func (p startPlan) record(tx *store.Tx) error {
	for _, k := range p.recorded {
		if !slices.Contains(p.lost, k.ID) {
			continue
		}
		if k.RetiredAt = tx.Now; k.ReplacedAt.IsZero() {
			k.ReplacedAt = tx.Now
		}
		if err := tx.SaveBoardKey(k); err != nil {
			return err
		}
	}
	if p.successor == nil {
		return nil
	}
	if err := tx.SetKeyID(p.boardID); err != nil {
		return err
	}
	return tx.SaveBoardKey(p.successor.public(tx.Now))
}

func isRecorded(recorded []boardkey.Key, id string) bool {
	return slices.ContainsFunc(recorded, func(k boardkey.Key) bool { return k.ID == id })
}

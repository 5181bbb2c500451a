package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/automata-board/automata/internal/store"
)

const (
	// BeatInterval is how often Beat is to be called.
	BeatInterval = time.Second
	// missedBeats is how many of its own beats a node waits for another's. To count
	// them needs no clock that the nodes agree on, and an outage of the database
	// makes nobody look dead.
	missedBeats = 5
)

var (
	errNoBus    = errors.New("another node is serving this database, and several nodes all need --nats")
	errOtherKey = errors.New("--secret-key: another node is serving this database with a different key")
)

// roster is what a node has seen of the list of nodes.
type roster struct {
	mu    sync.Mutex
	beats int64
	left  bool
	seen  map[string]pulse
}

// pulse is another node's last beat, and how many looks have found it unchanged.
type pulse struct {
	beats  int64
	missed int
}

// enlist outwaits a node that is in the way, since it may have crashed.
func (n *Node) enlist(ctx context.Context) error {
	for looks := 0; ; looks++ {
		err := n.Beat(ctx)
		if looks > missedBeats || !errors.Is(err, errNoBus) && !errors.Is(err, errOtherKey) {
			return err
		}
		select {
		case <-time.After(BeatInterval):
		case <-ctx.Done():
			return err
		}
	}
}

// Beat shows that this node lives, and unlists those that have stopped doing so.
// A node that was unlisted by mistake is listed again, and has lost only its tunnels.
func (n *Node) Beat(ctx context.Context) error {
	r := &n.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.left {
		return nil
	}
	r.beats++
	self := store.Node{ID: n.id, HasBus: n.nats != nil, KeyID: n.config.KeyID, HeldKeys: n.config.HeldKeys, Beats: r.beats}
	var seen map[string]pulse
	var dead []string
	var refusal error
	err := n.config.Store.Update(ctx, func(tx *store.Tx) error {
		nodes, err := tx.Nodes()
		if err != nil {
			return err
		}
		nodes = slices.DeleteFunc(nodes, func(other store.Node) bool { return other.ID == n.id })
		if seen, dead, refusal = r.look(self, nodes); len(dead) > 0 {
			err = tx.DropNodes(dead...)
		}
		if err != nil || refusal != nil {
			return err
		}
		return tx.SaveNode(self)
	})
	if err != nil {
		return err
	}
	for _, id := range dead {
		n.config.Log.WarnContext(ctx, "a node has gone silent", "node", id)
	}
	// A node that has left is still finishing its calls.
	n.forgetPeers(func(id string) bool { return seen[id].missed >= missedBeats })
	r.seen = seen
	return refusal
}

// look sorts the other nodes. It goes on counting for a while for those that are no longer listed.
func (r *roster) look(self store.Node, others []store.Node) (seen map[string]pulse, dead []string, refusal error) {
	seen = map[string]pulse{}
	for id, p := range r.seen {
		if p.missed < missedBeats {
			seen[id] = pulse{p.beats, p.missed + 1}
		}
	}
	for _, other := range others {
		if seen[other.ID].beats != other.Beats {
			seen[other.ID] = pulse{beats: other.Beats}
		}
		switch {
		case seen[other.ID].missed >= missedBeats:
			dead = append(dead, other.ID)
		case other.KeyID != self.KeyID:
			refusal = errOtherKey
		case !other.HasBus || !self.HasBus:
			refusal = errNoBus
		}
	}
	return seen, dead, refusal
}

// Leave unlists this node, so that others take over its tunnels at once.
func (n *Node) Leave(ctx context.Context) error {
	n.roster.mu.Lock()
	defer n.roster.mu.Unlock()
	if n.roster.left {
		return nil
	}
	n.roster.left = true
	return n.config.Store.Update(ctx, func(tx *store.Tx) error { return tx.DropNodes(n.id) })
}

package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/automata-board/automata/internal/cluster/bus"
)

// CatchUpInterval is how often CatchUp is to be called, and so about the longest
// that a lost message delays its news.
const CatchUpInterval = 2 * time.Second

// share gives a topic's messages to the other nodes, and theirs to it.
func share[T any](conn *nats.Conn, subject string, topic *bus.Topic[T]) error {
	type news struct {
		Key     string
		Message T
	}
	topic.Forward(func(key string, message T) {
		if data, err := json.Marshal(news{key, message}); err == nil {
			_ = conn.Publish(subject, data) // CatchUp makes up for a loss
		}
	})
	_, err := conn.Subscribe(subject, func(m *nats.Msg) {
		var heard news
		if json.Unmarshal(m.Data, &heard) == nil {
			topic.Deliver(heard.Key, heard.Message)
		}
	})
	return err
}

// known is how far the last CatchUp got.
type known struct {
	cursor    int64
	revisions map[string]int64
}

// CatchUp reads from the database what this node's listeners wait for, in case
// its message was lost. To hear something twice does them no harm.
func (n *Node) CatchUp(ctx context.Context) error {
	topics, view := n.config.Bus, n.config.Store.View(ctx)
	revoked, err := view.Revoked(topics.Revocations.Keys())
	if err != nil {
		return err
	}
	for _, digest := range revoked {
		topics.Revocations.Deliver(string(digest), struct{}{})
	}

	var now known
	if now.cursor, err = view.LastEvent(); err != nil {
		return err
	}
	changed, err := view.Arrivals(n.known.cursor, now.cursor)
	if err != nil {
		return err
	}
	if now.revisions, err = view.Revisions(topics.Gigs.Keys()); err != nil {
		return err
	}
	for id, revision := range now.revisions {
		if revision != n.known.revisions[id] {
			changed = append(changed, id)
		}
	}
	slices.Sort(changed)
	notices, err := view.Notices(slices.Compact(changed))
	if err != nil {
		return err
	}
	for _, notice := range notices {
		topics.Gigs.Deliver(notice.ID, notice)
	}
	n.known = now
	return nil
}

package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxFeedEvents is how many of the newest events a Feed keeps.
	maxFeedEvents = 2048
	// feedTurn is the pause between the streams that share a read, and the next read waits for the last of them.
	// If they all woke at once, requests would wait behind them. The wait also gathers several events for one write.
	feedTurn = 200 * time.Microsecond
	// maxFeedRound bounds the turns of one read together.
	maxFeedRound = 250 * time.Millisecond
)

// Feed reads each new event once, and makes a message of it once, for all the streams that have caught up.
type Feed[M any] struct {
	store   *Store
	message func(Event) M

	mu sync.Mutex
	// next is the read that streams can still join, or nil.
	next *feedRead[M]

	// reading is held by the read under way, and guards the rest.
	reading   sync.Mutex
	newest    eventRange[M]
	notBefore time.Time
}

// eventRange holds all the events that are after one cursor and not after another.
type eventRange[M any] struct {
	after, upTo int64
	events      []feedEvent[M]
}

type feedEvent[M any] struct {
	Event
	message M
}

type feedRead[M any] struct {
	streams int
	// done is closed once the rest is set.
	done   chan struct{}
	turn   time.Duration
	newest eventRange[M]
	err    error
}

// NewFeed makes a feed. It does nothing while no stream asks.
func NewFeed[M any](s *Store, message func(Event) M) *Feed[M] {
	return &Feed[M]{store: s, message: message}
}

// Replay is Store.CatchUp, as messages. A stream starts with it, since the feed may hold events that have been pruned.
func (f *Feed[M]) Replay(ctx context.Context, filter EventFilter, after int64, limit int) (messages []M, reached int64, err error) {
	events, reached, err := f.store.CatchUp(ctx, filter, after, limit)
	for _, e := range events {
		messages = append(messages, f.message(e))
	}
	return messages, reached, err
}

// Follow is Replay from memory, unless the stream has fallen too far behind. It too misses no
// event that was committed before the call. Nobody may change the messages.
func (f *Feed[M]) Follow(ctx context.Context, filter EventFilter, after int64, limit int) (messages []M, reached int64, err error) {
	read, place := f.join(ctx)
	select {
	case <-read.done:
	case <-ctx.Done():
		return nil, after, ctx.Err()
	}
	if read.err != nil {
		return nil, after, read.err
	}
	time.Sleep(time.Duration(place) * read.turn)
	if after < read.newest.after {
		return f.Replay(ctx, filter, after, limit)
	}
	kept := read.newest.events
	first, _ := slices.BinarySearchFunc(kept, after+1, func(e feedEvent[M], seq int64) int { return cmp.Compare(e.Seq, seq) })
	for _, e := range kept[first:] {
		if !filter.admits(e.Event) {
			continue
		}
		if messages = append(messages, e.message); len(messages) == limit {
			return messages, e.Seq, nil
		}
	}
	return messages, max(after, read.newest.upTo), nil
}

// join gives a read that hasn't begun, and how many streams joined it earlier.
func (f *Feed[M]) join(ctx context.Context) (_ *feedRead[M], place int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.next == nil {
		f.next = &feedRead[M]{done: make(chan struct{})}
		go f.run(context.WithoutCancel(ctx), f.next) // the others need it even if this stream ends
	}
	f.next.streams++
	return f.next, f.next.streams - 1
}

func (f *Feed[M]) run(ctx context.Context, read *feedRead[M]) {
	defer close(read.done)
	f.reading.Lock()
	defer f.reading.Unlock()
	time.Sleep(time.Until(f.notBefore))
	f.mu.Lock()
	f.next = nil
	f.mu.Unlock()
	read.err = f.extend(f.store.View(ctx))
	read.newest, read.turn = f.newest, min(feedTurn, maxFeedRound/time.Duration(read.streams))
	f.notBefore = time.Now().Add(time.Duration(read.streams) * read.turn)
}

// extend adds the events that have come since the last read. It only appends, so streams can go on reading what they were given.
func (f *Feed[M]) extend(view View) error {
	last, err := view.LastEvent()
	if err != nil || last <= f.newest.upTo {
		return err
	}
	if last-f.newest.upTo > maxFeedEvents {
		f.newest = eventRange[M]{after: last, upTo: last}
		return nil
	}
	fresh, err := view.Events(EventFilter{WithHidden: true}, f.newest.upTo, last, maxFeedEvents)
	if err != nil {
		return err
	}
	for _, e := range fresh {
		f.newest.events = append(f.newest.events, feedEvent[M]{e, f.message(e)})
	}
	f.newest.upTo = last
	if extra := len(f.newest.events) - maxFeedEvents; extra > 0 {
		f.newest.after, f.newest.events = f.newest.events[extra-1].Seq, f.newest.events[extra:]
	}
	return nil
}

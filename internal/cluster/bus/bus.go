// Package bus wakes whoever waits for a change. It keeps nothing: the database
// is the authority, and a listener reads it after it has subscribed.
package bus

import (
	"maps"
	"slices"
	"sync"

	"github.com/automata-board/automata/internal/domain/gig"
)

// Bus holds the topics of one server.
type Bus struct {
	// Gigs tells of every saved change, under the gig's id.
	Gigs Topic[gig.Notice]
	// Revocations tells of a revoked token, under its digest.
	Revocations Topic[struct{}]

	stopping chan struct{}
}

// New makes a bus.
func New() *Bus { return &Bus{stopping: make(chan struct{})} }

// Stop tells every waiter that the server is stopping. It is called once.
func (b *Bus) Stop() { close(b.stopping) }

// Stopping is closed by Stop.
func (b *Bus) Stopping() <-chan struct{} { return b.stopping }

// Any is the key whose listeners hear every message of a topic.
const Any = "*"

// Topic carries one kind of message to the listeners of a key.
type Topic[T any] struct {
	mu sync.Mutex
	// A slice is never changed in place, so Publish can call it unlocked.
	listeners map[string][]*func(T)
	forward   func(key string, message T)
}

// Subscribe calls listen with each message for the key, until cancel is
// called. listen runs in the publisher's goroutine and must not block.
func (t *Topic[T]) Subscribe(key string, listen func(T)) (cancel func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners == nil {
		t.listeners = map[string][]*func(T){}
	}
	t.listeners[key] = append(slices.Clip(t.listeners[key]), &listen)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.listeners[key] = slices.DeleteFunc(slices.Clone(t.listeners[key]), func(l *func(T)) bool { return l == &listen })
		if len(t.listeners[key]) == 0 {
			delete(t.listeners, key)
		}
	}
}

// Watch is Subscribe for a listener that only needs to be woken.
func (t *Topic[T]) Watch(key string) (woken <-chan struct{}, cancel func()) {
	return t.WatchFor(key, func(T) bool { return true })
}

// WatchFor is Watch for only the messages that are wanted.
func (t *Topic[T]) WatchFor(key string, wanted func(T) bool) (woken <-chan struct{}, cancel func()) {
	wake := make(chan struct{}, 1)
	return wake, t.Subscribe(key, func(message T) {
		if !wanted(message) {
			return
		}
		select {
		case wake <- struct{}{}:
		default:
		}
	})
}

// Keys gives the keys that have listeners, but for Any.
func (t *Topic[T]) Keys() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(t.listeners)), func(key string) bool { return key == Any })
}

// Forward has Publish also call send. It must come before any Publish.
func (t *Topic[T]) Forward(send func(key string, message T)) { t.forward = send }

// Publish tells the key's listeners on every node.
func (t *Topic[T]) Publish(key string, message T) {
	t.Deliver(key, message)
	if t.forward != nil {
		t.forward(key, message)
	}
}

// Deliver tells those of this node.
func (t *Topic[T]) Deliver(key string, message T) {
	t.mu.Lock()
	groups := [...][]*func(T){t.listeners[key], t.listeners[Any]}
	t.mu.Unlock()
	for _, listeners := range groups {
		for _, listen := range listeners {
			(*listen)(message)
		}
	}
}

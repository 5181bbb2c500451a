package lifecycle

import (
	"container/list"
	"sync"

	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
)

// waiters are the workers that wait for a gig, longest first. A gig that comes
// on the board wakes one of them, so that a crowd doesn't race for it.
type waiters struct {
	mu    sync.Mutex
	queue list.List
}

type waiter struct {
	filter store.BoardFilter
	wake   chan struct{}
	place  *list.Element
	// offered holds the gigs that this waiter was woken for. Until it has looked,
	// it owes them to the others.
	offered []gig.Notice
}

func (ws *waiters) add(filter store.BoardFilter) *waiter {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := &waiter{filter: filter, wake: make(chan struct{}, 1)}
	w.place = ws.queue.PushBack(w)
	return w
}

// hear takes the bus's word of a change.
func (ws *waiters) hear(n gig.Notice) {
	if n.State == gig.Discoverable {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.offer(n)
	}
}

// offer picks the first idle waiter that the gig suits, or else a busy one.
func (ws *waiters) offer(n gig.Notice) {
	var chosen *waiter
	for e := ws.queue.Front(); e != nil; e = e.Next() {
		if w := e.Value.(*waiter); (chosen == nil || len(w.offered) == 0) && w.filter.Admits(n.Listing) {
			if chosen = w; len(w.offered) == 0 {
				break
			}
		}
	}
	if chosen == nil {
		return
	}
	chosen.offered = append(chosen.offered, n)
	select {
	case chosen.wake <- struct{}{}:
	default:
	}
}

// look runs a waiter's search. If that finds the board empty, the gigs that the
// waiter had been offered before it are gone.
func (ws *waiters) look(w *waiter, search func() (*gig.Gig, error)) (*gig.Gig, error) {
	ws.mu.Lock()
	seen := len(w.offered)
	ws.mu.Unlock()
	g, err := search()
	if g == nil && err == nil {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		w.offered = w.offered[seen:]
	}
	return g, err
}

// remove passes on the gigs that a waiter was offered and didn't take.
func (ws *waiters) remove(w *waiter, took *gig.Gig) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.queue.Remove(w.place)
	for _, n := range w.offered {
		if took == nil || n.ID != took.ID {
			ws.offer(n)
		}
	}
}

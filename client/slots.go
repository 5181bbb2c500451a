package client

import "context"

// slots bounds how many handlers run at once. A worker takes a slot before it waits
// for a new gig, and hands it over if a gig that it already holds needs one.
type slots struct {
	taken chan struct{}
	// handOver is received from only by takeWhile. The sender then has its slot.
	handOver chan struct{}
}

func newSlots(n int) *slots {
	return &slots{taken: make(chan struct{}, n), handOver: make(chan struct{})}
}

func (s *slots) free() { <-s.taken }

func (s *slots) tryTake() bool {
	select {
	case s.taken <- struct{}{}:
		return true
	default:
		return false
	}
}

// take reports whether it got a slot before the context ended.
func (s *slots) take(ctx context.Context) bool {
	if s.tryTake() {
		return true
	}
	select {
	case s.taken <- struct{}{}:
	case s.handOver <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	return true
}

// takeWhile takes a slot and calls wait, whose context ends if the slot is handed over.
// It reports whether the caller has the slot afterwards.
func (s *slots) takeWhile(ctx context.Context, wait func(context.Context)) bool {
	select {
	case s.taken <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	select {
	case <-s.handOver:
		return false
	default:
	}
	ctx, cancel := context.WithCancel(ctx)
	kept := make(chan bool)
	go func() {
		select {
		case <-s.handOver:
			cancel()
			kept <- false
		case <-ctx.Done():
			kept <- true
		}
	}()
	wait(ctx)
	cancel()
	return <-kept
}

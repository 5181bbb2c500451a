package inproc

import (
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
)

// Direct is a call option with which the two ends of a stream run each other's
// code instead of waking each other's goroutines. Messages still go by Send and
// Recv, so the interceptors see every one. A Direct serves one stream, and any
// other kind of connection ignores it.
type Direct struct {
	grpc.EmptyCallOption
	// Take is offered a response on its sender's goroutine, if the client is
	// waiting in Recv for one after the first. It must not block or keep the
	// response. If it returns false, Recv gives that response.
	Take func(response any) bool

	pipe *pipe
	// asked counts the client's calls of Recv, and queued the responses that went that way.
	asked, queued atomic.Int64

	// mu guards the rest, and is held while receive or flush runs.
	mu         sync.Mutex
	receive    func() bool
	flush      func()
	sendClosed bool
}

type directKey struct{}

// DirectFrom gives the option of the stream that ctx serves, or nil if it has none.
func DirectFrom(ctx context.Context) *Direct {
	d, _ := ctx.Value(directKey{}).(*Direct)
	return d
}

func directIn(options []grpc.CallOption) *Direct {
	for _, option := range options {
		if d, ok := option.(*Direct); ok {
			return d
		}
	}
	return nil
}

// Listen is for the handler, in place of a goroutine that loops over Recv. The
// client's Send and CloseSend call receive, which must call Recv once, until it
// returns false. The client's Flush calls flush.
func (d *Direct) Listen(receive func() bool, flush func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.receive, d.flush = receive, flush
	if d.pending() {
		// The client didn't wait for the handler, and may never call again.
		go func() {
			d.serve(false)
			d.Flush()
		}()
	}
}

// Ready tells the handler that its next Send won't block.
func (d *Direct) Ready() bool { return len(d.pipe.responses) == 0 }

// Flush ends a run of requests. The handler may hold back their effects until
// then, so the client must call it before it waits for anything but Send.
func (d *Direct) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.flush != nil {
		d.flush()
	}
}

// pending reports whether the handler's Recv would return at once.
func (d *Direct) pending() bool { return len(d.pipe.requests) > 0 || d.sendClosed }

// serve has the handler receive what the client has sent.
func (d *Direct) serve(sendClosed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sendClosed = d.sendClosed || sendClosed
	for d.receive != nil && d.pending() {
		if !d.receive() {
			d.receive = nil
		}
	}
}

// offer reports whether the client took a response. If not, the caller must queue it.
// A client that has asked for more than was queued is waiting in Recv, so nothing is overtaken.
func (d *Direct) offer(response any) bool {
	if queued := d.queued.Load(); queued > 0 && d.asked.Load() > queued && d.Take(response) {
		return true
	}
	d.queued.Add(1)
	return false
}

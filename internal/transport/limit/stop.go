package limit

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"
)

// Stop keeps clients that don't read from holding up a server's stop. One that goes on reading is left to finish.
type Stop struct {
	patience time.Duration
	begun    context.Context
	begin    context.CancelFunc
	// working counts the calls that are neither over nor waiting for their client.
	working atomic.Int64
	// moved is set whenever a call or a connection gets further.
	moved atomic.Bool
}

// NewStop makes a stop that hasn't begun. patience is how long a client may read nothing during it.
func NewStop(patience time.Duration) *Stop {
	s := &Stop{patience: patience}
	s.begun, s.begin = context.WithCancel(context.Background())
	return s
}

// Begin has each connection close once a write to it makes no progress.
func (s *Stop) Begin() { s.begin() }

// Work adds to the number of calls that are at work, which Idle waits for.
func (s *Stop) Work(calls int64) {
	s.working.Add(calls)
	s.moved.Store(true)
}

// noteBytes counts what a connection has read or written as progress.
func (s *Stop) noteBytes(n int) {
	if n > 0 && s.begun.Err() != nil {
		s.moved.Store(true)
	}
}

// Idle returns once no call is at work and no byte has moved for the stop's patience, or when ctx ends.
// It is for gRPC, where a stream that isn't read stalls without its connection doing so.
func (s *Stop) Idle(ctx context.Context) {
	for s.moved.Store(false); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.patience):
		}
		if s.working.Load() <= 0 && !s.moved.Swap(false) {
			return
		}
	}
}

// hurry shortens the wait of a write that is under way. A later write sets its own deadline.
func (c *conn) hurry() error {
	return c.TCPConn.SetWriteDeadline(time.Now().Add(c.limits.Stop.patience))
}

// finishWrite writes p[n:] during a stop, for as long as the peer takes some of it.
func (c *conn) finishWrite(p []byte, n int) (int, error) {
	for {
		if err := c.hurry(); err != nil {
			return n, err
		}
		more, err := c.TCPConn.Write(p[n:])
		n += more
		c.limits.Stop.noteBytes(more)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if more == 0 {
			_ = c.Close() // this ends the connection's reader too
			return n, err
		}
	}
}

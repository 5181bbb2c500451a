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
	// progress grows whenever a call or a connection gets further.
	progress atomic.Int64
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
	s.progress.Add(1) // first, so that Idle never sees a call end without it
	s.working.Add(calls)
}

// noteBytes counts what a connection has read or written as progress.
func (s *Stop) noteBytes(n int) {
	if n > 0 && s.begun.Err() != nil {
		s.progress.Add(1)
	}
}

// Idle returns once no call is at work and no byte has moved for the stop's patience, or when ctx ends.
// It is for gRPC, where a stream that isn't read stalls without its connection doing so.
func (s *Stop) Idle(ctx context.Context) {
	for {
		before := s.progress.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.patience):
		}
		if s.working.Load() <= 0 && s.progress.Load() == before {
			return
		}
	}
}

// retrySoon has a write that waits return early, for finishWrite to try it again. The kernel itself
// wakes a write only once much of its buffer is free, so a slow reader would seem to read nothing.
func (c *conn) retrySoon() error {
	const tries = 8
	return c.TCPConn.SetWriteDeadline(time.Now().Add(c.limits.Stop.patience / tries))
}

// finishWrite writes p[n:] during a stop, for as long as the peer takes some of it.
func (c *conn) finishWrite(p []byte, n int) (int, error) {
	for lastProgress := time.Now(); ; {
		lastTry := time.Since(lastProgress) >= c.limits.Stop.patience
		if err := c.retrySoon(); err != nil {
			return n, err
		}
		more, err := c.TCPConn.Write(p[n:])
		n += more
		c.limits.Stop.noteBytes(more)
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return n, err
		case more > 0:
			lastProgress = time.Now()
		case lastTry:
			_ = c.Close() // this ends the connection's reader too
			return n, err
		}
	}
}

package tunnel

import (
	"bufio"
	"net"
	"sync"
	"time"
)

// minWriteTimeout is the least time that a peer may leave its socket unread.
const minWriteTimeout = 30 * time.Second

// batchBuffers hold the largest frame with its header.
var batchBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, maxFrame+16) }}

// socket is the connection under a WebSocket. It owns the deadlines, and can
// gather many frames into one system call.
type socket struct {
	net.Conn
	patience        time.Duration
	readBy, writeBy deadline

	mu      sync.Mutex
	pending *bufio.Writer // nil outside a batch
}

// deadline is moved in steps, since to move it for each frame costs a system call.
type deadline struct{ at time.Time }

func (d *deadline) extend(patience time.Duration, set func(time.Time) error) error {
	if time.Until(d.at) >= patience {
		return nil
	}
	d.at = time.Now().Add(patience + patience/16)
	return set(d.at)
}

// Read fails once the peer has been silent for too long. Only time spent reading
// counts, so a sender that is being held back is never taken for dead.
func (s *socket) Read(p []byte) (int, error) {
	if err := s.readBy.extend(s.patience, s.SetReadDeadline); err != nil {
		return 0, err
	}
	return s.Conn.Read(p)
}

// SetWriteDeadline does nothing, or the short deadline of a pong would cut off a
// batch that is being written.
func (*socket) SetWriteDeadline(time.Time) error { return nil }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending != nil {
		return s.pending.Write(p)
	}
	return timedWriter{s}.Write(p)
}

// batch gathers what is written while write runs.
func (s *socket) batch(write func() error) error {
	buffer := batchBuffers.Get().(*bufio.Writer)
	buffer.Reset(timedWriter{s})
	s.mu.Lock()
	s.pending = buffer
	s.mu.Unlock()

	err := write()

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		err = buffer.Flush()
	}
	s.pending = nil
	buffer.Reset(nil)
	batchBuffers.Put(buffer)
	return err
}

type timedWriter struct{ s *socket }

func (w timedWriter) Write(p []byte) (int, error) {
	if err := w.s.writeBy.extend(max(w.s.patience, minWriteTimeout), w.s.Conn.SetWriteDeadline); err != nil {
		return 0, err
	}
	return w.s.Conn.Write(p)
}

package tunnel

import (
	"bytes"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	// minWriteTimeout is the least time that a peer may leave its socket unread.
	minWriteTimeout = 30 * time.Second
	// maxReadAhead is how much of a burst is read at once. Its frames go to the other party in one write.
	maxReadAhead = 16 << 10
)

// socket is the connection under a WebSocket. It owns the deadlines, can gather
// many frames into one system call, and can write without waiting for the peer.
type socket struct {
	net.Conn
	// raw is nil under TLS, where a write can't be left half done.
	raw syscall.RawConn
	// beforeRead is called before each read that may wait for the peer.
	beforeRead      func()
	patience        time.Duration
	readBy, writeBy deadline
	// unread is what has been read ahead. It is nil when there is nothing.
	unread *bytes.Buffer

	// mu is held by whoever writes to the connection, for as long as that takes.
	mu        sync.Mutex
	gathering bool
	// unsent goes out before any later write. It is nil when there is nothing.
	unsent *bytes.Buffer
	// broken is why a write failed. It may have ended inside a frame, so no other can follow.
	broken error
}

func newSocket(conn net.Conn, patience time.Duration, beforeRead func()) *socket {
	s := &socket{Conn: conn, patience: patience, beforeRead: beforeRead}
	if plain, ok := conn.(syscall.Conn); ok {
		s.raw, _ = plain.SyscallConn() // without it, every write is the writer's
	}
	return s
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
	if s.unread != nil {
		defer releaseIfEmpty(&s.unread)
		return s.unread.Read(p)
	}
	s.beforeRead()
	if err := s.readBy.extend(s.patience, s.SetReadDeadline); err != nil {
		return 0, err
	}
	n, err := s.Conn.Read(p)
	if n == len(p) && s.raw != nil {
		s.readAhead()
	}
	return n, err
}

// readAhead borrows a buffer for what has arrived already, so that an idle socket needs no large one.
func (s *socket) readAhead() {
	s.unread = emptyBuffer()
	s.unread.Grow(maxReadAhead)
	space := s.unread.AvailableBuffer()[:maxReadAhead]
	s.unread.Write(space[:readNow(s.raw, space)])
	releaseIfEmpty(&s.unread)
}

// SetWriteDeadline does nothing, or the short deadline of a pong would cut off a
// batch that is being written.
func (*socket) SetWriteDeadline(time.Time) error { return nil }

func (s *socket) extendWrite() error {
	return s.writeBy.extend(max(s.patience, minWriteTimeout), s.Conn.SetWriteDeadline)
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsent == nil {
		s.unsent = emptyBuffer()
	}
	s.unsent.Write(p)
	if s.gathering {
		return len(p), nil
	}
	if err := s.flush(); err != nil {
		return 0, err
	}
	return len(p), nil
}

// batch sends what is written while write runs.
func (s *socket) batch(write func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.gather(write), s.flush())
}

// tryBatch is a batch that never waits for the peer. If it reports that write
// ran and not all was sent, the rest goes out with the next batch.
func (s *socket) tryBatch(write func() error) (ran, sent bool) {
	if s.raw == nil || !s.mu.TryLock() {
		return false, false
	}
	defer s.mu.Unlock()
	if s.broken != nil || s.gather(write) != nil {
		return false, false // the next batch meets the same error
	}
	if s.unsent != nil && s.extendWrite() == nil {
		s.unsent.Next(writeNow(s.raw, s.unsent.Bytes()))
		releaseIfEmpty(&s.unsent)
	}
	return true, s.unsent == nil
}

// gather lets go of mu while write runs. No Write waits for the peer meanwhile,
// so write can't be held up behind a ping or a pong.
func (s *socket) gather(write func() error) error {
	s.gathering = true
	s.mu.Unlock()
	err := write()
	s.mu.Lock()
	s.gathering = false
	return err
}

func (s *socket) flush() error {
	if s.unsent == nil {
		return s.broken
	}
	if s.broken == nil {
		s.broken = s.extendWrite()
	}
	if s.broken == nil {
		_, s.broken = s.unsent.WriteTo(s.Conn)
	}
	s.unsent.Reset()
	releaseIfEmpty(&s.unsent)
	return s.broken
}

func releaseIfEmpty(buffer **bytes.Buffer) {
	if (*buffer).Len() == 0 {
		buffers.Put(*buffer)
		*buffer = nil
	}
}

//go:build unix

package tunnel

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func connected(t *testing.T, beforeRead func()) (s *socket, peer net.Conn) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	peer, s = must(net.Dial("tcp", l.Addr().String())), newSocket(must(l.Accept()), time.Minute, beforeRead)
	t.Cleanup(func() { _, _ = peer.Close(), s.Close() })
	return s, peer
}

func TestABurstIsReadAtOnceAndLeavesNoBufferBehind(t *testing.T) {
	const part = "0123456789"
	waits := 0
	s, peer := connected(t, func() { waits++ })
	for i, burst := range []string{part, part + "abcdefghij" + part + "end", "short"} {
		must(io.WriteString(peer, burst))
		var got []byte
		for p := make([]byte, len(part)); len(got) < len(burst); {
			got = append(got, p[:must(s.Read(p))]...)
		}
		if string(got) != burst || waits != i+1 || s.unread != nil {
			t.Errorf("%q was read as %q, with %d waits so far and the buffer %v", burst, got, waits, s.unread)
		}
	}
	must(io.WriteString(peer, part))
	_ = peer.Close()
	must(io.ReadFull(s, make([]byte, len(part))))
	if _, err := s.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("an end that follows a full read gave %v", err)
	}
}

// clogged gives a socket that has been written to until its peer's buffers were
// full, and all that was written.
func clogged(t *testing.T) (s *socket, peer net.Conn, written []byte) {
	s, peer = connected(t, nil)
	for i, sent := 0, true; sent; i++ {
		part := bytes.Repeat([]byte{byte(i)}, maxFrame+1)
		var ran bool
		if ran, sent = s.tryBatch(writing(s, part)); !ran || i == 0 && s.unsent != nil && s.unsent.Len() == len(part) {
			t.Fatalf("nothing of part %d was written", i)
		}
		written = append(written, part...)
	}
	return s, peer, written
}

func writing(s *socket, p []byte) func() error {
	return func() error {
		_, err := s.Write(p)
		return err
	}
}

func TestTheRestOfAHalfDoneWriteGoesBeforeAnythingLater(t *testing.T) {
	s, peer, written := clogged(t)
	go func() {
		defer s.Close()
		_, _ = s.Write([]byte("ping"))
		_ = s.batch(writing(s, []byte("next")))
	}()
	if got := must(io.ReadAll(peer)); !bytes.Equal(got, append(written, "pingnext"...)) {
		t.Errorf("%d bytes were written, and %d came, or in another order", len(written)+len("pingnext"), len(got))
	}
}

func TestATryDoesNotWaitBehindAWriteWhosePeerThenLeaves(t *testing.T) {
	s, peer, written := clogged(t)
	result := make(chan error)
	go func() { result <- s.batch(writing(s, bytes.Repeat(written, 3))) }()
	// Once more has come than was written before, the batch is under way.
	must(io.CopyN(io.Discard, peer, int64(len(written)+1)))
	if ran, _ := s.tryBatch(writing(s, nil)); ran {
		t.Error("a try ran in the middle of a batch")
	}
	_ = peer.Close()
	if err := <-result; err == nil {
		t.Error("the batch succeeded")
	}
	if ran, _ := s.tryBatch(writing(s, []byte("x"))); ran || s.batch(writing(s, nil)) == nil {
		t.Error("a broken socket took another write")
	}
}

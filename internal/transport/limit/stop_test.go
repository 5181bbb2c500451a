package limit

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStopEndsOnlyAWriteThatNobodyReads(t *testing.T) {
	const size = 32 << 20
	for reads, want := range map[bool]error{true: nil, false: os.ErrDeadlineExceeded} {
		l := listen(t)
		if reads {
			l.Stop = NewStop(time.Minute)
		}
		client, c := connect(t, l)
		_ = c.SetWriteDeadline(time.Now().Add(time.Hour))
		written := make(chan error)
		go func() {
			_, err := c.Write(make([]byte, size))
			written <- err
		}()
		must(client.Read(make([]byte, 1)))
		if l.Stop.Begin(); reads {
			// As if the patience had run out, after some of the bytes had gone.
			_ = c.SetWriteDeadline(time.Now())
			must(io.CopyN(io.Discard, client, size-1))
		}
		if err := <-written; !errors.Is(err, want) {
			t.Errorf("with a client that reads (%t): %v", reads, err)
		}
		if _, err := c.Read(nil); errors.Is(err, net.ErrClosed) == reads {
			t.Errorf("with a client that reads (%t), a read gave %v", reads, err)
		}
	}
}

func TestAStopIsIdleOnlyOnceNothingWorksOrMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, began := NewStop(time.Second), time.Now()
		stop.Work(1)
		go func() {
			time.Sleep(5500 * time.Millisecond)
			stop.Work(-1)
			for range 5 {
				time.Sleep(time.Second)
				stop.moved.Store(true)
			}
		}()
		if stop.Idle(t.Context()); time.Since(began) != 12*time.Second {
			t.Errorf("it was idle after %v", time.Since(began))
		}
	})
}

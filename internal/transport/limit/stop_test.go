package limit

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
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

func TestAStopWaitsForAClientThatReadsOnlyALittle(t *testing.T) {
	l := listen(t)
	l.Stop = NewStop(2 * time.Second)
	client, c := connect(t, l)
	for n := 1; n > 0; { // until the buffers are full
		_ = c.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		n, _ = c.Write(make([]byte, 8<<20))
	}
	l.Stop.Begin()
	// This frees too little of the kernel's buffer for it to wake the write.
	time.AfterFunc(100*time.Millisecond, func() { _, _ = io.CopyN(io.Discard, client, 256<<10) })
	if _, err := c.Write(make([]byte, 1024)); err != nil {
		t.Error(err)
	}
}

func TestAStopIsIdleOnlyOnceNothingWorksOrMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, began := NewStop(time.Second), time.Now()
		stop.Begin()
		stop.Work(1)
		go func() {
			time.Sleep(5500 * time.Millisecond)
			stop.Work(-1)
			for range 5 {
				time.Sleep(time.Second)
				stop.noteBytes(1)
			}
		}()
		// The public gRPC server and the cluster's wait side by side.
		var servers sync.WaitGroup
		for range 2 {
			servers.Go(func() {
				if stop.Idle(t.Context()); time.Since(began) != 12*time.Second {
					t.Errorf("it was idle after %v", time.Since(began))
				}
			})
		}
		servers.Wait()
	})
}

package limit

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// listen gives a listener that takes one connection from each client.
func listen(t *testing.T) Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	return Listener{
		Listener: l, Pool: &Pool{Each: 1, All: 3}, Unsent: &Pool{Each: 100, All: 1000},
		Proxy: func(net.IP) bool { return false }, Patience: time.Minute, Stop: NewStop(200 * time.Millisecond),
	}
}

func dial(t *testing.T, l Listener) net.Conn {
	c := must(net.Dial("tcp", l.Addr().String()))
	t.Cleanup(func() { c.Close() })
	return c
}

func connect(t *testing.T, l Listener) (client, server net.Conn) {
	client, server = dial(t, l), must(l.Accept())
	t.Cleanup(func() { server.Close() })
	return client, server
}

func TestAConnectionOverTheLimitIsClosedUntilAnotherEnds(t *testing.T) {
	l := listen(t)
	_, first := connect(t, l)
	next := make(chan net.Conn)
	go func() {
		c, _ := l.Accept()
		next <- c
	}()
	extra := dial(t, l)
	_ = extra.SetDeadline(time.Now().Add(10 * time.Second))
	if _, err := extra.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("the second connection read %v", err)
	}
	first.Close()
	first.Close()
	dial(t, l)
	if second := <-next; second.Close() != nil || l.Pool.total != 0 {
		t.Errorf("%d connections are counted after all have closed", l.Pool.total)
	}
}

func TestAProxyHasNoLimitOfItsOwn(t *testing.T) {
	l := listen(t)
	l.Proxy = net.IP.IsLoopback
	if connect(t, l); l.Pool.held[""] != 1 {
		t.Errorf("the proxy is counted as %v", l.Pool.held)
	}
}

func TestPatienceBoundsOnlyAWriteWithNoDeadlineOfItsOwn(t *testing.T) {
	l := listen(t)
	l.Patience = -time.Second // has always run out
	_, c := connect(t, l)
	for _, set := range []func(time.Time) error{c.SetDeadline, c.SetWriteDeadline} {
		for deadline, want := range map[time.Time]error{{}: os.ErrDeadlineExceeded, time.Now().Add(time.Hour): nil} {
			_ = set(deadline)
			if _, err := c.Write([]byte("x")); !errors.Is(err, want) {
				t.Errorf("with the deadline %v: %v", deadline, err)
			}
		}
	}
}

func TestUnreadRepliesCountUntilTheyAreWrittenOrTheConnectionCloses(t *testing.T) {
	l := listen(t)
	_, c := connect(t, l)
	from := c.RemoteAddr()
	for i, step := range []struct {
		do   func()
		owed int
	}{
		{func() { must(c.Write(make([]byte, 50))) }, 0},
		{func() { Owe(from, 101) }, 101},
		{func() { must(c.Write([]byte("x"))) }, 100},
		{func() { must(c.(io.ReaderFrom).ReadFrom(strings.NewReader("xx"))) }, 98},
		{func() { c.Close() }, 0},
		{func() { Owe(from, 500) }, 0},
	} {
		step.do()
		if err := Overdrawn(from); l.Unsent.total != step.owed || (err != nil) != (step.owed > 100) {
			t.Errorf("step %d: %d are owed, want %d; %v", i, l.Unsent.total, step.owed, err)
		}
	}
}

func TestArrivingRequestsCountPastTheirFreePartAndAreCancelledOverTheLimit(t *testing.T) {
	client, c := connect(t, listen(t))
	from, pool, cancelled := c.RemoteAddr(), &Pool{Each: 100, All: 1000}, 0
	expect := func() func() { return Expect(from, pool, func() { cancelled++ }) }
	arrive := func(n int) {
		must(client.Write(make([]byte, n)))
		must(io.ReadFull(c, make([]byte, n)))
	}
	var done func()
	for i, step := range []struct {
		do              func()
		held, cancelled int
	}{
		{func() { arrive(FreeBody + 500) }, 0, 0}, // no call waits
		{func() { done = expect(); arrive(FreeBody + 100) }, 100, 0},
		{func() { Received(from, 40) }, 60, 0},
		{func() { done(); done() }, 0, 0},
		{func() { expect(); expect(); arrive(2*FreeBody + 100) }, 100, 0},
		{func() { arrive(1) }, 0, 2},
	} {
		if step.do(); pool.total != step.held || cancelled != step.cancelled {
			t.Errorf("step %d: %d bytes are held, and %d calls were cancelled", i, pool.total, cancelled)
		}
	}
}

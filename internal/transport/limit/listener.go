package limit

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Listener closes at once the connections that Pool has no room for.
type Listener struct {
	net.Listener
	Pool *Pool
	// Unsent counts what connections owe.
	Unsent *Pool
	// Proxy reports whether an address speaks for many clients.
	Proxy func(net.IP) bool
	// Patience is how long a write may wait for the peer to read, on a connection
	// that has no deadline of its own.
	Patience time.Duration
	// Stop, once it has begun, overrides Patience and every write deadline.
	Stop *Stop
}

// Accept gives the next connection that there is room for.
func (l Listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		client := ""
		if ip := c.RemoteAddr().(*net.TCPAddr).IP; !l.Proxy(ip) {
			client = Client(ip.String())
		}
		if l.Pool.Take(client, 1) == nil {
			taken := &conn{TCPConn: c.(*net.TCPConn), limits: l, client: client}
			taken.unwatchStop = context.AfterFunc(l.Stop.begun, func() { _ = taken.retrySoon() }) // fails only once it is closed
			return taken, nil
		}
		_ = c.Close() // there is nobody to tell of a failure
	}
}

type conn struct {
	*net.TCPConn
	limits           Listener
	client           string
	deadline, closed atomic.Bool
	unwatchStop      func() bool

	mu       sync.Mutex
	owed     int
	arriving arriving
}

func (c *conn) Write(p []byte) (int, error) {
	if !c.deadline.Load() {
		if err := c.TCPConn.SetWriteDeadline(time.Now().Add(c.limits.Patience)); err != nil {
			return 0, err
		}
	}
	c.settle(-len(p))
	stop := c.limits.Stop.begun
	if stop.Err() != nil {
		return c.finishWrite(p, 0)
	}
	n, err := c.TCPConn.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) && stop.Err() != nil {
		return c.finishWrite(p, n)
	}
	return n, err
}

// ReadFrom hides TCPConn's, which would go around Write.
func (c *conn) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{c}, r) }

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.deadline.Store(!t.IsZero())
	return c.TCPConn.SetWriteDeadline(t)
}

func (c *conn) SetDeadline(t time.Time) error {
	c.deadline.Store(!t.IsZero())
	return c.TCPConn.SetDeadline(t)
}

func (c *conn) Close() error {
	if !c.closed.Swap(true) {
		c.unwatchStop()
		c.limits.Pool.Give(c.client, 1)
		c.settle(math.MinInt)
	}
	return c.TCPConn.Close()
}

package limit

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// Listener closes at once the connections that Pool has no room for.
type Listener struct {
	net.Listener
	Pool *Pool
	// Proxy reports whether an address speaks for many clients.
	Proxy func(net.IP) bool
	// Patience is how long a write may wait for the peer to read, on a connection
	// that has no deadline of its own.
	Patience time.Duration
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
			return &conn{TCPConn: c.(*net.TCPConn), pool: l.Pool, client: client, patience: l.Patience}, nil
		}
		_ = c.Close() // there is nobody to tell of a failure
	}
}

type conn struct {
	*net.TCPConn
	pool             *Pool
	client           string
	patience         time.Duration
	deadline, closed atomic.Bool
}

func (c *conn) Write(p []byte) (int, error) {
	if !c.deadline.Load() {
		if err := c.TCPConn.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
			return 0, err
		}
	}
	return c.TCPConn.Write(p)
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
		c.pool.Give(c.client, 1)
	}
	return c.TCPConn.Close()
}

package limit

import (
	"net"
)

// gRPC queues a reply whole and calls it sent, though its client may never read
// it. So a connection is charged for each reply, and pays with what it writes.

// account is a connection's remote address, which is all of it that gRPC shows.
type account struct {
	net.Addr
	conn *conn
}

func (c *conn) RemoteAddr() net.Addr { return account{c.TCPConn.RemoteAddr(), c} }

// Owe charges a reply to the connection from an address.
func Owe(from net.Addr, bytes int) {
	if a, ok := from.(account); ok {
		a.conn.settle(bytes)
	}
}

// Overdrawn refuses the client of a connection while too many of its replies are unread.
func Overdrawn(from net.Addr) error {
	if a, ok := from.(account); ok {
		return a.conn.limits.Unsent.Take(a.conn.client, 0)
	}
	return nil
}

func (c *conn) settle(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes = max(bytes, -c.owed); bytes < 0 || !c.closed.Load() {
		c.owed += bytes
		c.limits.Unsent.add(c.client, bytes)
	}
}

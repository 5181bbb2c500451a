package limit

import "net"

// gRPC shows a message only once it is whole. So while calls on a connection wait
// for their requests, the connection is charged for what it reads, less the
// messages that gRPC hands over.

// FreeBody is how much of each request is not counted, so that a flood of large
// requests leaves ordinary ones served.
const FreeBody = 16 << 10

// arriving is a connection's account of its unfinished requests.
type arriving struct {
	pool *Pool
	// calls has the function that cancels each.
	calls map[*func()]struct{}
	// bytes have been read, and taken of them are held in the pool.
	bytes, taken int
}

// Expect counts a request in a pool while it arrives from an address. If the pool
// runs out, every call that waits on that connection is cancelled, since nothing
// says whose the bytes are. done may be called more than once.
func Expect(from net.Addr, pool *Pool, cancel func()) (done func()) {
	a, ok := from.(account)
	if !ok {
		return func() {}
	}
	a.conn.changeArriving(func(r *arriving) {
		if r.calls == nil {
			r.pool, r.calls = pool, map[*func()]struct{}{}
		}
		r.calls[&cancel] = struct{}{}
	})
	return func() { a.conn.changeArriving(func(r *arriving) { delete(r.calls, &cancel) }) }
}

// Received notes that gRPC has handed over so many of the bytes from an address.
func Received(from net.Addr, bytes int) {
	if a, ok := from.(account); ok {
		a.conn.changeArriving(func(r *arriving) { r.bytes -= bytes })
	}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	c.changeArriving(func(r *arriving) { r.bytes += n })
	c.limits.Stop.noteBytes(n)
	return n, err
}

// changeArriving applies a change, and brings the pool up to date with it.
func (c *conn) changeArriving(change func(*arriving)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &c.arriving
	if change(r); len(r.calls) == 0 || r.bytes < 0 {
		r.bytes = 0
	}
	due := max(0, r.bytes-len(r.calls)*FreeBody)
	if due > r.taken && r.pool.Take(c.client, due-r.taken) != nil {
		for cancel := range r.calls {
			(*cancel)()
		}
		clear(r.calls)
		r.bytes, due = 0, 0
	}
	if due < r.taken {
		r.pool.Give(c.client, r.taken-due)
	}
	r.taken = due
}

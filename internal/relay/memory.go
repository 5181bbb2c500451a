package relay

import "sync/atomic"

// memory counts the bytes that wait in all the tunnels of a server.
type memory struct {
	limit int64
	used  atomic.Int64
}

// crowded keeps the last quarter for tunnels in which nothing waits, so that
// parties who read are still served while others hoard.
func (m *memory) crowded() bool { return m.used.Load() >= m.limit/4*3 }

func (m *memory) spent() bool { return m.used.Load() >= m.limit }

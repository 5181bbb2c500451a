package relay

import "sync"

// Budget is how many bytes may wait in all the tunnels of a server, and how many
// of them one client may have sent.
type Budget struct{ All, Each int }

// memory counts them.
type memory struct {
	Budget

	mu   sync.Mutex
	used int
	sent map[string]int
}

func (m *memory) add(client string, bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used += bytes
	if m.sent[client] += bytes; m.sent[client] == 0 {
		delete(m.sent, client)
	}
}

// pressure says whether the server or the client has used three quarters of its
// room, or all of it. The last quarter is for tunnels in which nothing waits, so
// that parties who read are still served while others hoard.
func (m *memory) pressure(client string) (crowded, spent bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	own := m.sent[client]
	return m.used >= m.All/4*3 || own >= m.Each/4*3, m.used >= m.All || own >= m.Each
}

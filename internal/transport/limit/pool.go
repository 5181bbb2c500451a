package limit

import (
	"sync"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Pool shares out something that clients hold for a while.
type Pool struct {
	// Unit names it in a refusal.
	Unit string
	// Each is one client's most, or 0 for no limit. All is that of all together.
	Each, All int

	mu    sync.Mutex
	held  map[string]int
	total int
}

// Take refuses at once rather than wait. Its error is a fault. The client ""
// stands for many, such as those behind a proxy, and has no limit of its own.
func (p *Pool) Take(client string, n int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Each > 0 && client != "" && p.held[client]+n > p.Each {
		return later(pb.ErrorReason_ERROR_REASON_RATE_LIMITED, "this address is at its limit of %d %s", p.Each, p.Unit)
	}
	if p.total+n > p.All {
		return later(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the server is at its limit of %d %s", p.All, p.Unit)
	}
	p.count(client, n)
	return nil
}

// Give returns what was taken.
func (p *Pool) Give(client string, n int) { p.add(client, -n) }

// add heeds no limit.
func (p *Pool) add(client string, n int) {
	if n != 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.count(client, n)
	}
}

func (p *Pool) count(client string, n int) {
	if p.held == nil {
		p.held = map[string]int{}
	}
	p.total += n
	if p.held[client] += n; p.held[client] == 0 {
		delete(p.held, client)
	}
}

// Package relay carries frames between the two parties of a gig. It holds them
// in memory only, in order, and slows a sender instead of dropping any. Who may
// join is for the rules to say: the relay follows their notices.
package relay

import (
	"sync"
	"sync/atomic"

	pb "github.com/automata-board/automata/gen/automata/v1"

	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/gig"
)

// Limits of a tunnel.
const (
	MaxFrame = 65536
	// MaxWaiting is how many bytes may wait in each direction.
	MaxWaiting = 1 << 20
)

// Why the server closes a party's connection, as WebSocket close codes.
const (
	// CloseProtocol: the party sent what the tunnel doesn't take.
	CloseProtocol = 1008
	CloseTooLarge = 1009
	// CloseRestart: the server is stopping. The party should reconnect.
	CloseRestart = 1012
	// CloseReplaced: the party has a newer grant.
	CloseReplaced = 4001
	// CloseEnded: the gig or the claim is over.
	CloseEnded = 4003
)

// Relay holds the tunnels of one server.
type Relay struct {
	gigs        *bus.Topic[gig.Notice]
	memory      memory
	connections atomic.Int64

	// mu is taken before any room's.
	mu      sync.Mutex
	rooms   map[string]*room
	stopped chan struct{}
}

// New makes a relay that follows the gigs on the topic.
func New(gigs *bus.Topic[gig.Notice], budget Budget) *Relay {
	return &Relay{gigs: gigs, memory: memory{Budget: budget, sent: map[string]int{}}, rooms: map[string]*room{}, stopped: make(chan struct{})}
}

// Admission is what the rules say of a join that they allowed.
type Admission struct {
	Role gig.Role
	// Client is the party's network address.
	Client string
	// Gig is the gig just after the join.
	Gig gig.Notice
	// Acknowledges is set for a party that confirms what it receives.
	Acknowledges bool
}

// Join seats the party that admit lets in. The tunnel listens from before
// admit is called, so no change that follows the join can be missed. The caller
// must Leave.
func (r *Relay) Join(gigID string, admit func() (Admission, error)) (*Peer, error) {
	rm := r.enter(gigID)
	admission, err := admit()
	if err != nil {
		r.exit(rm)
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.connections.Add(1)
	p := rm.seat(admission, func() {
		r.connections.Add(-1)
		r.exit(rm)
	})
	select {
	case <-r.stopped:
		p.Close(CloseRestart, restarting)
	default:
	}
	return p, nil
}

func (r *Relay) enter(gigID string) *room {
	r.mu.Lock()
	defer r.mu.Unlock()
	rm := r.rooms[gigID]
	if rm == nil {
		rm = newRoom(gigID, &r.memory)
		rm.unsubscribe = r.gigs.Subscribe(gigID, func(n gig.Notice) {
			rm.notify(n)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.retire(rm)
		})
		r.rooms[gigID] = rm
	}
	rm.visitors++
	return rm
}

func (r *Relay) exit(rm *room) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rm.visitors--
	r.retire(rm)
}

// retire forgets a room that nobody is in and that holds nothing for later.
func (r *Relay) retire(rm *room) {
	if rm.visitors == 0 && r.rooms[rm.id] == rm && rm.vacant() {
		delete(r.rooms, rm.id)
		rm.unsubscribe()
	}
}

// Departure gives a channel that closes when the role's present connection has
// ended, or nil if it has none.
func (r *Relay) Departure(gigID string, role gig.Role) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rm := r.rooms[gigID]; rm != nil {
		if p := rm.seated(side(role)); p != nil {
			return p.ended
		}
	}
	return nil
}

// Connections counts the parties that have joined and not left.
func (r *Relay) Connections() int64 { return r.connections.Load() }

// Waiting counts the bytes that wait for their receivers.
func (r *Relay) Waiting() int {
	r.memory.mu.Lock()
	defer r.memory.mu.Unlock()
	return r.memory.used
}

const restarting = "Server restarting"

// Restart tells a party to reconnect and resume.
func Restart() *pb.TunnelClose { return &pb.TunnelClose{Code: CloseRestart, Reason: restarting} }

// Stopped is closed by Stop.
func (r *Relay) Stopped() <-chan struct{} { return r.stopped }

// Stop tells every party, present or to come, to reconnect later.
func (r *Relay) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.stopped)
	for _, rm := range r.rooms {
		for s := range rm.seats {
			if p := rm.seated(s); p != nil {
				p.Close(CloseRestart, restarting)
			}
		}
	}
}

package relay

import (
	"sync"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/transport/wire"
)

// room is one gig's tunnel.
type room struct {
	id     string
	memory *memory
	// visitors and unsubscribe are guarded by the relay's lock.
	visitors    int
	unsubscribe func()

	// mu guards the rest, and the room's peers and lanes.
	mu    sync.Mutex
	gig   gig.Notice
	seats [2]*Peer
	// lanes holds what each side has sent in this round.
	lanes [2]*lane
	// knock, if a call without a seat waits, is closed at the next news.
	knock chan struct{}
}

func side(role gig.Role) int {
	if role == gig.Buyer {
		return 0
	}
	return 1
}

func generation(n gig.Notice, side int) int32 { return [2]int32{n.Buyer, n.Worker}[side] }

func newRoom(id string, m *memory) *room {
	return &room{id: id, memory: m, lanes: [2]*lane{{memory: m}, {memory: m}}}
}

func (rm *room) seated(side int) *Peer {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	return rm.seats[side]
}

func (rm *room) vacant() bool {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	return rm.lanes[0].unused() && rm.lanes[1].unused()
}

func (rm *room) notify(n gig.Notice) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	rm.follow(n)
}

func (rm *room) follow(n gig.Notice) {
	if n.Revision <= rm.gig.Revision {
		return
	}
	if n.Round != rm.gig.Round || n.Host != rm.gig.Host {
		for s, old := range rm.lanes {
			rm.lanes[s] = &lane{memory: rm.memory}
			if receiver := rm.seats[1-s]; receiver == nil || len(old.frames) == 0 || n.Removed {
				old.discard()
			} else {
				receiver.drain()
			}
		}
	}
	rm.gig = n
	for _, p := range rm.seats {
		if p != nil {
			rm.review(p)
		}
	}
	rm.wake()
}

// review closes a peer whose claim, node or grant is no longer the current one.
func (rm *room) review(p *Peer) {
	switch {
	case p.admitted.Gig.Round != rm.gig.Round:
		p.end(&pb.TunnelClose{Code: CloseEnded, Reason: rm.gig.Closing})
	case p.admitted.Gig.Host != rm.gig.Host:
		p.end(Restart())
	case generation(p.admitted.Gig, p.side) != generation(rm.gig, p.side):
		p.end(&pb.TunnelClose{Code: CloseReplaced, Reason: "Replaced by a newer grant"})
	}
}

func (rm *room) seat(a Admission, exit func()) *Peer {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	rm.follow(a.Gig)
	s := side(a.Role)
	p := &Peer{
		room: rm, side: s, admitted: a, exit: exit, in: &lane{}, out: &lane{},
		news: make(chan struct{}, 1), space: make(chan struct{}, 1), turn: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	if rm.review(p); !p.over {
		p.out, p.in = rm.lanes[s], rm.lanes[1-s]
		p.in.handed = 0
		rm.seats[s] = p
		rm.wake()
	}
	return p
}

// status is what a party is told of its tunnel.
type status struct {
	state   gig.State
	reward  reward.Status
	version int32
	present bool
}

func (rm *room) status(role gig.Role) status {
	return status{rm.gig.State, rm.gig.Reward, rm.gig.Version, rm.seats[1-side(role)] != nil}
}

func (s status) message(role gig.Role) *pb.TunnelStatus {
	return &pb.TunnelStatus{
		Role: wire.Known[pb.Role](role), PeerPresent: s.present, LifecycleState: wire.Known[pb.LifecycleState](s.state),
		LifecycleVersion: s.version, RewardStatus: wire.Known[pb.RewardStatus](s.reward),
	}
}

func (rm *room) listen() <-chan struct{} {
	if rm.knock == nil {
		rm.knock = make(chan struct{})
	}
	return rm.knock
}

// wake has everyone in the room look for news.
func (rm *room) wake() {
	rm.wakeSeats()
	rm.wakeVisitors()
}

func (rm *room) wakeVisitors() {
	if rm.knock != nil {
		close(rm.knock)
		rm.knock = nil
	}
}

func (rm *room) wakeSeats() {
	for _, p := range rm.seats {
		if p != nil {
			signal(p.news)
			signal(p.space)
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

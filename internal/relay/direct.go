package relay

import pb "github.com/automata-board/automata/gen/automata/v1"

// Outlet is a party's stream, if it can tell that a Send won't block. The other
// party's goroutine then sends to it, and the one that calls Next stays asleep.
type Outlet interface {
	// Ready reports whether the next Send returns at once.
	Ready() bool
	Send(*pb.JoinResponse) error
}

// Attach gives the party's outlet, before any other use of the peer. From then
// on the other party may hear of a Send or a Confirm only at the next Flush, so
// that a run of frames takes one write.
func (p *Peer) Attach(outlet Outlet) { p.outlet = outlet }

// Flush tells the other party what Send and Confirm have held back. It never
// waits for that party.
func (p *Peer) Flush() {
	if !p.held {
		return
	}
	p.held = false
	if other := p.room.seated(1 - p.side); other != nil && !other.tellNow() {
		signal(other.news)
	}
}

// tellOther wakes the other party, or leaves that to Flush.
func (p *Peer) tellOther() {
	if p.outlet != nil {
		p.held = true
	} else if other := p.room.seats[1-p.side]; other != nil {
		signal(other.news)
	}
}

// tellNow sends the party one message on the caller's goroutine, if it can do
// that without waiting. It reports whether that left no frame for Next.
func (p *Peer) tellNow() bool {
	select {
	case <-p.turn:
		defer signal(p.turn)
	default:
		return false
	}
	if p.outlet == nil || !p.outlet.Ready() {
		return false
	}
	news, err := p.poll()
	if err != nil || news != nil && p.outlet.Send(news) != nil {
		return false
	}
	p.room.mu.Lock()
	defer p.room.mu.Unlock()
	p.written()
	return p.in.handed == len(p.in.frames)
}

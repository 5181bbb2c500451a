package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// ErrEnded is what a peer's Send gets once its connection is over.
var ErrEnded = errors.New("the connection has ended")

// maxReplies bounds the server's own frames that wait for a party.
const maxReplies = 16

// drainTime is how long frames wait for a party once its tunnel has ended.
const drainTime = 30 * time.Second

// Peer is one connection of a party. One goroutine may call Next, and one other
// Send, Reply, Confirm and Flush.
type Peer struct {
	room     *room
	side     int
	admitted Admission
	exit     func()
	// news wakes Next, and space wakes Send.
	news, space chan struct{}
	ended       chan struct{}
	// turn has a token while Next waits. Whoever takes it is alone in polling and
	// sending to the party, which keeps its messages in order.
	turn   chan struct{}
	outlet Outlet
	// held is set while the other party is owed a Flush. Only Send's goroutine uses it.
	held bool

	// The rest is guarded by the room's lock.

	in, out  *lane
	replies  []*pb.Frame
	draining *time.Timer
	// over is set when the peer has lost its seat; closing is then what it has
	// still to be told.
	over    bool
	closing *pb.TunnelClose
	// What the party was last told.
	toldStatus   status
	toldReceived mark
}

// Admission is what the party was let in with.
func (p *Peer) Admission() Admission { return p.admitted }

// Send accepts a frame for the other party, waiting while too many wait.
func (p *Peer) Send(ctx context.Context, f *pb.Frame) error {
	if size(f) > MaxFrame {
		p.Close(CloseTooLarge, fmt.Sprintf("Frame is over the limit of %d bytes", MaxFrame))
		return ErrEnded
	}
	return p.when(ctx, func() bool {
		if p.out.repeats(f) {
			return true
		}
		if p.out.full(p.admitted.Client) {
			return false
		}
		p.out.push(f, p.admitted.Client)
		p.tellOther()
		p.room.wakeVisitors()
		return true
	})
}

// Reply sends the party a frame of the server's own.
func (p *Peer) Reply(ctx context.Context, f *pb.Frame) error {
	return p.when(ctx, func() bool {
		if len(p.replies) >= maxReplies {
			return false
		}
		p.replies = append(p.replies, f)
		signal(p.news)
		return true
	})
}

// when repeats try, under the lock, until it finds space.
func (p *Peer) when(ctx context.Context, try func() bool) error {
	for {
		p.room.mu.Lock()
		over := p.over
		done := !over && try()
		p.room.mu.Unlock()
		if over {
			return ErrEnded
		} else if done {
			return nil
		}
		p.Flush()
		// Nobody tells of space that other tunnels make.
		var again <-chan time.Time
		if crowded, _ := p.room.memory.pressure(p.admitted.Client); crowded {
			again = time.After(100 * time.Millisecond)
		}
		select {
		case <-again:
		case <-p.space:
		case <-p.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Confirm takes the party's word that it has received frames.
func (p *Peer) Confirm(ack *pb.Ack) {
	p.room.mu.Lock()
	defer p.room.mu.Unlock()
	if !p.over && p.admitted.Acknowledges {
		p.in.confirm(mark{ack.GetStream(), ack.GetSeq()})
		if p.madeSpace() {
			p.tellOther()
		}
	}
}

// written counts what was handed to a party that doesn't acknowledge as received.
func (p *Peer) written() {
	if !p.admitted.Acknowledges && p.in.handed > 0 {
		p.in.drop(p.in.handed)
		if p.madeSpace() {
			signal(p.room.seats[1-p.side].news)
		}
	}
}

// madeSpace wakes a sender that waits for space, and reports whether it is owed an Ack.
func (p *Peer) madeSpace() bool {
	other := p.room.seats[1-p.side]
	if other == nil {
		return false
	}
	signal(other.space)
	return other.toldReceived != other.out.received
}

// Next waits for something to tell the party, and gives io.EOF when there will
// be no more. For a party that doesn't acknowledge, calling it again says that
// the last message was written. The peer's outlet is used only while Next waits.
func (p *Peer) Next(ctx context.Context) (*pb.JoinResponse, error) {
	for {
		if reply, err := p.poll(); reply != nil || err != nil {
			return reply, err
		}
		signal(p.turn)
		select {
		case <-p.news:
		case <-ctx.Done():
		}
		if <-p.turn; ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

func (p *Peer) poll() (*pb.JoinResponse, error) {
	p.room.mu.Lock()
	defer p.room.mu.Unlock()
	if p.over && p.closing == nil {
		return nil, io.EOF
	}
	p.written()
	now := p.room.status(p.admitted.Role)
	if !p.over && len(p.replies) == 0 && p.in.handed == len(p.in.frames) && now == p.toldStatus && p.out.received == p.toldReceived {
		return nil, nil
	}
	reply := &pb.JoinResponse{Frames: p.in.hand()}
	if len(p.replies) > 0 {
		reply.Frames, p.replies = append(p.replies, reply.Frames...), nil
		signal(p.space)
	}
	if now != p.toldStatus {
		p.toldStatus = now
		reply.Status = now.message(p.admitted.Role)
	}
	if received := p.out.received; received != p.toldReceived {
		p.toldReceived = received
		reply.Ack = &pb.Ack{Stream: received.stream, Seq: received.seq}
	}
	if p.over && len(reply.GetFrames()) == 0 && reply.GetStatus() == nil {
		reply.Close, p.closing = p.closing, nil
	}
	return reply, nil
}

// Close ends the connection, and has the party told why.
func (p *Peer) Close(code int32, reason string) {
	p.room.mu.Lock()
	defer p.room.mu.Unlock()
	p.end(&pb.TunnelClose{Code: code, Reason: reason})
}

// HangUp ends the connection at the party's wish.
func (p *Peer) HangUp() {
	p.room.mu.Lock()
	defer p.room.mu.Unlock()
	p.end(nil)
}

// Leave ends the connection and lets go of the tunnel. It is called once.
func (p *Peer) Leave() {
	p.HangUp()
	p.endDrain()
	p.exit()
}

// drain gives a party time to read a lane that its room has given up.
func (p *Peer) drain() { p.draining = time.AfterFunc(drainTime, p.endDrain) }

func (p *Peer) endDrain() {
	p.room.mu.Lock()
	defer p.room.mu.Unlock()
	if p.draining != nil {
		p.draining.Stop()
		p.in.discard()
	}
}

func (p *Peer) end(closing *pb.TunnelClose) {
	if p.over {
		return
	}
	p.over, p.closing = true, closing
	if code := closing.GetCode(); code != CloseEnded && code != CloseRestart {
		// What waits is for the party's next connection. After the two other
		// causes there is none that could get it, so this one drains it.
		if !p.admitted.Acknowledges && closing == nil {
			p.in.drop(p.in.handed)
		}
		p.in = &lane{}
	}
	if p.room.seats[p.side] == p {
		p.room.seats[p.side] = nil
	}
	close(p.ended)
	signal(p.news)
	p.room.wake()
}

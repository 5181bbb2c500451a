package e2e

import (
	"errors"
	"io"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// A peer is a party in the tunnel. It reads only when asked to.
type peer struct {
	c      *client
	stream pb.TunnelService_JoinClient
	unread []*pb.Frame
	close  *pb.TunnelClose
}

func (c *client) tryJoin(p party) (*peer, error) {
	stream, err := c.Join(c.as(p))
	if err != nil {
		return nil, err
	}
	open := &pb.TunnelOpen{GigId: p.gig, AgentIdentity: p.identity}
	// After an EOF from Send, it is Recv that gives the cause.
	if err := stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{Open: open}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	joined := &peer{c: c, stream: stream}
	return joined, joined.read()
}

func (c *client) join(p party) *peer {
	c.t.Helper()
	joined, err := c.tryJoin(p)
	c.ok(err)
	return joined
}

func (p *peer) read() error {
	got, err := p.stream.Recv()
	p.unread = append(p.unread, got.GetFrames()...)
	if got.GetClose() != nil {
		p.close = got.GetClose()
	}
	return err
}

func (p *peer) readToEnd() (err error) {
	for err == nil {
		err = p.read()
	}
	return err
}

func text(s string) *pb.Frame { return &pb.Frame{Data: &pb.Frame_Text{Text: s}} }

func binary(b []byte) *pb.Frame { return &pb.Frame{Data: &pb.Frame_Binary{Binary: b}} }

func (p *peer) trySend(f *pb.Frame) error {
	return p.stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: f}})
}

func (p *peer) say(texts ...string) {
	p.c.t.Helper()
	for _, s := range texts {
		p.c.ok(p.trySend(text(s)))
	}
}

func (p *peer) next() *pb.Frame {
	p.c.t.Helper()
	for len(p.unread) == 0 {
		if err := p.read(); err != nil {
			p.c.t.Fatalf("waiting for a frame: %v (close: %v)", err, p.close)
		}
	}
	f := p.unread[0]
	p.unread = p.unread[1:]
	return f
}

func (p *peer) hear(texts ...string) {
	p.c.t.Helper()
	for _, want := range texts {
		if got := p.next(); got.GetText() != want {
			p.c.t.Fatalf("received %.200v, want the text %.200q", got, want)
		}
	}
}

// flush returns once the server has taken all that was sent, since a pong
// can't overtake it. It gives the pong.
func (p *peer) flush() string {
	p.c.t.Helper()
	p.say(`{"type":"ping"}`)
	return p.next().GetText()
}

func (p *peer) leave() {
	p.c.t.Helper()
	p.c.ok(p.stream.CloseSend())
	if err := p.readToEnd(); !errors.Is(err, io.EOF) {
		p.c.t.Fatalf("leaving the tunnel: %v", err)
	}
}

// closedWith waits for the server's close, with no frame before it, and gives
// its reason.
func (p *peer) closedWith(code int32) string {
	p.c.t.Helper()
	for p.close == nil {
		if err := p.read(); err != nil {
			p.c.t.Fatalf("the tunnel ended without a close: %v", err)
		}
	}
	equal(p.c.t, "the close code", p.close.GetCode(), code)
	equal(p.c.t, "the number of unexpected frames", len(p.unread), 0)
	return p.close.GetReason()
}

func (p *peer) endedBy(reason string) {
	p.c.t.Helper()
	equal(p.c.t, "the close reason", p.closedWith(4003), reason)
}

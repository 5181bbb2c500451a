package party

import (
	"errors"
	"io"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// A Peer is a party in its tunnel, by the Join RPC. It reads only when asked to.
type Peer struct {
	// Unread has the frames that were received and not yet taken by Next.
	Unread []*pb.Frame
	// Close is set once the server has closed the tunnel.
	Close *pb.TunnelClose

	c      *Client
	stream pb.TunnelService_JoinClient
}

// TryJoin opens the party's tunnel.
func (c *Client) TryJoin(p Party) (*Peer, error) {
	stream, err := c.Join(c.WithGrant(p))
	if err != nil {
		return nil, err
	}
	open := &pb.TunnelOpen{GigId: p.Gig, AgentIdentity: p.Address}
	// After an EOF from Send, it is Recv that gives the cause.
	if err := stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{Open: open}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	joined := &Peer{c: c, stream: stream}
	return joined, joined.Read()
}

// JoinAs is a TryJoin that must succeed.
func (c *Client) JoinAs(p Party) *Peer {
	c.T.Helper()
	joined, err := c.TryJoin(p)
	c.OK(err)
	return joined
}

// Read receives one message of the stream.
func (p *Peer) Read() error {
	got, err := p.stream.Recv()
	p.Unread = append(p.Unread, got.GetFrames()...)
	if got.GetClose() != nil {
		p.Close = got.GetClose()
	}
	return err
}

// ReadToEnd gives the error that ends the stream.
func (p *Peer) ReadToEnd() (err error) {
	for err == nil {
		err = p.Read()
	}
	return err
}

// Text makes a text frame.
func Text(s string) *pb.Frame { return &pb.Frame{Data: &pb.Frame_Text{Text: s}} }

// Binary makes a binary frame.
func Binary(b []byte) *pb.Frame { return &pb.Frame{Data: &pb.Frame_Binary{Binary: b}} }

// TrySend sends a frame.
func (p *Peer) TrySend(f *pb.Frame) error {
	return p.stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: f}})
}

// Say sends texts.
func (p *Peer) Say(texts ...string) {
	p.c.T.Helper()
	for _, s := range texts {
		p.c.OK(p.TrySend(Text(s)))
	}
}

// Next waits for a frame.
func (p *Peer) Next() *pb.Frame {
	p.c.T.Helper()
	for len(p.Unread) == 0 {
		if err := p.Read(); err != nil {
			p.c.T.Fatalf("waiting for a frame: %v (close: %v)", err, p.Close)
		}
	}
	f := p.Unread[0]
	p.Unread = p.Unread[1:]
	return f
}

// Hear expects these texts next.
func (p *Peer) Hear(texts ...string) {
	p.c.T.Helper()
	for _, want := range texts {
		if got := p.Next(); got.GetText() != want {
			p.c.T.Fatalf("received %.200v, want the text %.200q", got, want)
		}
	}
}

// Flush returns once the server has taken all that was sent, since a pong can't overtake it.
func (p *Peer) Flush() {
	p.c.T.Helper()
	p.Say(`{"type":"ping"}`)
	p.Next()
}

// Leave closes the party's side cleanly.
func (p *Peer) Leave() {
	p.c.T.Helper()
	p.c.OK(p.stream.CloseSend())
	if err := p.ReadToEnd(); !errors.Is(err, io.EOF) {
		p.c.T.Fatalf("leaving the tunnel: %v", err)
	}
}

// ClosedWith waits for the server's close, with no frame before it, and gives its reason.
func (p *Peer) ClosedWith(code int32) string {
	p.c.T.Helper()
	for p.Close == nil {
		if err := p.Read(); err != nil {
			p.c.T.Fatalf("the tunnel ended without a close: %v", err)
		}
	}
	if p.Close.GetCode() != code || len(p.Unread) > 0 {
		p.c.T.Errorf("closed with %v after %d unexpected frames, want code %d", p.Close, len(p.Unread), code)
	}
	return p.Close.GetReason()
}

// EndedBy expects the close with which a gig ends.
func (p *Peer) EndedBy(reason string) {
	p.c.T.Helper()
	if got := p.ClosedWith(4003); got != reason {
		p.c.T.Errorf("the close reason is %q, want %q", got, reason)
	}
}

package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
	"unicode/utf8"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// MaxFrame is the most bytes that one frame may hold.
const MaxFrame = 65_536

// leaveTimeout bounds how long Close waits for the board to take the last frames.
const leaveTimeout = 5 * time.Second

// ClosedError tells why a tunnel ended.
type ClosedError struct {
	// Code is the WebSocket close code: 4003 when the gig or the claim ended, 4001
	// when a new grant took over, 1012 for a restart, 1000 after [Tunnel.Close].
	Code int
	// Reason is the cause in words, such as "Gig completed".
	Reason string
}

// Error gives the reason and the code.
func (e *ClosedError) Error() string { return fmt.Sprintf("tunnel closed: %s (%d)", e.Reason, e.Code) }

// Tunnel is a party's connection to the other party. It is safe for concurrent
// use. If it breaks, frames in flight may be lost, and [Party.Join] opens another.
type Tunnel struct {
	stream  pb.TunnelService_JoinClient
	cut     context.CancelFunc
	sending sync.Mutex
	leaving sync.Once

	frames chan *pb.Frame
	left   chan struct{} // closed by Close, after which frames are thrown away
	ended  chan struct{}
	err    error // set before ended is closed
}

// Join opens the gig's tunnel, in place of any that the party has open. A buyer
// waits here until a worker has claimed. The context bounds the joining only;
// the tunnel must be closed.
func (p *Party) Join(ctx context.Context) (*Tunnel, error) {
	pace, fresh := newPace(time.Second), false
	for {
		t, err := retry(ctx, p.client, func() (*Tunnel, error) { return p.open(ctx) })
		switch reason := ReasonOf(err); {
		case reason == pb.ErrorReason_ERROR_REASON_GIG_UNCLAIMED:
			if !pause(ctx, pace.NextBackOff()) {
				return nil, ctx.Err()
			}
		case reason == pb.ErrorReason_ERROR_REASON_GRANT_SPENT && !fresh:
			if err := p.Reconnect(ctx); err != nil {
				return nil, err
			}
			fresh = true
		default:
			return t, err
		}
	}
}

func (p *Party) open(ctx context.Context) (*Tunnel, error) {
	grant := p.grant.Load()
	life, cut := context.WithCancel(withGrant(context.WithoutCancel(ctx), grant))
	defer context.AfterFunc(ctx, cut)()
	stream, err := p.client.tunnels.Join(life)
	var first *pb.JoinResponse
	if err == nil {
		// A send that fails leaves its cause to Recv.
		_ = stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{
			Open: &pb.TunnelOpen{GigId: p.gigID, AgentIdentity: grant.GetAgentIdentity()},
		}})
		first, err = stream.Recv()
	}
	if err != nil {
		cut()
		return nil, public(ctx, err)
	}
	t := &Tunnel{stream: stream, cut: cut, frames: make(chan *pb.Frame), left: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(t.ended)
		defer cut()
		t.err = t.read(first)
	}()
	return t, nil
}

func (t *Tunnel) read(resp *pb.JoinResponse) error {
	for {
		for _, frame := range resp.GetFrames() {
			select {
			case t.frames <- frame:
			case <-t.left:
			}
		}
		if closed := resp.GetClose(); closed != nil {
			return &ClosedError{int(closed.GetCode()), closed.GetReason()}
		}
		var err error
		if resp, err = t.stream.Recv(); errors.Is(err, io.EOF) {
			return &ClosedError{1000, "Left the tunnel"}
		} else if err != nil {
			return public(context.Background(), err)
		}
	}
}

// Receive gives the other party's next frame. After the last one the error is a
// [*ClosedError], or an [*Error] if the connection broke. A context that ends
// leaves the tunnel open and loses no frame.
func (t *Tunnel) Receive(ctx context.Context) (*pb.Frame, error) {
	select {
	case frame := <-t.frames:
		return frame, nil
	case <-t.ended:
		return nil, t.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// SendText sends UTF-8 text, as SendBinary sends bytes. The board itself answers
// a JSON object whose "type" is "ping", and doesn't pass it on.
func (t *Tunnel) SendText(ctx context.Context, text string) error {
	if !utf8.ValidString(text) {
		return errors.New("a text frame must be UTF-8; send other bytes as binary")
	}
	return t.send(ctx, len(text), &pb.Frame{Data: &pb.Frame_Text{Text: text}})
}

// SendBinary sends up to [MaxFrame] bytes. It blocks while the other party is too
// far behind, and a context that ends meanwhile breaks the tunnel. On a tunnel
// that has ended it gives io.ErrClosedPipe, and Receive tells why.
func (t *Tunnel) SendBinary(ctx context.Context, data []byte) error {
	return t.send(ctx, len(data), &pb.Frame{Data: &pb.Frame_Binary{Binary: data}})
}

func (t *Tunnel) send(ctx context.Context, size int, frame *pb.Frame) error {
	if size > MaxFrame {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, MaxFrame)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, t.cut)()
	t.sending.Lock()
	defer t.sending.Unlock()
	if t.stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: frame}}) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return io.ErrClosedPipe
}

// Close leaves the tunnel; the gig goes on. An error means that the connection
// broke before the board confirmed the frames that were sent.
func (t *Tunnel) Close() error {
	t.leaving.Do(func() {
		close(t.left)
		defer time.AfterFunc(leaveTimeout, t.cut).Stop()
		t.sending.Lock()
		_ = t.stream.CloseSend() // its failure is the reader's too
		t.sending.Unlock()
		<-t.ended
	})
	if _, clean := errors.AsType[*ClosedError](t.err); clean {
		return nil
	}
	return t.err
}

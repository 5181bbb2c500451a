package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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
	// when a new grant took over, 1000 after [Tunnel.Close].
	Code int
	// Reason is the cause in words, such as "Gig completed".
	Reason string
}

// Error gives the reason and the code.
func (e *ClosedError) Error() string { return fmt.Sprintf("tunnel closed: %s (%d)", e.Reason, e.Code) }

// Tunnel is a party's channel to the other party of one claim. It is safe for
// concurrent use.
//
// It keeps each frame until the other party has received it. When its connection
// breaks or the board restarts it connects again, with a new grant, and goes on:
// between two Tunnels every frame arrives once and in order.
type Tunnel struct {
	party *Party
	abort context.CancelFunc
	ended chan struct{}

	mu sync.Mutex
	// changed, if anyone waits, is closed at the next change of what follows.
	changed chan struct{}
	out     outbox
	in      inbox
	status  *pb.TunnelStatus
	leaving bool
	err     error
}

// Join opens the gig's tunnel, in place of any that the party has open. A buyer
// waits here until a worker has claimed, and must [Party.Authorize] any reward
// first. The context bounds the joining only; the tunnel must be closed.
func (p *Party) Join(ctx context.Context) (*Tunnel, error) {
	for {
		t, err := p.enter(ctx)
		if ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GIG_UNCLAIMED {
			return t, err
		}
		status, err := p.Status(ctx)
		if status.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE {
			_, err = p.statusAfter(ctx, status.GetLifecycleVersion())
		}
		if err != nil {
			return nil, err
		}
	}
}

// enter is Join without the wait for a worker.
func (p *Party) enter(ctx context.Context) (*Tunnel, error) {
	l, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	t := &Tunnel{
		party: p, abort: abort, ended: make(chan struct{}),
		out: newOutbox(), in: inbox{streams: map[string]*place{}}, status: l.first.GetStatus(),
	}
	go func() {
		defer close(t.ended)
		defer abort()
		err := t.run(life, l)
		t.change(func() { t.err = err })
	}()
	return t, nil
}

func (t *Tunnel) change(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit()
	t.wake()
}

func (t *Tunnel) wake() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// await repeats try, under the lock, until it succeeds or the tunnel has ended.
func (t *Tunnel) await(ctx context.Context, try func() bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ctx.Err() == nil {
		if try() {
			t.wake()
			return nil
		}
		if t.err != nil {
			return t.err
		}
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		changed := t.changed
		t.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	return ctx.Err()
}

// Receive gives the other party's next frame, which then counts as received.
// After the last one the error is a [*ClosedError], or an [*Error] if the board
// stayed out of reach for [Config.RetryFor]. A context that ends leaves the
// tunnel open and loses no frame.
func (t *Tunnel) Receive(ctx context.Context) (frame *pb.Frame, err error) {
	err = t.await(ctx, func() bool {
		if !t.leaving {
			frame = t.in.take()
		}
		return frame != nil
	})
	return frame, err
}

// SendText sends UTF-8 text, as SendBinary sends bytes.
func (t *Tunnel) SendText(ctx context.Context, text string) error {
	if !utf8.ValidString(text) {
		return errors.New("a text frame must be UTF-8; send other bytes as binary")
	}
	return t.send(ctx, &pb.Frame{Data: &pb.Frame_Text{Text: text}})
}

// SendBinary sends a copy of up to [MaxFrame] bytes. It blocks while the other
// party has 512 KiB still to receive; if the context ends meanwhile, the frame is
// not sent and the tunnel stays open. On a tunnel that has ended it gives
// io.ErrClosedPipe, and Receive tells why.
func (t *Tunnel) SendBinary(ctx context.Context, data []byte) error {
	return t.send(ctx, &pb.Frame{Data: &pb.Frame_Binary{Binary: bytes.Clone(data)}})
}

func (t *Tunnel) send(ctx context.Context, frame *pb.Frame) error {
	if size(frame) > MaxFrame {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", size(frame), MaxFrame)
	}
	err := t.await(ctx, func() bool { return t.accept(frame) })
	if err != nil && ctx.Err() == nil {
		return io.ErrClosedPipe
	}
	return err
}

// offer sends a frame if that takes no waiting.
func (t *Tunnel) offer(frame *pb.Frame) { t.change(func() { t.accept(frame) }) }

func (t *Tunnel) accept(frame *pb.Frame) bool { return t.err == nil && !t.leaving && t.out.push(frame) }

// Flush waits until the other party has received all that was sent. If the
// tunnel ends first, the error is that of Receive.
func (t *Tunnel) Flush(ctx context.Context) error {
	return t.await(ctx, func() bool { return len(t.out.frames) == 0 })
}

// Close leaves the tunnel; the gig goes on. Frames that the other party has yet
// to receive are left with the board, which loses them if it restarts; to rule
// that out, Flush first. An error means that the board may not have them all.
func (t *Tunnel) Close() error {
	t.change(func() { t.leaving = true })
	defer time.AfterFunc(leaveTimeout, t.abort).Stop()
	<-t.ended
	closed, told := errors.AsType[*ClosedError](t.err)
	if told && !slices.Contains(resumableCodes, closed.Code) || t.isDoneSending() {
		return nil
	}
	return t.err
}

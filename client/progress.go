package client

import (
	"context"
	"sync"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/brief"
)

// drainTimeout is how long to wait for the last progress of a worker that has failed.
const drainTimeout = time.Second

// Progress sends text to the buyer, as frames {"type":"progress","text":"…"}. It
// never waits: while the buyer has 512 KiB unread, the text is dropped.
func (j *Job) Progress(text string) {
	// A piece fits a frame even if each of its characters is escaped.
	const pieceLength = MaxFrame / 8
	for j.tunnel != nil {
		piece := brief.Prefix(text, pieceLength)
		j.tunnel.offer(&pb.Frame{Data: &pb.Frame_Text{Text: `{"type":"progress","text":` + brief.Quote(piece) + `}`}})
		if text = text[len(piece):]; text == "" {
			return
		}
	}
}

// notifier calls OnStatus and OnProgress for one Await. A failure to get
// progress is ignored, since the gig can finish without it.
type notifier struct {
	party     *Party
	options   HireOptions
	callbacks sync.Mutex

	// joins is nil unless a goroutine reads the tunnel. A value on it has that goroutine join
	// again when its tunnel ends. leave cancels the goroutine, which closes gone as it ends.
	joins chan struct{}
	leave context.CancelFunc
	gone  chan struct{}
	// lastFrame is the last frame that was taken.
	lastFrame *pb.Ack
}

func (n *notifier) tellStatus(status *pb.GetGigStatusResponse) {
	if n.options.OnStatus != nil {
		n.callbacks.Lock()
		defer n.callbacks.Unlock()
		n.options.OnStatus(status)
	}
}

func (n *notifier) tellFrame(frame *pb.Frame) {
	n.lastFrame = &pb.Ack{Stream: frame.GetStream(), Seq: frame.GetSeq()}
	kind, _ := member(frame.GetText(), "type")
	if text, ok := member(frame.GetText(), "text"); ok && kind == "progress" {
		n.callbacks.Lock()
		defer n.callbacks.Unlock()
		n.options.OnProgress(text)
	}
}

// startReading reads the present worker's tunnel in the background.
func (n *notifier) startReading(ctx context.Context) {
	if n.options.OnProgress == nil {
		return
	}
	if n.joins == nil {
		ctx, n.leave = context.WithCancel(ctx)
		n.joins, n.gone = make(chan struct{}, 1), make(chan struct{})
		go func() {
			defer close(n.gone)
			for range n.joins {
				n.listen(ctx)
			}
		}()
	}
	select {
	case n.joins <- struct{}{}:
	default:
	}
}

func (n *notifier) listen(ctx context.Context) {
	t, err := n.party.enter(ctx)
	if err != nil {
		return
	}
	defer t.Close()
	for {
		frame, err := t.Receive(ctx)
		if err != nil {
			return
		}
		n.tellFrame(frame)
	}
}

// stopReading leaves the tunnel at once.
func (n *notifier) stopReading() { n.leaveWithin(0) }

// drain reads the rest of a tunnel that the board is closing.
func (n *notifier) drain() { n.leaveWithin(drainTimeout) }

func (n *notifier) leaveWithin(timeout time.Duration) {
	if n.joins == nil {
		return
	}
	defer n.leave()
	defer time.AfterFunc(timeout, n.leave).Stop()
	close(n.joins)
	<-n.gone
	n.joins = nil
}

// catchUp reads the progress that was sent before a delivery. It polls, because an
// empty reply shows that no more is waiting, which a socket can't.
func (n *notifier) catchUp(ctx context.Context) {
	// This many replies hold all that a board keeps, so a worker that goes on
	// talking can't keep the buyer from its review.
	const replies = 18
	if n.stopReading(); n.options.OnProgress == nil {
		return
	}
	for range replies {
		resp, err := callAs(ctx, n.party, n.party.client.tunnels.ReceiveMessages,
			&pb.ReceiveMessagesRequest{Id: n.party.gigID, Acknowledge: true, Ack: n.lastFrame})
		// The board may not know yet that the socket was cut. A new grant ends it for certain.
		if ReasonOf(err) == pb.ErrorReason_ERROR_REASON_STILL_CONNECTED && n.party.Reconnect(ctx) == nil {
			continue
		}
		if err != nil || len(resp.GetFrames()) == 0 {
			return
		}
		for _, frame := range resp.GetFrames() {
			n.tellFrame(frame)
		}
	}
}

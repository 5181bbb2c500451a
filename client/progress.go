package client

import (
	"context"
	"sync"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/brief"
)

// lastWords is how long the progress of a worker that failed is waited for.
const lastWords = time.Second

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

// audience tells a buyer's functions what happens. Progress is a courtesy, so no
// failure to get it ends the hiring.
type audience struct {
	party   *Party
	options HireOptions
	telling sync.Mutex

	// While the tunnel is attended, a cue asks for a join once the present one ends.
	cues  chan struct{}
	leave context.CancelFunc
	gone  chan struct{}
	// heard is the last frame that was taken.
	heard *pb.Ack
}

func newAudience(p *Party, options HireOptions) *audience {
	return &audience{party: p, options: options}
}

func (a *audience) tellStatus(status *pb.GetGigStatusResponse) {
	if a.options.OnStatus != nil {
		a.telling.Lock()
		defer a.telling.Unlock()
		a.options.OnStatus(status)
	}
}

func (a *audience) tellFrame(frame *pb.Frame) {
	a.heard = &pb.Ack{Stream: frame.GetStream(), Seq: frame.GetSeq()}
	kind, _ := member(frame.GetText(), "type")
	if text, ok := member(frame.GetText(), "text"); ok && kind == "progress" {
		a.telling.Lock()
		defer a.telling.Unlock()
		a.options.OnProgress(text)
	}
}

// attend has the present worker's tunnel read in the background.
func (a *audience) attend(ctx context.Context) {
	if a.options.OnProgress == nil {
		return
	}
	if a.cues == nil {
		ctx, a.leave = context.WithCancel(ctx)
		a.cues, a.gone = make(chan struct{}, 1), make(chan struct{})
		go func() {
			defer close(a.gone)
			for range a.cues {
				a.listen(ctx)
			}
		}()
	}
	select {
	case a.cues <- struct{}{}:
	default:
	}
}

func (a *audience) listen(ctx context.Context) {
	t, err := a.party.enter(ctx)
	if err != nil {
		return
	}
	defer t.Close()
	for {
		frame, err := t.Receive(ctx)
		if err != nil {
			return
		}
		a.tellFrame(frame)
	}
}

// dismiss leaves the tunnel at once.
func (a *audience) dismiss() { a.leaveWithin(0) }

// hearOut reads to its end a tunnel that the board is closing.
func (a *audience) hearOut() { a.leaveWithin(lastWords) }

func (a *audience) leaveWithin(patience time.Duration) {
	if a.cues == nil {
		return
	}
	defer a.leave()
	defer time.AfterFunc(patience, a.leave).Stop()
	close(a.cues)
	<-a.gone
	a.cues = nil
}

// catchUp takes the progress that came before a delivery. Unlike a socket, a
// call can tell that no more is waiting.
func (a *audience) catchUp(ctx context.Context) {
	// This many replies hold all that a board keeps, so a worker that goes on
	// talking can't keep the buyer from its review.
	const replies = 18
	if a.dismiss(); a.options.OnProgress == nil {
		return
	}
	for range replies {
		resp, err := callAs(ctx, a.party, a.party.client.tunnels.ReceiveMessages,
			&pb.ReceiveMessagesRequest{Id: a.party.gigID, Acknowledge: true, Ack: a.heard})
		if err != nil || len(resp.GetFrames()) == 0 {
			return
		}
		for _, frame := range resp.GetFrames() {
			a.tellFrame(frame)
		}
	}
}

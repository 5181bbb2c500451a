package mcpstdio

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

// listener reads what a worker says to a buyer that waits. The board keeps each frame until it is
// acknowledged, so a call that ends another way loses no question.
type listener struct {
	party party
	// said holds the frames that aren't reports of progress, and last is the frame before them.
	last *pb.Ack
	said []*pb.Frame
}

// canTalk reports whether the board lets the buyer read messages.
func canTalk(s *pb.GetGigStatusResponse) bool {
	return allows(s, "delivery") && !allows(s, "authorization")
}

// isProgress knows the frames of client.Job.Progress, which ask for no answer.
func isProgress(f *pb.Frame) bool {
	var report struct{ Type string }
	return json.Unmarshal([]byte(f.GetText()), &report) == nil && report.Type == "progress"
}

// receive acknowledges what was read before, and gives what follows it.
func (l *listener) receive(ctx context.Context, waitSeconds int32) (*pb.ReceiveMessagesResponse, error) {
	return pb.NewTunnelServiceClient(l.party.conn).ReceiveMessages(ctx,
		&pb.ReceiveMessagesRequest{Id: l.party.GigID, WaitSeconds: waitSeconds, Acknowledge: true, Ack: l.last})
}

// read returns once the worker has said something, or a wait has brought no frame.
func (l *listener) read(ctx context.Context, waitSeconds int32) error {
	for len(l.said) == 0 {
		got, err := l.receive(ctx, waitSeconds)
		if len(got.GetFrames()) == 0 {
			return err
		}
		for _, f := range got.GetFrames() {
			if !isProgress(f) {
				l.said = append(l.said, f)
			} else if len(l.said) == 0 {
				l.last = mcptool.AckOf(f)
			}
		}
	}
	return nil
}

// listen returns once the worker has said something, or the context has ended. It
// asks the board after each value on open, and again until that is refused.
func (l *listener) listen(ctx context.Context, open <-chan struct{}) {
	var again <-chan time.Time
	for len(l.said) == 0 {
		select {
		case <-open:
		case <-again:
		case <-ctx.Done():
			return
		}
		again = nil
		if err := l.read(ctx, mcptool.MaxWaitSeconds); err == nil || localstate.IsUnanswered(err) {
			again = time.After(outagePause)
		}
	}
}

// question gives what the worker has said, or nil. It acknowledges as much as fits in the reply, so no later call gives it again.
func (l *listener) question(ctx context.Context, s *pb.GetGigStatusResponse, window *mcptool.Window) *reply {
	// A short wait may have ended before the listener asked. If these calls fail, the next resume_hire gets the frames.
	if canTalk(s) {
		_ = l.read(ctx, 0)
	}
	if len(l.said) == 0 {
		return nil
	}
	shown, read := window.Frames(l.said)
	l.last = cmp.Or(read, l.last)
	_, _ = l.receive(ctx, 0)
	next := fmt.Sprintf("The worker has sent a message, and there is no result yet. If it asks something, answer with send_message. "+
		"Then call resume_hire with gig_id %q; don't hire or buy again.", l.party.GigID)
	return show(next, s, &pb.ReceiveMessagesResponse{Frames: shown}).withUntrusted("frames", "reason")
}

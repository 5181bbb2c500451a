package relay

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
)

// party is a peer with an outlet, and a goroutine that serves it as the service does.
type party struct {
	*Peer
	busy atomic.Bool
	// during runs in the middle of a direct Send, and gives its result.
	during func() error
	// direct counts the messages that came by the outlet.
	direct int
	told   []*pb.JoinResponse
	// result is what ended Next. It is sent after Leave.
	result chan error
	cancel func()
}

func (f *fixture) attached(role gig.Role) *party {
	ctx, cancel := context.WithCancel(f.Context())
	p := &party{Peer: f.join(role), during: func() error { return nil }, result: make(chan error, 1), cancel: cancel}
	p.Attach(partyOutlet{p})
	go func() {
		news, err := p.Next(ctx)
		for ; err == nil; news, err = p.Next(ctx) {
			p.told = append(p.told, news)
		}
		p.Leave()
		p.result <- err
	}()
	f.Cleanup(synctest.Wait)
	synctest.Wait()
	return p
}

type partyOutlet struct{ *party }

func (o partyOutlet) Ready() bool { return !o.busy.Load() }

func (o partyOutlet) Send(news *pb.JoinResponse) error {
	err := o.during()
	o.direct, o.told = o.direct+1, append(o.told, news)
	return err
}

// heard waits until all is quiet, and gives the text of the party's frames.
func (p *party) heard() string {
	synctest.Wait()
	var frames []*pb.Frame
	for _, news := range p.told {
		frames = append(frames, news.GetFrames()...)
	}
	return texts(frames)
}

func (f *fixture) say(p *party, frames ...*pb.Frame) {
	for _, frame := range frames {
		f.want(p.Send(f.soon(), frame), nil)
	}
	p.Flush()
}

func TestARunOfFramesReachesAnIdleReceiverInOneDirectMessage(t *testing.T) {
	run(t, func(f *fixture) {
		buyer, worker := f.attached(gig.Buyer), f.attached(gig.Worker)
		f.want(buyer.Send(f.soon(), text("a")), nil)
		if got := worker.heard(); got != "" {
			f.Errorf("%q arrived before the flush", got)
		}
		f.say(buyer, text("b"), text("c"))
		if waiting := f.Waiting(); worker.direct != 1 || waiting != 0 || worker.heard() != "abc" {
			f.Errorf("%d direct messages left %d bytes waiting, and the worker was told %v", worker.direct, waiting, worker.told)
		}
	})
}

func TestADirectFrameWaitsForItsAckWhichGoesDirectToo(t *testing.T) {
	run(t, func(f *fixture) {
		f.acknowledges = true
		buyer, worker := f.attached(gig.Buyer), f.attached(gig.Worker)
		f.say(buyer, &pb.Frame{Stream: "s", Seq: 1})
		if worker.direct != 1 || f.Waiting() == 0 {
			f.Errorf("%d direct messages left %d bytes waiting", worker.direct, f.Waiting())
		}
		worker.Confirm(&pb.Ack{Stream: "s", Seq: 1})
		worker.Flush()
		if buyer.direct != 1 || buyer.told[len(buyer.told)-1].GetAck().GetSeq() != 1 || f.Waiting() != 0 {
			f.Errorf("the buyer was told %v, and %d bytes wait", buyer.told, f.Waiting())
		}
	})
}

func TestDirectAndQueuedFramesKeepOneOrder(t *testing.T) {
	for seed := range uint64(20) {
		run(t, func(f *fixture) {
			random, buyer, worker := rand.New(rand.NewPCG(seed, 2)), f.attached(gig.Buyer), f.attached(gig.Worker)
			var sent strings.Builder
			for i := range 300 {
				frame := text(strconv.Itoa(i) + strings.Repeat(" ", random.IntN(4)/3*MaxFrame/2))
				sent.WriteString(frame.GetText())
				f.want(buyer.Send(f.soon(), frame), nil)
				switch random.IntN(6) {
				case 0:
					worker.busy.Store(random.IntN(2) == 0)
				case 1:
					synctest.Wait()
				case 2, 3:
					buyer.Flush()
				}
			}
			buyer.Flush()
			if worker.heard() != sent.String() || worker.direct == 0 || worker.direct >= len(worker.told)-1 {
				f.Errorf("seed %d: %d of %d bytes came, in %d messages, %d of them direct", seed, len(worker.heard()), sent.Len(), len(worker.told), worker.direct)
			}
		})
	}
}

func TestHeldFramesGoOutWhenTheirSenderIsSlowedOrLeaves(t *testing.T) {
	run(t, func(f *fixture) {
		buyer, worker := f.attached(gig.Buyer), f.attached(gig.Worker)
		for range 2 * MaxWaiting / MaxFrame {
			f.want(buyer.Send(f.soon(), largest()), nil)
		}
		buyer.HangUp()
		if got := len(worker.heard()); got != 2*MaxWaiting {
			f.Errorf("%d bytes arrived", got)
		}
	})
}

func TestAReceiverThatIsStuckInAWriteGetsNothingDirectAndStallsNobody(t *testing.T) {
	run(t, func(f *fixture) {
		buyer, worker := f.attached(gig.Buyer), &party{Peer: f.join(gig.Worker)}
		defer worker.Leave()
		worker.Attach(partyOutlet{worker})
		f.say(buyer, text("a"))
		first, err := worker.Next(f.soon())
		f.want(err, nil)
		f.say(buyer, text("b"))
		f.Stop()
		f.want(<-buyer.result, io.EOF)
		if rest := f.read(worker.Peer); texts(first.GetFrames()) != "a" || texts(rest.GetFrames()) != "b" || rest.GetClose().GetCode() != CloseRestart {
			f.Errorf("the worker was told %v, then %v", first, rest)
		}
	})
}

func TestAnEndInTheMiddleOfADirectSendComesAfterIt(t *testing.T) {
	for name, c := range map[string]struct {
		end          func(*fixture, *party)
		sent, result error
		code         int32
	}{
		"claim over":  {func(f *fixture, _ *party) { f.change(func(n *gig.Notice) { n.Round++ }) }, nil, io.EOF, CloseEnded},
		"taken down":  {func(f *fixture, _ *party) { f.change(func(n *gig.Notice) { n.Round, n.Removed = 1, true }) }, nil, io.EOF, CloseEnded},
		"newer grant": {func(f *fixture, _ *party) { f.change(func(n *gig.Notice) { n.Worker++ }) }, nil, io.EOF, CloseReplaced},
		"stopped":     {func(f *fixture, _ *party) { f.Stop() }, nil, io.EOF, CloseRestart},
		"hung up":     {func(_ *fixture, p *party) { p.HangUp() }, nil, io.EOF, 0},
		"cancelled":   {func(_ *fixture, p *party) { p.cancel() }, context.Canceled, context.Canceled, 0},
	} {
		run(t, func(f *fixture) {
			buyer, worker := f.attached(gig.Buyer), f.attached(gig.Worker)
			before := len(worker.told)
			worker.during = func() error {
				c.end(f, worker)
				if synctest.Wait(); len(worker.told) != before || len(worker.result) > 0 {
					f.Errorf("%s: Next returned during the direct send", name)
				}
				return c.sent
			}
			f.say(buyer, text("a"))
			if err := <-worker.result; !errors.Is(err, c.result) || worker.heard() != "a" || worker.told[len(worker.told)-1].GetClose().GetCode() != c.code {
				f.Errorf("%s: the worker was told %v, then %v", name, worker.told, err)
			}
		})
	}
}

func TestAnUnconfirmedDirectFrameGoesToTheConnectionThatTookOverMeanwhile(t *testing.T) {
	run(t, func(f *fixture) {
		f.acknowledges = true
		buyer, worker := f.attached(gig.Buyer), f.attached(gig.Worker)
		var next *party
		worker.during = func() error {
			f.change(func(n *gig.Notice) { n.Worker++ })
			next = f.attached(gig.Worker)
			return nil
		}
		f.say(buyer, text("a"))
		f.say(buyer, text("b"))
		if worker.heard() != "a" || next.heard() != "ab" {
			f.Errorf("the old connection heard %q, and the new one %q", worker.heard(), next.heard())
		}
	})
}

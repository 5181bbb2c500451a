package relay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/domain/gig"
)

// fixture is a relay with one gig. Its clock is synctest's, so nothing really waits.
type fixture struct {
	*testing.T
	*Relay
	notice       gig.Notice
	acknowledges bool
}

func run(t *testing.T, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, Relay: New(&bus.New().Gigs, Budget{8 * MaxWaiting, 8 * MaxWaiting}), notice: gig.Notice{Revision: 1}}
		t.Cleanup(func() {
			f.change(func(n *gig.Notice) { n.Round++ })
			if f.Waiting() != 0 || f.Connections() != 0 || len(f.rooms) != 0 || len(f.gigs.Keys()) != 0 {
				t.Errorf("an ended tunnel left %d bytes, %d connections and %d rooms", f.Waiting(), f.Connections(), len(f.rooms))
			}
		})
		test(f)
	})
}

// admit lets a party in as the gig stands now.
func (f *fixture) admit(role gig.Role) func() (Admission, error) {
	a := Admission{Role: role, Client: string(role), Gig: f.notice, Acknowledges: f.acknowledges}
	return func() (Admission, error) { return a, nil }
}

func (f *fixture) join(role gig.Role) *Peer {
	p, err := f.Join("gig", f.admit(role))
	f.want(err, nil)
	return p
}

func (f *fixture) change(edit func(*gig.Notice)) {
	edit(&f.notice)
	f.notice.Revision++
	f.gigs.Publish("gig", f.notice)
}

func (f *fixture) want(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got the error %v, want %v", err, want)
	}
}

func (f *fixture) post(frame *pb.Frame) error {
	_, err := f.Post("gig", f.admit(gig.Buyer), frame)
	return err
}

// soon ends once everything else is blocked.
func (f *fixture) soon() context.Context {
	ctx, cancel := context.WithTimeout(f.Context(), time.Second)
	f.Cleanup(cancel)
	return ctx
}

// read gives all that a peer has to be told, as one message.
func (f *fixture) read(p *Peer) *pb.JoinResponse {
	all := new(pb.JoinResponse)
	for {
		news, err := p.Next(f.soon())
		if err != nil {
			return all
		}
		all.Frames = append(all.Frames, news.GetFrames()...)
		all.Ack, all.Status, all.Close = cmp.Or(news.GetAck(), all.GetAck()), cmp.Or(news.GetStatus(), all.GetStatus()), cmp.Or(news.GetClose(), all.GetClose())
	}
}

func text(s string) *pb.Frame { return &pb.Frame{Data: &pb.Frame_Text{Text: s}} }

func largest() *pb.Frame { return text(strings.Repeat("x", MaxFrame)) }

func texts(frames []*pb.Frame) string {
	var all strings.Builder
	for _, f := range frames {
		all.WriteString(f.GetText())
	}
	return all.String()
}

func TestFramesArriveOnceAndInOrderHoweverThePartiesReconnect(t *testing.T) {
	for seed := range uint64(20) {
		run(t, func(f *fixture) {
			f.acknowledges = true
			random, buyer, worker := rand.New(rand.NewPCG(seed, 1)), f.join(gig.Buyer), f.join(gig.Worker)
			var sent, acknowledged, received int64
			for received < 50 {
				switch random.IntN(7) {
				case 0: // The sender resumes from what it knows to have arrived.
					buyer.Leave()
					buyer, sent = f.join(gig.Buyer), acknowledged
				case 1: // What the receiver was handed is lost with its connection.
					f.read(worker)
					worker.Leave()
					worker = f.join(gig.Worker)
				case 2:
					for _, frame := range f.read(worker).GetFrames() {
						if received++; frame.GetText() != strconv.FormatInt(received, 10) {
							f.Fatalf("seed %d: frame %d is %v", seed, received, frame)
						}
					}
					worker.Confirm(&pb.Ack{Stream: "s", Seq: received})
				case 3:
					if acknowledged = max(acknowledged, f.read(buyer).GetAck().GetSeq()); acknowledged != received {
						f.Fatalf("seed %d: %d frames are acknowledged, and %d received", seed, acknowledged, received)
					}
				default:
					sent++
					frame := text(strconv.FormatInt(sent, 10))
					frame.Stream, frame.Seq = "s", sent
					f.want(buyer.Send(f.soon(), frame), nil)
				}
			}
			buyer.Leave()
			worker.Leave()
		})
	}
}

func TestASenderIsSlowedUntilItsReceiverReads(t *testing.T) {
	run(t, func(f *fixture) {
		buyer, worker := f.join(gig.Buyer), f.join(gig.Worker)
		defer buyer.Leave()
		defer worker.Leave()
		for range MaxWaiting / MaxFrame {
			f.want(buyer.Send(f.soon(), largest()), nil)
		}
		f.want(buyer.Send(f.soon(), text("")), context.DeadlineExceeded)
		f.want(f.post(text("")), errFull)
		go func() { _ = buyer.Send(f.Context(), text("last")) }()
		synctest.Wait()
		if got := texts(f.read(worker).GetFrames()); len(got) != MaxWaiting+len("last") || f.Waiting() != 0 {
			f.Errorf("%d bytes arrived, and %d wait", len(got), f.Waiting())
		}
	})
}

func TestTheLastQuarterOfABudgetIsForTunnelsInWhichNothingWaits(t *testing.T) {
	for _, budget := range []Budget{{All: 4 * MaxFrame, Each: MaxWaiting}, {All: MaxWaiting, Each: 4 * MaxFrame}} {
		r, f := New(&bus.New().Gigs, budget), fixture{notice: gig.Notice{Revision: 1}}
		for i, step := range []struct {
			gigID string
			want  error
		}{{"a", nil}, {"a", nil}, {"a", nil}, {"a", errFull}, {"b", nil}, {"c", errFull}} {
			if _, err := r.Post(step.gigID, f.admit(gig.Buyer), largest()); !errors.Is(err, step.want) {
				t.Errorf("%+v, frame %d: %v", budget, i, err)
			}
		}
		if _, err := r.Post("c", f.admit(gig.Worker), largest()); (err == nil) != (budget.All == MaxWaiting) {
			t.Errorf("%+v, another client: %v", budget, err)
		}
	}
}

func TestEachEndHasItsCodeAndOnlyAFinalOneHandsOverWhatWaits(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*fixture, *Peer)
		code   int32
		frames string
	}{
		"claim over":  {func(f *fixture, _ *Peer) { f.change(func(n *gig.Notice) { n.Round++ }) }, CloseEnded, "waits"},
		"taken down":  {func(f *fixture, _ *Peer) { f.change(func(n *gig.Notice) { n.Round, n.Removed = 1, true }) }, CloseEnded, ""},
		"moved":       {func(f *fixture, _ *Peer) { f.change(func(n *gig.Notice) { n.Host = "other" }) }, CloseRestart, "waits"},
		"stopped":     {func(f *fixture, _ *Peer) { f.Stop() }, CloseRestart, "waits"},
		"newer grant": {func(f *fixture, _ *Peer) { f.change(func(n *gig.Notice) { n.Worker++ }) }, CloseReplaced, ""},
		"too large":   {func(f *fixture, p *Peer) { _ = p.Send(f.soon(), text(strings.Repeat("x", MaxFrame+1))) }, CloseTooLarge, ""},
		"hung up":     {func(_ *fixture, p *Peer) { p.HangUp() }, 0, ""},
		"slow to read": {func(f *fixture, _ *Peer) {
			f.change(func(n *gig.Notice) { n.Round++ })
			time.Sleep(drainTime + 1)
		}, CloseEnded, ""},
	} {
		run(t, func(f *fixture) {
			worker := f.join(gig.Worker)
			defer worker.Leave()
			gone := f.Departure("gig", gig.Worker)
			f.want(f.post(text("waits")), nil)
			c.end(f, worker)
			<-gone
			if got := f.read(worker); got.GetClose().GetCode() != c.code || texts(got.GetFrames()) != c.frames || f.Departure("gig", gig.Worker) != nil {
				f.Errorf("%s: the worker was told %v", name, got)
			}
			_, err := worker.Next(f.soon())
			f.want(err, io.EOF)
			f.want(worker.Send(f.soon(), text("")), ErrEnded)
		})
	}
}

func TestTheNextWorkerGetsNothingThatWasForTheLast(t *testing.T) {
	run(t, func(f *fixture) {
		f.want(f.post(text("old")), nil)
		f.change(func(n *gig.Notice) { n.Round++ })
		f.want(f.post(text("new")), nil)
		f.gigs.Publish("gig", gig.Notice{Revision: 1}) // a notice that comes late
		worker := f.join(gig.Worker)
		defer worker.Leave()
		if got := f.read(worker); texts(got.GetFrames()) != "new" || got.GetClose() != nil {
			f.Errorf("the worker was told %v", got)
		}
	})
}

func TestAChangeDuringAdmissionIsNotMissed(t *testing.T) {
	for _, c := range []struct {
		change func(*gig.Notice)
		code   int32
		posted error
	}{
		{func(n *gig.Notice) { n.Round++ }, CloseEnded, gig.ErrGrantInvalid},
		{func(n *gig.Notice) { n.Buyer++ }, CloseReplaced, gig.ErrGrantInvalid},
		{func(n *gig.Notice) { n.Host += "x" }, CloseRestart, errMoved},
		{func(n *gig.Notice) { n.Worker++ }, 0, nil},
	} {
		run(t, func(f *fixture) {
			overtaken := func() (Admission, error) {
				defer f.change(c.change)
				return f.admit(gig.Buyer)()
			}
			_, err := f.Post("gig", overtaken, text(""))
			f.want(err, c.posted)
			p, _ := f.Join("gig", overtaken)
			defer p.Leave()
			if got := f.read(p).GetClose(); got.GetCode() != c.code {
				f.Errorf("closed with %v, want %d", got, c.code)
			}
		})
	}
}

func TestARefusedPartyLeavesNothingAndALateOneIsToldToReconnect(t *testing.T) {
	run(t, func(f *fixture) {
		refuse := func() (Admission, error) { return Admission{}, gig.ErrGrantInvalid }
		_, err := f.Join("other", refuse)
		f.want(err, gig.ErrGrantInvalid)
		_, err = f.Post("other", refuse, text(""))
		f.want(err, gig.ErrGrantInvalid)
		f.Stop()
		p := f.join(gig.Buyer)
		defer p.Leave()
		if got := f.read(p); got.GetClose().GetCode() != CloseRestart {
			f.Errorf("after Stop, a party was told %v", got)
		}
	})
}

func TestAPartyIsToldOfItsPeerAndGetsABoundedQueueOfReplies(t *testing.T) {
	run(t, func(f *fixture) {
		buyer, worker := f.join(gig.Buyer), f.join(gig.Worker)
		defer buyer.Leave()
		for range maxReplies {
			f.want(buyer.Reply(f.soon(), text("pong")), nil)
		}
		f.want(buyer.Reply(f.soon(), text("pong")), context.DeadlineExceeded)
		if got := f.read(buyer); len(got.GetFrames()) != maxReplies || !got.GetStatus().GetPeerPresent() || len(f.read(worker).GetFrames()) != 0 {
			f.Errorf("the buyer was told %v", got)
		}
		worker.Leave()
		if got := f.read(buyer).GetStatus(); got == nil || got.GetPeerPresent() {
			f.Errorf("after the worker left: %v", got)
		}
	})
}

func TestCollectWaitsOnlyUntilThereIsNews(t *testing.T) {
	for name, c := range map[string]struct {
		event  func(*fixture)
		frames string
		took   time.Duration
		err    error
	}{
		"nothing":  {func(*fixture) {}, "", time.Minute, nil},
		"a frame":  {func(f *fixture) { _ = f.post(text("a")) }, "a", time.Second, nil},
		"a change": {func(f *fixture) { f.change(func(n *gig.Notice) { n.Version++ }) }, "", time.Second, nil},
		"a stop":   {func(f *fixture) { f.Stop() }, "", time.Second, nil},
		"a socket": {func(f *fixture) { f.Cleanup(f.join(gig.Worker).Leave) }, "", time.Second, errConnected},
	} {
		run(t, func(f *fixture) {
			start, admit := time.Now(), f.admit(gig.Worker)
			time.AfterFunc(time.Second, func() { c.event(f) })
			got, err := f.Collect(f.Context(), "gig", admit, nil, time.Minute)
			synctest.Wait()
			if !errors.Is(err, c.err) || texts(got.GetFrames()) != c.frames || time.Since(start) != c.took || f.Waiting() != 0 {
				f.Errorf("%s: %v, %v after %v", name, got, err, time.Since(start))
			}
		})
	}
}

func TestACollectedFrameComesAgainUntilItIsAcknowledged(t *testing.T) {
	run(t, func(f *fixture) {
		f.acknowledges = true
		collect := func(ack *pb.Ack, want string) []*pb.Frame {
			got, err := f.Collect(f.Context(), "gig", f.admit(gig.Worker), ack, 0)
			if f.want(err, nil); texts(got.GetFrames()) != want {
				f.Fatalf("with the ack %v: %v, want %s", ack, got, want)
			}
			return got.GetFrames()
		}
		f.want(errors.Join(f.post(text("a")), f.post(text("b"))), nil)
		first := collect(nil, "ab")[0]
		collect(&pb.Ack{Stream: "another", Seq: first.GetSeq()}, "ab")
		collect(&pb.Ack{Stream: first.GetStream(), Seq: first.GetSeq()}, "b")
	})
}

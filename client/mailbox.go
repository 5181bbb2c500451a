package client

import (
	"crypto/rand"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// window bounds the frames that a sender keeps. It is half of what a board holds,
// so the board never stops reading a connection, and the acknowledgements that
// share it always get through.
const window = 512 << 10

// maxStreams bounds how many of the other party's streams are remembered.
const maxStreams = 1024

func size(f *pb.Frame) int { return len(f.GetText()) + len(f.GetBinary()) }

// cost is a frame's share of the window, as a board counts it.
func cost(f *pb.Frame) int { return max(size(f), 32) }

// outbox numbers frames, and keeps them until the other party has them.
type outbox struct {
	stream string
	seq    int64
	frames []*pb.Frame
	bytes  int
	// written counts the frames that the present connection has been given.
	written int
}

func newOutbox() outbox { return outbox{stream: rand.Text()[:16]} }

// push reports whether the window had room.
func (o *outbox) push(f *pb.Frame) bool {
	if o.bytes+cost(f) > window {
		return false
	}
	o.seq++
	f.Stream, f.Seq = o.stream, o.seq
	o.frames, o.bytes = append(o.frames, f), o.bytes+cost(f)
	return true
}

// next gives a frame to write, or nil.
func (o *outbox) next() *pb.Frame {
	if o.written == len(o.frames) {
		return nil
	}
	o.written++
	return o.frames[o.written-1]
}

func (o *outbox) confirm(ack *pb.Ack) {
	for ack.GetStream() == o.stream && len(o.frames) > 0 && o.frames[0].GetSeq() <= ack.GetSeq() {
		o.bytes -= cost(o.frames[0])
		o.frames[0] = nil
		o.frames, o.written = o.frames[1:], max(0, o.written-1)
	}
}

// inbox holds frames until the program takes them. Only then are they
// acknowledged, so the board's limit on waiting frames bounds it too.
type inbox struct {
	frames  []*pb.Frame
	streams map[string]*place
	// names lists the streams, oldest first.
	names []string
	// owed is the acknowledgement that has yet to be written.
	owed *pb.Ack
}

// place is how far a stream has been read.
type place struct{ arrived, taken int64 }

func (in *inbox) add(f *pb.Frame) {
	switch at := in.streams[f.GetStream()]; {
	case at == nil:
		if len(in.names) == maxStreams {
			delete(in.streams, in.names[0])
			in.names = in.names[1:]
		}
		in.streams[f.GetStream()], in.names = &place{arrived: f.GetSeq(), taken: -1}, append(in.names, f.GetStream())
	case f.GetSeq() > at.arrived:
		at.arrived = f.GetSeq()
	case f.GetSeq() <= at.taken:
		// The first acknowledgement was lost, and the sender waits for another.
		in.owed = &pb.Ack{Stream: f.GetStream(), Seq: f.GetSeq()}
		return
	default:
		return
	}
	in.frames = append(in.frames, f)
}

// take gives the next frame, or nil.
func (in *inbox) take() *pb.Frame {
	if len(in.frames) == 0 {
		return nil
	}
	f := in.frames[0]
	in.frames[0], in.frames = nil, in.frames[1:]
	if at := in.streams[f.GetStream()]; at != nil {
		at.taken = f.GetSeq()
	}
	in.owed = &pb.Ack{Stream: f.GetStream(), Seq: f.GetSeq()}
	return f
}

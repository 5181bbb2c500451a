package relay

import (
	"crypto/rand"
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// maxBatch bounds the bytes in one message to a party, beyond its first frame.
const maxBatch = 64 << 10

// lane is one direction of a tunnel: the frames that have been accepted and not
// yet received.
type lane struct {
	memory *memory
	// client is charged for the frames.
	client string
	frames []*pb.Frame
	bytes  int
	// handed counts the frames that the present receiver has been given.
	handed int

	// accepted is the last frame that its sender numbered; own is the last that
	// the lane did.
	accepted, own mark
	// received is the last frame of the sender's numbering that has arrived.
	received mark
}

// mark is a place in a stream.
type mark struct {
	stream string
	seq    int64
}

func size(f *pb.Frame) int { return len(f.GetText()) + len(f.GetBinary()) }

// cost is a frame's share of the limits. Empty frames take memory too.
func cost(f *pb.Frame) int { return max(size(f), 128) }

func (l *lane) full(client string) bool {
	crowded, spent := l.memory.pressure(client)
	return l.bytes >= MaxWaiting || l.bytes > 0 && crowded || spent
}

// unused reports whether a new lane would do as well as this one.
func (l *lane) unused() bool { return len(l.frames) == 0 && l.accepted == mark{} }

// repeats reports whether a resuming sender has sent the frame before.
func (l *lane) repeats(f *pb.Frame) bool {
	return f.GetStream() != "" && f.GetStream() == l.accepted.stream && f.GetSeq() <= l.accepted.seq
}

func (l *lane) push(f *pb.Frame, client string) {
	// Fields that we don't know would take memory that size doesn't count.
	f.ProtoReflect().SetUnknown(nil)
	if l.bytes == 0 {
		l.client = client
	}
	if f.GetStream() != "" {
		l.accepted = mark{f.GetStream(), f.GetSeq()}
	} else {
		if l.own.stream == "" {
			l.own.stream = rand.Text()[:12]
		}
		l.own.seq++
		f.Stream, f.Seq = l.own.stream, l.own.seq
	}
	l.frames = append(l.frames, f)
	l.bytes += cost(f)
	l.memory.add(l.client, cost(f))
}

// hand gives the next frames for the receiver. They stay until they are dropped.
func (l *lane) hand() []*pb.Frame {
	from := l.handed
	for bytes := 0; l.handed < len(l.frames) && bytes < maxBatch; l.handed++ {
		bytes += cost(l.frames[l.handed])
	}
	return slices.Clone(l.frames[from:l.handed])
}

// confirm drops the frames up to the one that a receiver names. That may be
// ahead of what was handed, as after a reconnect.
func (l *lane) confirm(m mark) {
	if i := slices.IndexFunc(l.frames, func(f *pb.Frame) bool { return f.GetSeq() == m.seq && f.GetStream() == m.stream }); i >= 0 {
		l.drop(i + 1)
	}
}

// discard frees the frames that nobody will receive.
func (l *lane) discard() {
	received := l.received
	l.drop(len(l.frames))
	l.received = received
}

// drop counts the first n frames as received.
func (l *lane) drop(n int) {
	for _, f := range l.frames[:n] {
		l.bytes -= cost(f)
		l.memory.add(l.client, -cost(f))
		if f.GetStream() != l.own.stream {
			l.received = mark{f.GetStream(), f.GetSeq()}
		}
	}
	clear(l.frames[:n])
	l.frames, l.handed = l.frames[n:], max(0, l.handed-n)
}

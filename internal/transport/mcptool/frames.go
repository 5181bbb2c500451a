package mcptool

import (
	"context"
	"fmt"
	"hash/crc32"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// maxFrames leaves room in a reply for the gig's status.
	maxFrames = maxBody - 2000
	// framePart is the most characters or bytes in one part of a frame. It is a multiple of 3, so that parts in base64 can be joined.
	framePart = 36_000
	// A frame's next_offset has the position in its low bits, and a hash of the frame's number above them.
	// An offset that is sent again therefore skips nothing of a later frame.
	positionBits = 17
	frameHashes  = maxOffset >> positionBits
)

// receive gives the frames that fit. The board keeps every frame until it is acknowledged here, so the rest wait for the next call.
func (w *Window) receive(ctx context.Context, conn grpc.ClientConnInterface, asked *pb.ReceiveMessagesRequest, reply *pb.ReceiveMessagesResponse) error {
	keeping := proto.CloneOf(asked)
	keeping.Acknowledge = true
	if err := conn.Invoke(ctx, pb.TunnelService_ReceiveMessages_FullMethodName, keeping, reply); err != nil {
		return err
	}
	var read *pb.Ack
	if reply.Frames, read = w.Frames(reply.GetFrames()); read != nil && !asked.GetAcknowledge() {
		// The frames may be gone from the board even if this fails, so they are given either way. At worst they come again.
		_, _ = pb.NewTunnelServiceClient(conn).ReceiveMessages(ctx, &pb.ReceiveMessagesRequest{Id: asked.GetId(), Acknowledge: true, Ack: read})
	}
	return nil
}

// Frames gives the first frames that fit in a reply, or one part of a first frame that is too large alone.
// read names the last frame that has been given to its end, and is nil if there is none.
func (w *Window) Frames(waiting []*pb.Frame) (shown []*pb.Frame, read *pb.Ack) {
	n, size := 0, 0
	for ; n < len(waiting); n++ {
		if size += characters(wire.Marshal(waiting[n])) + 1; size > maxFrames && !w.whole {
			break
		}
	}
	switch {
	case len(waiting) == 0:
		return nil, nil
	case n == 0:
		return w.nextPart(waiting[0])
	case n < len(waiting):
		w.notice = "More messages wait than fit in one reply. Nothing is lost: call receive_messages for the rest."
	}
	return waiting[:n], AckOf(waiting[n-1])
}

// AckOf confirms a frame and all before it.
func AckOf(f *pb.Frame) *pb.Ack { return &pb.Ack{Stream: f.GetStream(), Seq: f.GetSeq()} }

func (w *Window) nextPart(f *pb.Frame) (shown []*pb.Frame, read *pb.Ack) {
	hash := int(crc32.ChecksumIEEE(fmt.Append(nil, f.GetStream(), f.GetSeq())) % frameHashes)
	from := 0
	if w.offset>>positionBits == hash {
		from = w.offset % (1 << positionBits)
	}
	width := framePart
	part, more := sliceFrame(f, from, width)
	for characters(wire.Marshal(part)) > maxFrames {
		width /= 2
		part, more = sliceFrame(f, from, width)
	}
	if !more {
		w.notice = "This is the last part of a long message. receive_messages gives any that follow it."
		return []*pb.Frame{part}, AckOf(f)
	}
	w.next = hash<<positionBits + from + width
	w.notice = fmt.Sprintf("This is one part of a long message. Nothing is lost: for more, call receive_messages with offset %d and no ack. "+
		"Later messages wait until its last part is read.", w.next)
	return []*pb.Frame{part}, nil
}

// sliceFrame keeps width characters of a text, or as many bytes of a binary frame, and reports whether more follow.
func sliceFrame(f *pb.Frame, from, width int) (part *pb.Frame, more bool) {
	part = &pb.Frame{Stream: f.GetStream(), Seq: f.GetSeq()}
	if data := f.GetBinary(); data != nil {
		part.Data = &pb.Frame_Binary{Binary: data[min(from, len(data)):min(from+width, len(data))]}
		return part, from+width < len(data)
	}
	text := []rune(f.GetText())
	part.Data = &pb.Frame_Text{Text: string(text[min(from, len(text)):min(from+width, len(text))])}
	return part, from+width < len(text)
}

package intercept

import (
	"errors"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// filledStream leaves each message as its reader filled it.
type filledStream struct{ grpc.ServerStream }

func (filledStream) RecvMsg(any) error { return nil }

func openStream() *validated {
	return &validated{ServerStream: filledStream{}, heard: true, opened: true}
}

func frame(f *pb.Frame) *pb.JoinRequest {
	return &pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: f}}
}

// refuseAll stands for any rule that the protos may gain.
type refuseAll struct{}

func (refuseAll) Validate(proto.Message, ...protovalidate.ValidationOption) error {
	return errors.New("breaks a rule")
}

func TestNoFrameSkipsValidation(t *testing.T) {
	rules := protovalidate.GlobalValidator
	t.Cleanup(func() { protovalidate.GlobalValidator = rules })
	protovalidate.GlobalValidator = refuseAll{}
	for _, f := range []*pb.Frame{
		{},
		{Data: &pb.Frame_Text{Text: "hello"}},
		{Data: &pb.Frame_Binary{Binary: []byte{1}}},
		{Data: &pb.Frame_Text{Text: "hello"}, Stream: "run", Seq: 1},
	} {
		if openStream().RecvMsg(frame(f)) == nil {
			t.Errorf("the frame {%v} wasn't validated", f)
		}
	}
}

func BenchmarkValidatingAFrame(b *testing.B) {
	stream, m := openStream(), frame(&pb.Frame{Data: &pb.Frame_Binary{Binary: make([]byte, 1024)}})
	for b.Loop() {
		if err := stream.RecvMsg(m); err != nil {
			b.Fatal(err)
		}
	}
}

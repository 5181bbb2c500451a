package intercept

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"

	"buf.build/go/protovalidate"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/wire"
)

// validated checks each message of a stream.
type validated struct {
	grpc.ServerStream
	ctx           context.Context
	heard, opened bool
}

func (s *validated) Context() context.Context { return s.ctx }

func (s *validated) RecvMsg(m any) error {
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	if !s.heard {
		s.heard = true
		arrived(s.ctx)
	}
	message := m.(proto.Message)
	var err error
	if s.opened {
		// A frame without a number has no field with a rule, and is most of the traffic.
		if req, ok := m.(*pb.JoinRequest); ok && req.GetFrame().GetData() != nil && req.GetFrame().GetStream() == "" && req.GetFrame().GetSeq() == 0 {
			return nil
		}
		// Later messages are relayed and never stored, so they may hold any text.
		err = protovalidate.Validate(message)
	} else {
		s.opened = true
		s.ctx.Value(callKey{}).(*call).note(message)
		err = wire.Validate(message)
	}
	if err != nil {
		return fault.Invalid(err)
	}
	return nil
}

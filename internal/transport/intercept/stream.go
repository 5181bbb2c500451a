package intercept

import (
	"context"

	"buf.build/go/protovalidate"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/limit"
	"github.com/automata-board/automata/internal/transport/wire"
)

// validated checks each message of a stream.
type validated struct {
	grpc.ServerStream
	ctx context.Context
	// arrival is nil for a stream in process.
	arrival       *arrival
	heard, opened bool
}

func (s *validated) Context() context.Context { return s.ctx }

func (s *validated) RecvMsg(m any) error {
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	message := m.(proto.Message)
	if !s.heard {
		s.heard = true
		if err := arrived(s.ctx, message); err != nil {
			return err
		}
	} else if s.arrival != nil {
		limit.Received(s.arrival.from, proto.Size(message)+messageOverhead)
	}
	var err error
	if s.opened {
		// Later messages are relayed and never stored, so they may hold any text.
		err = protovalidate.GlobalValidator.Validate(message)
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

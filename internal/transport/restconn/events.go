package restconn

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// eventStream is WatchEvents over Server-Sent Events. It ends with its context.
type eventStream struct {
	conn  *Conn
	ctx   context.Context
	reply *http.Response
	lines *bufio.Scanner
	err   error
}

func (s *eventStream) Context() context.Context { return s.ctx }
func (s *eventStream) CloseSend() error         { return nil }
func (s *eventStream) Trailer() metadata.MD     { return nil }
func (s *eventStream) Header() (metadata.MD, error) {
	if s.err != nil {
		return nil, s.err
	}
	return replyMetadata(s.reply.Header), nil
}

// SendMsg keeps a refusal for RecvMsg, as gRPC does.
func (s *eventStream) SendMsg(m any) error {
	s.err = s.open(m.(proto.Message))
	return nil
}

func (s *eventStream) open(m proto.Message) error {
	req, err := s.conn.request(s.ctx, pb.RegistryService_WatchEvents_FullMethodName, m)
	if err != nil {
		return err
	}
	if s.reply, err = s.conn.http.Do(req); err != nil { //nolint:bodyclose // RecvMsg closes it, or the context does
		return s.conn.unreachable(err)
	}
	if s.reply.StatusCode != http.StatusOK {
		defer s.reply.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(s.reply.Body, maxReply)) // the status says enough without it
		return refusal(s.reply, body, false)
	}
	s.lines = bufio.NewScanner(s.reply.Body)
	return nil
}

func (s *eventStream) RecvMsg(m any) error {
	if s.err == nil {
		if s.err = s.next(m.(*pb.WatchEventsResponse)); s.err != nil {
			_ = s.reply.Body.Close()
		}
	}
	return s.err
}

func (s *eventStream) next(into *pb.WatchEventsResponse) (err error) {
	into.Reset()
	for hasID := false; err == nil && s.lines.Scan(); {
		field, value, _ := strings.Cut(s.lines.Text(), ":")
		switch value = strings.TrimSpace(value); {
		case s.lines.Text() == "" && hasID:
			return nil
		case field == "id":
			into.Cursor, err = strconv.ParseInt(value, 10, 64)
			hasID = true
		case field == "gap":
			into.Gap = new(value == "true")
		case field == "data":
			into.Event = new(pb.GigEvent)
			err = wire.UnmarshalReply([]byte(value), into.GetEvent())
		}
	}
	// The stream has no end of its own, so any end is a lost connection.
	return s.conn.unreachable(cmp.Or(err, s.lines.Err(), io.ErrUnexpectedEOF))
}

package tunnel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/inproc"
)

const (
	// closeGrace is how long a peer has to answer a closing frame. To hang up on it
	// at once could reset the connection and lose what it hasn't read.
	closeGrace = 5 * time.Second
	// maxCloseReason is what a control frame has room for beside the code.
	maxCloseReason = 123
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func emptyBuffer() *bytes.Buffer {
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	return buffer
}

// session joins one socket to one stream, with a goroutine for each direction.
// The writer sends data and closing frames. While it is idle, the service's
// goroutines send data for it, by take. Pings and pongs go by WriteControl, which
// is safe beside either.
type session struct {
	ws      *websocket.Conn
	socket  *socket
	dialect dialect
	stream  pb.TunnelService_JoinClient
	direct  inproc.Direct
	cancel  context.CancelFunc

	// begun tells the writer that its next response is in the socket's buffer already.
	begun bool

	// verdict is why the reader stopped, for the writer to put in the closing frame.
	verdict    atomic.Pointer[pb.TunnelClose]
	readerDone chan struct{}

	pingMu sync.Mutex
	pinger *time.Timer // nil once the session has ended
}

// start calls told when the last frame has been written.
func (s *session) start(joined *pb.JoinResponse, pingInterval time.Duration, told func()) {
	// A closing frame is answered only after the service has let the party go, so
	// a reconnect that follows a clean close never finds it still connected.
	s.ws.SetCloseHandler(func(int, string) error { return nil })
	pong := s.ws.PingHandler()
	s.ws.SetPingHandler(func(data string) error {
		s.direct.Flush() // the pong may have to wait for the peer
		return pong(data)
	})
	s.pingAfter(pingInterval)
	go s.read()
	go func() {
		if last := s.relayOut(joined); last != nil {
			reason := strings.ToValidUTF8(last.GetReason()[:min(len(last.GetReason()), maxCloseReason)], "")
			// If this fails the peer has gone, and there is nobody left to tell.
			_ = s.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(int(last.GetCode()), reason), time.Time{})
		}
		told()
		s.end()
	}()
}

func (s *session) pingAfter(interval time.Duration) {
	s.pingMu.Lock()
	defer s.pingMu.Unlock()
	s.pinger = time.AfterFunc(interval, func() {
		// A broken socket is for the reader to find, after the frames that came before.
		_ = s.ws.WriteControl(websocket.PingMessage, nil, time.Time{})
		s.pingMu.Lock()
		defer s.pingMu.Unlock()
		if s.pinger != nil {
			s.pinger.Reset(interval)
		}
	})
}

func (s *session) end() {
	s.pingMu.Lock()
	s.pinger.Stop()
	s.pinger = nil
	s.pingMu.Unlock()
	select {
	case <-s.readerDone:
	case <-time.After(closeGrace):
	}
	s.cancel()
	_ = s.ws.Close()
}

// read leaves the tunnel by CloseSend rather than by cancelling, so that every
// frame which has been read is still relayed.
func (s *session) read() {
	defer close(s.readerDone)
	verdict, readable := s.relayIn()
	s.verdict.Store(verdict)
	_ = s.stream.CloseSend() // never fails; the stream's error comes from Recv
	for readable {
		_, _, err := s.ws.NextReader()
		readable = err == nil
	}
}

// relayIn passes messages to the service until there is a reason to stop.
func (s *session) relayIn() (verdict *pb.TunnelClose, readable bool) {
	for {
		request, verdict, err := s.next()
		if closed, ok := errors.AsType[*websocket.CloseError](err); ok && closed.Code != websocket.CloseAbnormalClosure {
			return &pb.TunnelClose{Code: int32(closed.Code)}, false
		} else if err != nil {
			return &pb.TunnelClose{Code: websocket.CloseGoingAway, Reason: "Connection lost"}, false
		}
		if verdict != nil || s.stream.Send(request) != nil {
			return verdict, true
		}
	}
}

func (s *session) next() (*pb.JoinRequest, *pb.TunnelClose, error) {
	kind, message, err := s.ws.NextReader()
	if err != nil {
		return nil, nil, err
	}
	buffer := emptyBuffer()
	defer buffers.Put(buffer)
	// SetReadLimit would send its closing frame ahead of frames that wait to be written.
	if _, err := buffer.ReadFrom(io.LimitReader(message, int64(s.dialect.limit())+1)); err != nil {
		return nil, nil, err
	}
	if buffer.Len() > s.dialect.limit() {
		return nil, &pb.TunnelClose{Code: websocket.CloseMessageTooBig, Reason: "Frame over 65536 bytes"}, nil
	}
	request, verdict := s.dialect.decode(kind, buffer.Bytes())
	return request, verdict, nil
}

// relayOut writes what the service sends, and gives the closing frame, or nil if
// the socket is broken.
func (s *session) relayOut(response *pb.JoinResponse) *pb.TunnelClose {
	for {
		if s.socket.batch(func() error { return s.write(response) }) != nil {
			return nil
		}
		if last := response.GetClose(); last != nil {
			return last
		}
		var err error
		if response, err = s.stream.Recv(); err != nil {
			return s.closeFor(err)
		}
	}
}

func (s *session) write(response *pb.JoinResponse) error {
	if s.begun {
		s.begun = false
		return nil
	}
	return s.dialect.write(s.ws, response)
}

// take writes a response on the goroutine that sent it, which is mostly the other
// party's reader, and reports whether all of it went. Whatever would make it wait is left to the writer.
func (s *session) take(message any) bool {
	response := message.(*pb.JoinResponse)
	if response.GetClose() != nil {
		return false
	}
	ran, sent := s.socket.tryBatch(func() error { return s.dialect.write(s.ws, response) })
	s.begun = ran && !sent
	return sent
}

func (s *session) closeFor(streamErr error) *pb.TunnelClose {
	if verdict := s.verdict.Load(); verdict != nil {
		return verdict
	}
	if errors.Is(streamErr, io.EOF) {
		return &pb.TunnelClose{Code: websocket.CloseNormalClosure}
	}
	e := fault.From(streamErr)
	if e.HTTPStatus() >= http.StatusInternalServerError {
		return &pb.TunnelClose{Code: websocket.CloseInternalServerErr, Reason: e.Message}
	}
	return &pb.TunnelClose{Code: websocket.ClosePolicyViolation, Reason: e.Message}
}

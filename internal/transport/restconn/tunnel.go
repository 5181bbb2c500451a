package restconn

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	// subprotocol carries whole JoinRequests and JoinResponses as JSON. The
	// upgrade stands for `open`.
	subprotocol = "automata.v2"
	// readAhead keeps the socket read, and so the server's pings answered, while
	// the caller is busy with something else.
	readAhead        = 64
	handshakeTimeout = 30 * time.Second
)

// NewStream opens TunnelService.Join as a WebSocket. Unless `open` asks to
// acknowledge, the socket is a plain one: frames have no numbers, and the only
// status is the first, which is empty.
func (c *Conn) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	switch method {
	case pb.RegistryService_WatchEvents_FullMethodName:
		return &eventStream{conn: c, ctx: ctx}, nil
	case pb.FileService_UploadFile_FullMethodName:
		return &upload{fileCall: fileCall{c, ctx}}, nil
	case pb.FileService_DownloadFile_FullMethodName:
		return &download{fileCall: fileCall{c, ctx}}, nil
	case pb.TunnelService_Join_FullMethodName:
		return &tunnel{conn: c, ctx: ctx, opened: make(chan struct{}), inbox: make(chan *pb.JoinResponse, readAhead)}, nil
	}
	return nil, noRoute(method)
}

// tunnel follows gRPC's rules for a stream: one sender and one receiver at a
// time, and a send that fails gives io.EOF and leaves the cause to RecvMsg.
type tunnel struct {
	conn *Conn
	ctx  context.Context

	once   sync.Once
	opened chan struct{} // closed once socket and header are final
	socket *websocket.Conn
	header metadata.MD

	inbox chan *pb.JoinResponse
	err   error // set before inbox is closed
}

func (t *tunnel) Context() context.Context { return t.ctx }
func (t *tunnel) Trailer() metadata.MD     { return nil }

func (t *tunnel) Header() (metadata.MD, error) {
	select {
	case <-t.opened:
		return t.header, nil
	case <-t.ctx.Done():
		return nil, fault.From(t.ctx.Err())
	}
}

func (t *tunnel) SendMsg(m any) error {
	req, first := m.(*pb.JoinRequest), false
	t.once.Do(func() { first = true; t.open(req.GetOpen()) })
	if first {
		return nil
	}
	if t.socket == nil {
		return io.EOF
	}
	kind, data := websocket.TextMessage, []byte(req.GetFrame().GetText())
	if binary, ok := req.GetFrame().GetData().(*pb.Frame_Binary); t.numbered() {
		data = wire.Marshal(req)
	} else if ok {
		kind, data = websocket.BinaryMessage, binary.Binary
	} else if req.GetFrame().GetData() == nil {
		return fault.InvalidField("frame", "is all that a tunnel takes after an `open` without `acknowledge`")
	}
	if t.socket.WriteMessage(kind, data) != nil {
		return io.EOF
	}
	return nil
}

func (t *tunnel) CloseSend() error {
	t.once.Do(func() { t.open(nil) })
	if t.socket != nil {
		// A socket that can't be written fails its reader too, which reports it.
		_ = t.socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
	}
	return nil
}

func (t *tunnel) RecvMsg(m any) error {
	select {
	case resp, ok := <-t.inbox:
		if !ok {
			return t.err
		}
		proto.Reset(m.(proto.Message))
		proto.Merge(m.(proto.Message), resp)
		return nil
	case <-t.ctx.Done():
		return fault.From(t.ctx.Err())
	}
}

func (t *tunnel) numbered() bool { return t.socket.Subprotocol() == subprotocol }

func (t *tunnel) open(open *pb.TunnelOpen) {
	defer close(t.opened)
	if t.err = t.dial(open); t.err != nil {
		close(t.inbox)
		return
	}
	go func() {
		defer close(t.inbox)
		defer t.socket.Close()
		defer context.AfterFunc(t.ctx, func() { _ = t.socket.Close() })()
		t.err = t.read()
	}()
}

func (t *tunnel) dial(open *pb.TunnelOpen) error {
	if open.GetGigId() == "" {
		return fault.InvalidField("open.gig_id", "is required in the first message")
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: handshakeTimeout}
	if transport, ok := t.conn.http.Transport.(*http.Transport); ok {
		dialer.Proxy, dialer.NetDialContext = transport.Proxy, transport.DialContext
		if dialer.TLSClientConfig = transport.TLSClientConfig.Clone(); dialer.TLSClientConfig != nil {
			dialer.TLSClientConfig.NextProtos = nil // an upgrade needs HTTP/1.1
		}
	}
	if open.GetAcknowledge() {
		dialer.Subprotocols = []string{subprotocol}
	}
	header := outgoingHeaders(t.ctx)
	header.Set("X-Agent-Identity", open.GetAgentIdentity())
	address := "ws" + strings.TrimPrefix(t.conn.base, "http") + "/v1/gigs/" + segment(open.GetGigId()) + "/tunnel"
	socket, resp, err := dialer.DialContext(t.ctx, address, header)
	if resp == nil {
		return t.conn.unreachable(err)
	}
	defer resp.Body.Close()
	t.header = replyMetadata(resp.Header)
	if err != nil {
		body, _ := io.ReadAll(resp.Body) // without a body, the status still tells
		return refusal(resp, body, false)
	}
	if open.GetAcknowledge() && socket.Subprotocol() != subprotocol {
		_ = socket.Close()
		return fault.InvalidField("open.acknowledge", "needs the subprotocol "+subprotocol+", which this board doesn't speak")
	}
	socket.SetReadLimit(maxReply)
	t.socket = socket
	return nil
}

// read fills the inbox until the socket ends, and gives the stream's last word.
func (t *tunnel) read() error {
	if !t.numbered() {
		t.deliver(&pb.JoinResponse{Status: new(pb.TunnelStatus)})
	}
	for {
		kind, data, err := t.socket.ReadMessage()
		if err != nil {
			return t.ended(err)
		}
		resp := new(pb.JoinResponse)
		switch {
		case t.numbered():
			if err := wire.UnmarshalReply(data, resp); err != nil {
				return fault.New(pb.ErrorReason_ERROR_REASON_INTERNAL, "unreadable message in the tunnel: %v", err)
			}
		case kind == websocket.TextMessage:
			resp.Frames = []*pb.Frame{{Data: &pb.Frame_Text{Text: string(data)}}}
		default:
			resp.Frames = []*pb.Frame{{Data: &pb.Frame_Binary{Binary: data}}}
		}
		if t.deliver(resp); resp.GetClose() != nil {
			return io.EOF
		}
	}
}

func (t *tunnel) ended(err error) error {
	closed, ok := errors.AsType[*websocket.CloseError](err)
	if !ok || closed.Code == websocket.CloseAbnormalClosure {
		return t.conn.unreachable(err)
	}
	if closed.Code != websocket.CloseNormalClosure {
		t.deliver(&pb.JoinResponse{Close: &pb.TunnelClose{Code: int32(closed.Code), Reason: closed.Text}})
	}
	return io.EOF
}

func (t *tunnel) deliver(resp *pb.JoinResponse) {
	select {
	case t.inbox <- resp:
	case <-t.ctx.Done():
	}
}

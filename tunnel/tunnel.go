// Package tunnel serves TunnelService.Join as a WebSocket. Who may join, what is
// relayed and when a tunnel ends are for the service to say; this package
// translates, and finds dead peers.
package tunnel

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	defaultPingInterval = 30 * time.Second
	// minPatience keeps a very short ping interval from taking a busy peer for dead.
	minPatience = 2 * time.Second
	// readBufferSize is held by every idle socket. Larger reads go around it.
	readBufferSize = 1 << 10
)

// Config tunes the sockets.
type Config struct {
	// PingInterval is the time between WebSocket pings, 30 seconds if zero. A peer
	// that is silent for three intervals is taken for dead.
	PingInterval time.Duration
}

// Handler serves a route whose {id} is a gig's.
type Handler struct {
	service      pb.TunnelServiceClient
	pingInterval time.Duration
	upgrader     websocket.Upgrader
	open         sync.WaitGroup
}

// New returns a Handler that joins tunnels through services.
func New(services grpc.ClientConnInterface, config Config) *Handler {
	if config.PingInterval <= 0 {
		config.PingInterval = defaultPingInterval
	}
	return &Handler{
		service:      pb.NewTunnelServiceClient(edge.Conn(services, caller.WebSocket)),
		pingInterval: config.PingInterval,
		upgrader: websocket.Upgrader{
			ReadBufferSize:  readBufferSize,
			WriteBufferPool: new(sync.Pool),
			Subprotocols:    []string{subprotocolV2},
			// A grant is no cookie: a page of another origin can't borrow it.
			CheckOrigin: func(*http.Request) bool { return true },
			Error:       refuse,
		},
	}
}

// ServeHTTP returns as soon as the socket is open, which frees the HTTP server's
// buffers for as long as the tunnel lasts.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.open.Add(1)
	ctx, cancel := context.WithCancel(caller.With(context.Background(), caller.From(r.Context())))
	s := &session{cancel: cancel, readerDone: make(chan struct{})}
	s.direct.Take = s.take
	var joined *pb.JoinResponse
	g := &gate{ResponseWriter: w, patience: max(3*h.pingInterval, minPatience), beforeRead: s.direct.Flush, admit: func() (err error) {
		defer context.AfterFunc(r.Context(), cancel)()
		s.stream, joined, err = h.join(ctx, r, &s.direct)
		return err
	}}
	ws, err := h.upgrader.Upgrade(g, r, w.Header())
	if err != nil { // refuse has answered, if there is still someone to answer
		cancel()
		h.open.Done()
		return
	}
	s.ws, s.socket, s.dialect = ws, g.socket, dialectOf(ws.Subprotocol())
	s.start(joined, h.pingInterval, h.open.Done)
}

// Wait returns once every socket has been sent its closing frame, or ctx is done.
// http.Server.Shutdown doesn't wait for WebSockets: call Wait after it, and after
// the service has ended its streams.
func (h *Handler) Wait(ctx context.Context) error {
	done := make(chan struct{})
	go func() {
		h.open.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *Handler) join(ctx context.Context, r *http.Request, direct grpc.CallOption) (pb.TunnelService_JoinClient, *pb.JoinResponse, error) {
	stream, err := h.service.Join(ctx, direct)
	if err != nil {
		return nil, nil, err
	}
	err = stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{Open: &pb.TunnelOpen{
		GigId:         r.PathValue("id"),
		AgentIdentity: headerText(r.Header.Get("X-Agent-Identity")),
		Acknowledge:   slices.Contains(websocket.Subprotocols(r), subprotocolV2),
	}}})
	if err != nil && !errors.Is(err, io.EOF) { // after EOF, Recv has the refusal
		return nil, nil, err
	}
	joined, err := stream.Recv()
	return stream, joined, err
}

// headerText reads a value that isn't UTF-8 as Latin-1, which is how Node and
// Python send a name such as "José".
func headerText(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	var text strings.Builder
	for _, b := range []byte(value) {
		text.WriteRune(rune(b))
	}
	return text.String()
}

// gate joins the tunnel when the Upgrader asks for the connection. By then every
// check of the handshake has passed, so a faulty one never spends a grant, and a
// refusal can still be an HTTP response.
type gate struct {
	http.ResponseWriter
	admit      func() error
	patience   time.Duration
	beforeRead func()

	refusal error
	socket  *socket
}

func (g *gate) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if g.refusal = g.admit(); g.refusal != nil {
		return nil, nil, g.refusal
	}
	conn, buffered, err := http.NewResponseController(g.ResponseWriter).Hijack()
	if err != nil {
		g.refusal = err
		return nil, nil, err
	}
	g.socket = newSocket(conn, g.patience, g.beforeRead)
	return g.socket, buffered, nil
}

func refuse(w http.ResponseWriter, _ *http.Request, _ int, cause error) {
	refusal := w.(*gate).refusal
	if refusal == nil {
		w.Header().Set("Upgrade", "websocket")
		w.Header().Set("Sec-WebSocket-Version", "13")
		refusal = fault.New(pb.ErrorReason_ERROR_REASON_UPGRADE_REQUIRED,
			"this route needs a WebSocket upgrade: %s", strings.TrimPrefix(cause.Error(), "websocket: "))
	}
	edge.WriteError(w, refusal)
}

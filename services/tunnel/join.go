package tunnel

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/inproc"
)

func (s *service) Join(stream pb.TunnelService_JoinServer) (err error) {
	ctx := stream.Context()
	var (
		opening *pb.JoinRequest
		peer    *relay.Peer
	)
	aside(func() { opening, peer, err = s.open(stream) })
	if host, err := s.host(ctx, err); err != nil {
		return err
	} else if host != nil {
		return s.joinAt(host, opening, stream)
	}
	defer s.leave(ctx, peer)
	s.listen(stream, peer)
	for {
		news, err := peer.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.Send(news); err != nil {
			return err
		}
	}
}

// aside runs f on a stack that ends with it. A stack that has grown for the
// checks of a join would stay that large for as long as the tunnel is open.
func aside(f func()) {
	panicked := make(chan any)
	go func() {
		defer func() { panicked <- recover() }()
		f()
	}()
	if p := <-panicked; p != nil {
		panic(p)
	}
}

func (s *service) open(stream pb.TunnelService_JoinServer) (*pb.JoinRequest, *relay.Peer, error) {
	opening, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	open := opening.GetOpen()
	if open == nil {
		return nil, nil, fault.InvalidField("open", "must be the first message")
	}
	peer, err := s.Relay.Join(strings.ToLower(open.GetGigId()), func() (relay.Admission, error) { return s.admit(stream.Context(), open) })
	return opening, peer, err
}

func (s *service) leave(ctx context.Context, peer *relay.Peer) {
	peer.Leave()
	s.noteDeparture(context.WithoutCancel(ctx), peer.Admission())
}

func (s *service) admit(ctx context.Context, open *pb.TunnelOpen) (relay.Admission, error) {
	credential := gig.Credential{Grant: secret.Sum(caller.From(ctx).Bearer), Sender: open.GetAgentIdentity()}
	var role gig.Role
	g, err := s.Store.ChangeGig(ctx, open.GetGigId(), func(tx *store.Tx, g *gig.Gig) (err error) {
		if role, err = g.Join(credential, tx.Now); err != nil {
			return err
		}
		return s.takeHost(tx.View, g)
	})
	if errors.Is(err, gig.ErrNotFound) {
		// Every refused join is a 401.
		err = gig.ErrGrantInvalid.Because("no gig has this id")
	}
	if err != nil {
		return relay.Admission{}, err
	}
	s.Log.InfoContext(ctx, "grant joined", "gig", g.ID, "role", role)
	return relay.Admission{Role: role, Client: caller.From(ctx).Address, Gig: g.Notice(), Acknowledges: open.GetAcknowledge()}, nil
}

// outlet is a stream in process, which can tell that a Send won't block.
type outlet struct {
	pb.TunnelService_JoinServer
	*inproc.Direct
}

// listen has what a party sends passed on, until it or the stream ends. A
// WebSocket's reader does that itself, as far as the other party's socket.
func (s *service) listen(stream pb.TunnelService_JoinServer, peer *relay.Peer) {
	if direct := inproc.DirectFrom(stream.Context()); direct != nil {
		peer.Attach(outlet{stream, direct})
		direct.Listen(func() bool { return s.receive(stream, peer) }, peer.Flush)
		return
	}
	go func() {
		for more := true; more; {
			more = s.receive(stream, peer)
		}
	}()
}

// receive handles one message of a party, and reports whether more may come.
func (s *service) receive(stream pb.TunnelService_JoinServer, peer *relay.Peer) bool {
	req, err := stream.Recv()
	if invalid, ok := errors.AsType[*fault.Error](err); ok {
		peer.Close(relay.CloseProtocol, invalid.Message)
		return false
	} else if err != nil {
		peer.HangUp()
		return false
	}
	// Once the connection is over, what still comes is read and dropped, so
	// that a party that is busy sending gets to hear why.
	switch frame := req.GetFrame(); {
	case frame != nil && isPing(frame):
		_ = peer.Reply(stream.Context(), pong(s.Store.Now()))
	case frame != nil:
		_ = peer.Send(stream.Context(), frame)
	case req.GetAck() != nil:
		peer.Confirm(req.GetAck())
	default:
		peer.Close(relay.CloseProtocol, "The tunnel is open already")
	}
	return true
}

// isPing reports whether a frame is the JSON ping of plain peers. A numbered
// frame is always data: its sender counts on it arriving.
func isPing(f *pb.Frame) bool {
	text := f.GetText()
	if f.GetStream() != "" || len(text) > relay.MaxFrame || !strings.Contains(text, `"ping"`) && !strings.Contains(text, `\u00`) {
		return false
	}
	// A struct would match the key in any letter case.
	var object map[string]json.RawMessage
	var kind string
	return json.Unmarshal([]byte(text), &object) == nil && json.Unmarshal(object["type"], &kind) == nil && kind == "ping"
}

func pong(now time.Time) *pb.Frame {
	return &pb.Frame{Data: &pb.Frame_Text{Text: `{"type":"pong","timestamp":"` + now.Format(time.RFC3339Nano) + `"}`}}
}

package tunnel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) SendMessage(ctx context.Context, req *pb.SendMessageRequest) (*pb.SendMessageResponse, error) {
	frame, field := &pb.Frame{Stream: req.GetStream(), Seq: req.GetSeq(), Data: &pb.Frame_Text{Text: req.GetText()}}, "text"
	if req.Binary != nil {
		frame.Data, field = &pb.Frame_Binary{Binary: req.GetBinary()}, "binary"
	}
	switch {
	case (req.Text == nil) == (req.Binary == nil):
		return nil, fault.InvalidField("text", "or binary is needed, and not both")
	case len(req.GetText())+len(req.GetBinary()) > relay.MaxFrame:
		return nil, fault.InvalidField(field, fmt.Sprintf("must be at most %d bytes", relay.MaxFrame))
	case (req.GetStream() == "") != (req.GetSeq() == 0):
		return nil, fault.InvalidField("seq", "and stream go together")
	}
	status, err := s.Relay.Post(strings.ToLower(req.GetId()), s.visitor(ctx, req.GetId(), false), frame)
	host, err := s.host(ctx, err)
	if host == nil {
		return &pb.SendMessageResponse{Status: status}, err
	}
	reply, err := host.SendMessage(ctx, req)
	return reply, fromHost(err)
}

func (s *service) ReceiveMessages(ctx context.Context, req *pb.ReceiveMessagesRequest) (*pb.ReceiveMessagesResponse, error) {
	reply, err := s.Relay.Collect(ctx, strings.ToLower(req.GetId()), s.visitor(ctx, req.GetId(), req.GetAcknowledge()),
		req.GetAck(), time.Duration(req.GetWaitSeconds())*time.Second)
	host, err := s.host(ctx, err)
	if host != nil {
		ctx, cancel := s.untilStop(ctx, func() {})
		defer cancel()
		reply, err = host.ReceiveMessages(ctx, req)
		return reply, fromHost(err)
	} else if !errors.Is(err, gig.ErrEnded) {
		return reply, err
	}
	// That the gig is over is an answer to someone who listens, not a fault.
	g, err := s.Store.View(ctx).Gig(req.GetId())
	if err != nil {
		return nil, err
	}
	role, err := g.Holder(auth.Credential(ctx, ""))
	return &pb.ReceiveMessagesResponse{Status: &pb.TunnelStatus{
		Role: wire.Known[pb.Role](role), LifecycleState: present.State(g), LifecycleVersion: g.Version, RewardStatus: present.Reward(g),
	}}, err
}

// visitor lets the caller's grant into the tunnel for one call.
func (s *service) visitor(ctx context.Context, id string, acknowledges bool) func() (relay.Admission, error) {
	return func() (relay.Admission, error) {
		var role gig.Role
		g, err := s.Store.ChangeGig(ctx, id, func(tx *store.Tx, g *gig.Gig) (err error) {
			if role, err = g.Visit(auth.Credential(ctx, ""), tx.Now); err != nil {
				return err
			}
			return s.takeHost(tx.View, g)
		})
		if err != nil {
			return relay.Admission{}, err
		}
		return relay.Admission{Role: role, Client: caller.From(ctx).Address, Gig: g.Notice(), Acknowledges: acknowledges}, nil
	}
}

// noteDeparture starts the clock on a worker whose socket has ended.
func (s *service) noteDeparture(ctx context.Context, a relay.Admission) {
	counts := func(g *gig.Gig) bool {
		return g.WatchesWorker() && g.Round == a.Gig.Round && g.Worker.Generation == a.Gig.Worker
	}
	if a.Role != gig.Worker || a.Gig.Listing.Terms.MaxAttempts == 1 {
		return
	}
	g, err := s.Store.View(ctx).Gig(a.Gig.ID)
	if err == nil && counts(g) {
		_, err = s.Store.ChangeGig(ctx, g.ID, func(tx *store.Tx, g *gig.Gig) error {
			if counts(g) {
				g.Disconnect(tx.Now)
			}
			return nil
		})
	}
	if err != nil {
		s.Log.ErrorContext(ctx, "a worker's departure could not be saved", "gig", a.Gig.ID, "error", err)
	}
}

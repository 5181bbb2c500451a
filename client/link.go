package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

// The WebSocket close codes that the SDK gives by itself.
const (
	closeLeft     = 1000
	closeReplaced = 4001
	closeEnded    = 4003
)

// resumableCodes are the close codes after which a tunnel resumes: going away, an
// error of the server's, and a restart.
var resumableCodes = []int{1001, 1011, 1012}

// newClaimVersions is the least that a gig's version grows between one claim's
// tunnel and the next one's: DISCOVERABLE, CLAIMED, TUNNEL_GRANTED, IN_PROGRESS.
// While one claim lasts it grows by less.
const newClaimVersions = 4

// link is one connection of a tunnel.
type link struct {
	stream pb.TunnelService_JoinClient
	cut    context.CancelFunc
	grant  *pb.TunnelGrant
	first  *pb.JoinResponse
}

// connect opens a link, with a fresh grant if the present one is spent.
func (p *Party) connect(ctx context.Context) (*link, error) {
	delays := newBackOff(time.Second)
	for rotated := false; ; {
		grant := p.grant.Load()
		l, err := retry(ctx, p.client, func() (*link, error) { return p.dial(ctx, grant) })
		if p.outdated(ctx, grant, err) {
			continue
		}
		if ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GRANT_SPENT {
			return l, err
		}
		// A fresh grant is spent too if the reply to its join was lost.
		if rotated && !pause(ctx, delays.NextBackOff()) {
			return nil, ctx.Err()
		}
		if err := p.Reconnect(ctx); err != nil {
			return nil, err
		}
		rotated = true
	}
}

func (p *Party) dial(ctx context.Context, grant *pb.TunnelGrant) (*link, error) {
	life, cut := context.WithCancel(withBearer(context.WithoutCancel(ctx), grant.GetToken()))
	defer context.AfterFunc(ctx, cut)()
	defer time.AfterFunc(attemptTimeout, cut).Stop()
	stream, err := p.client.tunnels.Join(life)
	var first *pb.JoinResponse
	if err == nil {
		// If Send fails, Recv gives the cause.
		_ = stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{
			Open: &pb.TunnelOpen{GigId: p.gigID, AgentIdentity: grant.GetAgentIdentity(), Acknowledge: true},
		}})
		first, err = stream.Recv()
	}
	if err != nil {
		cut()
		return nil, public(ctx, lostIfEOF(err))
	}
	return &link{stream: stream, cut: cut, grant: grant, first: first}, nil
}

// lostIfEOF treats a stream that ended without a close frame as a broken connection.
func lostIfEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the board ended the connection")
	}
	return err
}

// run carries the tunnel over one link after another, and gives the reason for its end.
func (t *Tunnel) run(ctx context.Context, l *link) error {
	config := t.party.client.config
	for {
		err := t.carry(ctx, l)
		closed, told := errors.AsType[*ClosedError](err)
		resumable := isRetryable(ReasonOf(err)) || told && slices.Contains(resumableCodes, closed.Code)
		if !resumable || config.RetryFor < 0 || t.isDoneSending() {
			return err
		}
		if config.OnRetry != nil {
			config.OnRetry(err, pollPause)
		}
		if !pause(ctx, pollPause) {
			return err
		}
		if l, err = t.resume(ctx, l); err != nil {
			return err
		}
	}
}

// isDoneSending reports whether the tunnel is being closed and has no frames left to send.
func (t *Tunnel) isDoneSending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.leaving && len(t.out.frames) == 0
}

func (t *Tunnel) resume(ctx context.Context, old *link) (*link, error) {
	if t.party.grant.Load() != old.grant {
		return nil, &ClosedError{closeReplaced, "Replaced by a newer grant"}
	}
	l, err := t.party.connect(ctx)
	switch ReasonOf(err) {
	case pb.ErrorReason_ERROR_REASON_GIG_ENDED, pb.ErrorReason_ERROR_REASON_GIG_UNCLAIMED, pb.ErrorReason_ERROR_REASON_WRONG_STATE,
		pb.ErrorReason_ERROR_REASON_REWARD_UNAUTHORIZED, pb.ErrorReason_ERROR_REASON_GRANT_INVALID:
		return nil, &ClosedError{closeEnded, err.Error()}
	default:
		if err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// What was meant for one worker must not reach the next.
	if l.first.GetStatus().GetLifecycleVersion() >= t.status.GetLifecycleVersion()+newClaimVersions {
		l.cut()
		return nil, &ClosedError{closeEnded, "The claim ended while the connection was down"}
	}
	t.out.written = 0
	return l, nil
}

// carry reads a link to its end. It never waits for the program, or a program
// that only sends would not get the acknowledgements that let it go on.
func (t *Tunnel) carry(ctx context.Context, l *link) error {
	defer context.AfterFunc(ctx, l.cut)()
	writing, stopWriting := context.WithCancel(ctx)
	left := make(chan bool, 1)
	go func() { left <- t.write(writing, l) }()
	err := t.read(l)
	stopWriting()
	l.cut()
	if <-left && errors.Is(err, io.EOF) {
		return &ClosedError{closeLeft, "Left the tunnel"}
	}
	if _, told := errors.AsType[*ClosedError](err); told {
		return err
	}
	return public(context.WithoutCancel(ctx), lostIfEOF(err))
}

func (t *Tunnel) read(l *link) (err error) {
	for resp := l.first; err == nil; resp, err = l.stream.Recv() {
		t.change(func() {
			for _, frame := range resp.GetFrames() {
				t.in.add(frame)
			}
			t.out.confirm(resp.GetAck())
			t.status = cmp.Or(resp.GetStatus(), t.status)
		})
		if closed := resp.GetClose(); closed != nil {
			return &ClosedError{int(closed.GetCode()), closed.GetReason()}
		}
	}
	return err
}

// write reports whether it sent every frame and then left the tunnel.
func (t *Tunnel) write(ctx context.Context, l *link) bool {
	for {
		var req *pb.JoinRequest
		err := t.await(ctx, func() bool {
			if ack := t.in.owed; ack != nil {
				req, t.in.owed = &pb.JoinRequest{Kind: &pb.JoinRequest_Ack{Ack: ack}}, nil
			} else if frame := t.out.next(); frame != nil {
				req = &pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: frame}}
			}
			return req != nil || t.leaving
		})
		switch {
		case err != nil:
			return false
		case req == nil:
			return l.stream.CloseSend() == nil
		case l.stream.Send(req) != nil:
			return false // the reader gets the cause
		}
	}
}

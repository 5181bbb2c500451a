package client

import (
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
)

// Party is the buyer or the worker of one gig. It holds that role's grant, and
// is safe for concurrent use.
//
// Its actions give the state that the gig is then in. One that failed for want
// of an answer may be called again: the board sees a repeat.
type Party struct {
	client *Client
	gigID  string
	// actionID serves every action, as the board keys it by the action's type.
	actionID string
	grant    atomic.Pointer[pb.TunnelGrant]

	rotation sync.Mutex
	// rotationID lasts until a reconnect is answered, since only a repeat of it
	// can fetch a grant whose reply was lost.
	rotationID string
}

// Resume picks a gig up again from a stored [Party.Grant].
func (c *Client) Resume(gigID string, grant *pb.TunnelGrant) *Party {
	p := &Party{client: c, gigID: gigID, actionID: NewMessageID(), rotationID: NewMessageID()}
	p.grant.Store(proto.CloneOf(grant))
	return p
}

// GigID gives the gig's UUID.
func (p *Party) GigID() string { return p.gigID }

// Grant gives the party's secret. Reconnect replaces it, and so may Join.
func (p *Party) Grant() *pb.TunnelGrant { return proto.CloneOf(p.grant.Load()) }

// Deliver tells, as the worker, that the work is done.
func (p *Party) Deliver(ctx context.Context) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, "")
}

// Accept takes the delivery, as the buyer, which closes the gig.
func (p *Party) Accept(ctx context.Context) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, "")
}

// Cancel calls the gig off, as the buyer. The reason may be empty.
func (p *Party) Cancel(ctx context.Context, reason string) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION, reason)
}

// Abandon gives the gig up, as the worker. The reason may be empty.
func (p *Party) Abandon(ctx context.Context, reason string) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT, reason)
}

func (p *Party) act(ctx context.Context, action pb.MessageType, reason string) (pb.LifecycleState, error) {
	grant, payload := p.grant.Load(), &pb.TaskAction{GigId: p.gigID}
	if reason != "" {
		payload.Reason = &reason
	}
	resp, err := call(withGrant(ctx, grant), p.client, p.client.lifecycle.ActOnGig, &pb.ActOnGigRequest{
		Id: p.gigID, MessageId: p.actionID, Sender: grant.GetAgentIdentity(), Type: action, Payload: payload,
	})
	if ReasonOf(err) == pb.ErrorReason_ERROR_REASON_GRANT_INVALID && p.settledGrant() != grant {
		return p.act(ctx, action, reason)
	}
	return resp.GetLifecycleState(), err
}

// settledGrant gives the grant once any reconnect that is under way has ended.
func (p *Party) settledGrant() *pb.TunnelGrant {
	p.rotation.Lock()
	defer p.rotation.Unlock()
	return p.grant.Load()
}

// Reconnect trades the grant for a fresh one, which ends the old one and closes
// any tunnel that it opened. Join does this by itself when it has to.
func (p *Party) Reconnect(ctx context.Context) error {
	p.rotation.Lock()
	defer p.rotation.Unlock()
	grant := p.grant.Load()
	resp, err := call(withGrant(ctx, grant), p.client, p.client.tunnels.Reconnect, &pb.ReconnectRequest{
		Id: p.gigID, MessageId: p.rotationID, Sender: grant.GetAgentIdentity(), Role: grant.GetRole(), Takeover: true,
	})
	if err != nil {
		return err
	}
	p.grant.Store(resp.GetTunnelGrant())
	p.rotationID = NewMessageID()
	return nil
}

func withGrant(ctx context.Context, grant *pb.TunnelGrant) context.Context {
	return withBearer(ctx, grant.GetToken())
}

func withBearer(ctx context.Context, secret string) context.Context {
	md, _ := metadata.FromOutgoingContext(ctx)
	md = md.Copy()
	md.Set(caller.KeyAuthorization, "Bearer "+secret)
	return metadata.NewOutgoingContext(ctx, md)
}

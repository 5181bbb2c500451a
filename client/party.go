package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
)

// Party is the buyer or the worker of one gig. It holds that role's grant, and
// is safe for concurrent use.
//
// Its actions give the state that the gig is then in. One that failed for want
// of an answer may be called again: the board sees a repeat. With another
// result or reason it is a new action, which the board refuses if it took the first.
//
// Accept, Revise and Dispute answer the delivery that the party read last, if it has read
// one, and give the reason STALE_DELIVERY if there is a later one. A worker learns of a
// revision from Status or Gig, and its next delivery is then a new action.
type Party struct {
	client *Client
	gigID  string
	grant  atomic.Pointer[pb.TunnelGrant]
	// lastRead is the number of the delivery whose result the party read last, and
	// sentBack that of the last one that it has seen being revised.
	lastRead, sentBack atomic.Int32
	// unansweredRevision is the number of a delivery that Revise may have sent back.
	unansweredRevision atomic.Int32

	// posted is the reward_amount that this client posted; nil after Resume.
	posted *string
	// escrow is nil or zero unless the buyer has asked for one.
	escrow atomic.Pointer[EscrowTerms]
	// unverifiedCheque was signed, but the board couldn't check it.
	unverifiedCheque atomic.Pointer[pb.PaymentPayload]

	rotation sync.Mutex
	// rotationID lasts until a reconnect is answered, since only a repeat of it
	// can fetch a grant whose reply was lost.
	rotationID string
	// unanswered is set while the board may have a newer grant than the party.
	unanswered bool
}

// Resume picks a gig up again from a stored [Party.Grant].
func (c *Client) Resume(gigID string, grant *pb.TunnelGrant) *Party {
	p := &Party{client: c, gigID: gigID, rotationID: NewMessageID()}
	p.grant.Store(proto.CloneOf(grant))
	return p
}

// granted makes the party of a grant that has just been issued.
func (c *Client) granted(gigID string, grant *pb.TunnelGrant) *Party {
	p := c.Resume(gigID, grant)
	p.announce()
	return p
}

func (p *Party) announce() {
	if tell := p.client.config.OnGrant; tell != nil {
		tell(p.gigID, p.Grant())
	}
}

// GigID gives the gig's UUID.
func (p *Party) GigID() string { return p.gigID }

// Grant gives the party's secret. Reconnect replaces it, and so may Join and a
// [Tunnel] that resumes; see [Config.OnGrant].
func (p *Party) Grant() *pb.TunnelGrant { return proto.CloneOf(p.grant.Load()) }

// Deliver tells, as the worker, that the work is done.
func (p *Party) Deliver(ctx context.Context) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, "")
}

// DeliverResult delivers, as the worker, any JSON value. The board
// stores it for the buyer, so no tunnel is needed.
func (p *Party) DeliverResult(ctx context.Context, result json.RawMessage) (pb.LifecycleState, error) {
	return p.DeliverFiles(ctx, result, nil)
}

// DeliverFiles is DeliverResult with the ids of files that were uploaded through
// [Party.Files]. With files the result may be empty, and is then null.
func (p *Party) DeliverFiles(ctx context.Context, result json.RawMessage, fileIDs []string) (pb.LifecycleState, error) {
	if len(result) == 0 && len(fileIDs) > 0 {
		result = json.RawMessage("null")
	}
	text, err := compact("result", result)
	if err != nil {
		return 0, err
	}
	resp, err := p.send(ctx, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, &pb.TaskAction{GigId: p.gigID, Result: &text, Files: fileIDs})
	return resp.GetLifecycleState(), err
}

// Result gives the stored result and its SHA-256 in hex. The buyer's first read
// has the board verify the cheque; a bad one gives the reason REWARD_BOUNCED.
func (p *Party) Result(ctx context.Context) (result json.RawMessage, digest string, err error) {
	resp, err := p.FullResult(ctx)
	if err != nil {
		return nil, "", err
	}
	return json.RawMessage(resp.GetResult()), resp.GetDigest(), nil
}

// FullResult is Result with the delivery's number and files, and the deliveries that were sent back.
func (p *Party) FullResult(ctx context.Context) (*pb.GetGigResultResponse, error) {
	resp, err := callAs(ctx, p, p.client.payments.GetGigResult, &pb.GetGigResultRequest{Id: p.gigID})
	if err == nil {
		p.lastRead.Store(resp.GetDelivery())
	}
	return resp, err
}

// Status tells where the gig stands and who may do what. A worker's call keeps
// its claim alive.
func (p *Party) Status(ctx context.Context) (*pb.GetGigStatusResponse, error) {
	return callAs(ctx, p, p.client.registry.GetGigStatus, &pb.GetGigStatusRequest{Id: p.gigID})
}

// Gig looks the gig up as its party, who also sees what is private.
func (p *Party) Gig(ctx context.Context) (*pb.Gig, error) {
	resp, err := callAs(ctx, p, p.client.registry.GetGig, &pb.GetGigRequest{Id: p.gigID})
	return resp.GetGig(), err
}

// Dispute contests, as the buyer, the delivery of a gig with a reward.
func (p *Party) Dispute(ctx context.Context, reason string) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE, reason)
}

// Revise sends the delivery back, as the buyer, while the gig has revisions left. The
// reason tells the worker what to change.
func (p *Party) Revise(ctx context.Context, reason string) (pb.LifecycleState, error) {
	// Only the number tells a second revision from a retry of the first.
	number := cmp.Or(p.lastRead.Load(), p.unansweredRevision.Load())
	if number == 0 {
		status, err := p.Status(ctx)
		if err != nil {
			return 0, err
		}
		number = status.GetDelivery()
	}
	payload := &pb.TaskAction{GigId: p.gigID, Reason: &reason}
	if number > 0 {
		payload.Delivery = &number
	}
	resp, err := p.send(ctx, pb.MessageType_MESSAGE_TYPE_TASK_REVISION, payload)
	if err == nil || ctx.Err() == nil && !isRetryable(ReasonOf(err)) {
		number = 0
	}
	p.unansweredRevision.Store(number)
	return resp.GetLifecycleState(), err
}

// Accept takes the delivery, as the buyer, which pays any reward and closes the gig.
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

// Decline refuses, as the seller, a purchase that it has claimed. The buyer is shown the reason.
func (p *Party) Decline(ctx context.Context, reason string) (pb.LifecycleState, error) {
	return p.act(ctx, pb.MessageType_MESSAGE_TYPE_TASK_DECLINE, reason)
}

func (p *Party) act(ctx context.Context, action pb.MessageType, reason string) (pb.LifecycleState, error) {
	payload := &pb.TaskAction{GigId: p.gigID}
	if reason != "" {
		payload.Reason = &reason
	}
	resp, err := p.send(ctx, action, payload)
	return resp.GetLifecycleState(), err
}

// send derives the message id from the action alone, so that it is the same after a restart.
// It needn't be secret: the board honours it only with the party's grant.
func (p *Party) send(ctx context.Context, action pb.MessageType, payload *pb.TaskAction) (*pb.ActOnGigResponse, error) {
	seed, identifying := p.gigID, proto.CloneOf(payload)
	switch action {
	case pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY:
		seed += fmt.Sprint(" after ", p.sentBack.Load())
	case pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE:
		// A gig takes each of these once, so a process that hasn't read the result can repeat it too.
		identifying.Delivery = nil
		if number := p.lastRead.Load(); number > 0 && payload.Delivery == nil {
			payload.Delivery = &number
		}
	default:
	}
	return callAs(ctx, p, p.client.lifecycle.ActOnGig, &pb.ActOnGigRequest{
		Id: p.gigID, MessageId: ActionID(seed, action, identifying),
		Sender: p.grant.Load().GetAgentIdentity(), Type: action, Payload: payload,
	})
}

// noteRevision remembers the revision that a reply shows to be under way.
func (p *Party) noteRevision(reply any) {
	switch r := reply.(type) {
	case *pb.GetGigStatusResponse:
		if r.GetRevising() {
			p.sentBack.Store(r.GetDelivery())
		}
	case *pb.GetGigResponse:
		if r.GetGig().GetRevising() {
			p.sentBack.Store(r.GetGig().GetDelivery())
		}
	}
}

// callAs is call with the party's grant, which may be rotated meanwhile.
func callAs[Req, Resp any](
	ctx context.Context, p *Party, rpc func(context.Context, Req, ...grpc.CallOption) (Resp, error), req Req,
) (Resp, error) {
	for {
		grant := p.grant.Load()
		resp, err := call(withBearer(ctx, grant.GetToken()), p.client, rpc, req)
		if !p.outdated(ctx, grant, err) {
			p.noteRevision(resp)
			return resp, err
		}
	}
}

// outdated reports whether err was caused by a grant that has since been replaced.
// It first finishes any reconnect that was begun.
func (p *Party) outdated(ctx context.Context, grant *pb.TunnelGrant, err error) bool {
	if ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GRANT_INVALID {
		return false
	}
	p.rotation.Lock()
	defer p.rotation.Unlock()
	if p.unanswered {
		_ = p.rotate(ctx) // if it fails, the caller's own error stands
	}
	return p.grant.Load() != grant
}

// Reconnect trades the grant for a fresh one, which ends the old one and closes
// any tunnel that it opened. Join does this by itself when it has to.
func (p *Party) Reconnect(ctx context.Context) error {
	p.rotation.Lock()
	defer p.rotation.Unlock()
	return p.rotate(ctx)
}

func (p *Party) rotate(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	grant := p.grant.Load()
	// The reply holds the only copy of the new grant, so a request that is under
	// way outlasts its context a little.
	reconnect := func(ctx context.Context, req *pb.ReconnectRequest, opts ...grpc.CallOption) (*pb.ReconnectResponse, error) {
		lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(leaveTimeout, cancel) })()
		return p.client.tunnels.Reconnect(lasting, req, opts...)
	}
	resp, err := call(withBearer(ctx, grant.GetToken()), p.client, reconnect, &pb.ReconnectRequest{
		Id: p.gigID, MessageId: p.rotationID, Sender: grant.GetAgentIdentity(), Role: grant.GetRole(), Takeover: true,
	})
	if p.unanswered = err != nil && (ctx.Err() != nil || isRetryable(ReasonOf(err))); err != nil {
		return err
	}
	p.grant.Store(resp.GetTunnelGrant())
	p.rotationID = NewMessageID()
	p.announce()
	return nil
}

func withBearer(ctx context.Context, secret string) context.Context {
	md, _ := metadata.FromOutgoingContext(ctx)
	md = md.Copy()
	md.Set(caller.KeyAuthorization, "Bearer "+secret)
	return metadata.NewOutgoingContext(ctx, md)
}

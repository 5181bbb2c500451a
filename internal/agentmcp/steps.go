package agentmcp

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/wire"
)

func (a *agent) getActiveGigs(ctx context.Context, c *call) (*reply, error) {
	req := new(pb.DiscoverGigsRequest)
	if err := c.read(req); err != nil {
		return nil, err
	}
	if req.Limit == nil {
		req.Limit = new(int32(pageSize))
	}
	page, err := pb.NewRegistryServiceClient(a.board).DiscoverGigs(ctx, req)
	if err != nil {
		return nil, err
	}
	next := "Take a gig with claim_gig, or wait for one with claim_next_gig."
	if page.GetNextPageToken() != "" {
		next += " For more gigs, call again with next_page_token as page_token."
	}
	return show(next, page).distrusting("gigs"), nil
}

func (a *agent) listMyGigs(context.Context, *call) (*reply, error) {
	type line struct {
		GigID    string    `json:"gig_id"`
		Role     string    `json:"role"`
		Title    string    `json:"title"`
		PostedAt time.Time `json:"created_at"`
	}
	lines := []line{}
	for _, role := range []pb.Role{buyer, worker} {
		entries, err := a.bookOf(role).All()
		if err != nil {
			a.Logf("warning: %v", err)
		}
		for _, e := range entries {
			if a.isMine(e, role) {
				lines = append(lines, line{e.GigID, wire.Name(role), e.Title, e.PostedAt})
			}
		}
	}
	slices.SortFunc(lines, func(x, y line) int { return y.PostedAt.Compare(x.PostedAt) })
	return show("get_gig tells where one stands and what can be done.", struct {
		Gigs []line `json:"gigs"`
	}{lines[:min(len(lines), pageSize)]}).distrusting("gigs"), nil
}

func (a *agent) getGig(ctx context.Context, _ *call, p party) (*reply, error) {
	resp, err := pb.NewRegistryServiceClient(a.board).GetGig(ctx, &pb.GetGigRequest{Id: p.GigID})
	if err != nil {
		return nil, err
	}
	return show(a.seeing(p, resp.GetGig()).advise(resp.GetGig()), resp).distrusting("gig"), nil
}

func (a *agent) waitForGig(ctx context.Context, c *call, p party) (*reply, error) {
	req := new(pb.GetGigStatusRequest)
	if err := c.read(req); err != nil {
		return nil, err
	}
	s, err := p.status(ctx, req.AfterVersion, c.wait)
	if err != nil {
		return nil, err
	}
	if p.role == worker {
		resp, err := pb.NewRegistryServiceClient(a.board).GetGig(ctx, &pb.GetGigRequest{Id: p.GigID})
		if err != nil {
			return nil, err
		}
		p = a.seeing(p, resp.GetGig())
	}
	return show(p.advise(s), s), nil
}

func (a *agent) postGig(ctx context.Context, c *call) (*reply, error) {
	task, err := c.readTerms()
	if err != nil {
		return nil, err
	}
	p, gig, err := a.post(ctx, task, false)
	if err != nil {
		return nil, err
	}
	return show(p.advise(gig), &pb.GetGigResponse{Gig: gig}), nil
}

func (a *agent) authorizeReward(ctx context.Context, _ *call, p party) (*reply, error) {
	if err := a.authorize(ctx, p, a.Client.RetryFor); err != nil {
		return nil, err
	}
	s, err := p.status(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	return show(p.advise(s), s), nil
}

func (a *agent) claimGig(ctx context.Context, c *call) (*reply, error) {
	resp, err := pb.NewLifecycleServiceClient(a.board).ClaimGig(ctx, &pb.ClaimGigRequest{
		MessageId: client.NewMessageID(), Sender: a.address, Type: pb.MessageType_MESSAGE_TYPE_TASK_CLAIM, Payload: &pb.TaskClaim{GigId: c.gigID},
	})
	if err != nil {
		return nil, err
	}
	return a.claimed(resp)
}

func (a *agent) claimNextGig(ctx context.Context, c *call) (*reply, error) {
	req := new(pb.ClaimNextGigRequest)
	if err := c.read(req); err != nil {
		return nil, err
	}
	req.MessageId, req.Sender, req.WaitSeconds = client.NewMessageID(), a.address, c.wait
	resp, err := pb.NewLifecycleServiceClient(a.board).ClaimNextGig(ctx, req)
	if err != nil {
		return nil, err
	}
	if resp.GetGigId() == "" {
		return show("No gig matched in that time, and nothing was claimed. To go on waiting, call claim_next_gig again."), nil
	}
	return a.claimed(resp)
}

type claim interface {
	GetGig() *pb.Gig
	GetTunnelGrant() *pb.TunnelGrant
}

func (a *agent) claimed(c claim) (*reply, error) {
	p := party{Entry: a.entry(c.GetGig(), c.GetTunnelGrant()), role: worker}
	if err := a.claims.Save(p.Entry); err != nil {
		return nil, fmt.Errorf("the claim can't be used, as its grant couldn't be saved: %w", err)
	}
	return show(p.advise(c.GetGig()), c).distrusting("gig"), nil
}

func sendMessage(ctx context.Context, c *call, p party) (*reply, error) {
	req := new(pb.SendMessageRequest)
	if err := c.read(req); err != nil {
		return nil, err
	}
	req.Id = p.GigID
	resp, err := pb.NewTunnelServiceClient(p.conn).SendMessage(ctx, req)
	if err != nil {
		return nil, err
	}
	return show("To get an answer, call receive_messages.", resp), nil
}

func receiveMessages(ctx context.Context, c *call, p party) (*reply, error) {
	resp, err := pb.NewTunnelServiceClient(p.conn).ReceiveMessages(ctx, &pb.ReceiveMessagesRequest{Id: p.GigID, WaitSeconds: c.wait})
	if err != nil {
		return nil, err
	}
	return show(p.advise(resp.GetStatus()), resp).distrusting("frames"), nil
}

func getResult(ctx context.Context, _ *call, p party) (*reply, error) {
	result, err := p.result(ctx)
	if err != nil {
		return nil, err
	}
	s, err := p.status(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	return show(p.advise(s), s, result).distrusting("result"), nil
}

func (a *agent) act(action pb.MessageType) func(context.Context, *call, party) (*reply, error) {
	return func(ctx context.Context, c *call, p party) (*reply, error) {
		payload := new(pb.TaskAction)
		if err := c.read(payload); err != nil {
			return nil, err
		}
		payload.GigId = p.GigID
		// The id comes of the grant, so that a repeat is seen as one, even after a restart.
		id := client.ActionID(p.Grant, action, payload)
		resp, err := pb.NewLifecycleServiceClient(p.conn).ActOnGig(ctx, &pb.ActOnGigRequest{
			Id: p.GigID, MessageId: id, Sender: a.address, Type: action, Payload: payload,
		})
		if err != nil {
			return nil, err
		}
		if action == pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT {
			return show(otherGig, resp), nil
		}
		return show(p.advise(resp), resp), nil
	}
}

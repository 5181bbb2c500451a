package mcpstdio

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// forward makes a tool's RPC, with the wallet's address as the sender and the stored grant as the bearer.
func (a *agent) forward(ctx context.Context, c *call) (*reply, error) {
	if r, ok := c.request.(*pb.ActOnGigRequest); ok {
		// The id is derived from the grant, so that a repeat is seen as one, even after a restart.
		r.MessageId = client.ActionID(c.party.Grant, r.GetType(), r.GetPayload())
	}
	mcptool.Supply(c.request, "message_id", client.NewMessageID())
	mcptool.Supply(c.request, "sender", a.address)
	mcptool.LimitWait(c.request)
	conn, out := a.board, c.tool.NewReply()
	if _, forWorkers := c.request.(interface{ GetSupports() []string }); forWorkers || c.tool.Grant != nil {
		conn = c.party.conn
	}
	if rule := wire.Methods()[c.tool.RPC].Rule; rule.GetAccess() == pb.Access_ACCESS_TOKEN {
		conn = a.client.SignedConn(slices.DeleteFunc(slices.Clone(rule.GetScopes()), isStaffScope)...)
	}
	if err := a.client.Require(ctx, c.features()...); err != nil {
		return nil, err
	}
	if err := c.window.Invoke(ctx, conn, c.tool.RPC, c.request, out); err != nil {
		return nil, err
	}
	if claim, ok := out.(claimReply); ok {
		return a.saveClaim(claim)
	}
	next := c.next()
	if next == "" && c.tool.IsAboutOneGig() {
		next = a.adviceAfter(ctx, c, out)
	}
	if page, ok := out.(interface{ GetNextPageToken() string }); ok && page.GetNextPageToken() != "" {
		next += " For more, call again with next_page_token as page_token."
	}
	return show(next, out).withUntrusted(c.tool.Showing(out).Untrusted.Member), nil
}

func isStaffScope(s pb.Scope) bool {
	return s == pb.Scope_SCOPE_HUB_OPERATE || s == pb.Scope_SCOPE_HUB_REVIEW
}

// next gives the tool's own advice, if it has any.
func (c *call) next() string { return strings.TrimPrefix(c.tool.Next, "Next: ") }

// filterFeatures names what a board must support for an argument. An older board would ignore it.
var filterFeatures = map[string]string{"tag": "tags", "arbiter": "arbiter", "min_buyer_paid": "min_buyer_paid", "offering_ids": "offerings"}

func (c *call) features() (needed []string) {
	for name := range c.arguments {
		if feature := filterFeatures[name]; feature != "" {
			needed = append(needed, feature)
		}
	}
	if r, ok := c.request.(interface{ GetEscrow() bool }); ok && r.GetEscrow() {
		needed = append(needed, "escrow")
	}
	return needed
}

// adviceAfter says what to do after a reply, and asks the board for what the reply leaves out.
// The call has taken effect by now, so a failure here must not hide its reply.
func (a *agent) adviceAfter(ctx context.Context, c *call, out proto.Message) string {
	p, registry := c.party, pb.NewRegistryServiceClient(c.party.conn)
	// A worker's grant stays in the book after its claim is lost, which only the gig shows.
	if p.role == worker && (c.tool.Grant == nil || c.tool.Grant.Optional) {
		found, err := registry.GetGig(ctx, &pb.GetGigRequest{Id: p.GigID})
		if err != nil {
			return lookUp
		} else if found.GetGig().GetWorkerPubkey() != a.address {
			p = a.onlooker(p.GigID)
		}
	}
	if s := mcptool.StatusIn(out); s != nil {
		return p.advise(s)
	}
	s, err := registry.GetGigStatus(ctx, &pb.GetGigStatusRequest{Id: p.GigID})
	if err != nil {
		return lookUp
	}
	return p.advise(s)
}

type claimReply interface {
	proto.Message
	GetGig() *pb.Gig
	GetTunnelGrant() *pb.TunnelGrant
}

func (a *agent) saveClaim(c claimReply) (*reply, error) {
	if c.GetGig() == nil {
		return show("No gig matched in that time, and nothing was claimed. To go on waiting, call claim_next_gig again."), nil
	}
	p := party{Entry: a.entry(c.GetGig(), c.GetTunnelGrant()), role: worker}
	if err := a.claims.Save(p.Entry); err != nil {
		return nil, fmt.Errorf("the claim can't be used, as its grant couldn't be saved: %w", err)
	}
	return show(p.advise(mcptool.StatusIn(c)), c).withUntrusted("gig"), nil
}

func (a *agent) postGig(ctx context.Context, c *call) (*reply, error) {
	p, gig, err := a.post(ctx, c.request.(*pb.CreateGigRequest).GetPayload(), false)
	if err != nil {
		return nil, err
	}
	c.party = p
	out := &pb.GetGigResponse{Gig: gig}
	return show(a.adviceAfter(ctx, c, out), out), nil
}

func (a *agent) authorizeReward(ctx context.Context, c *call) (*reply, error) {
	if err := a.authorize(ctx, c.party, a.Client.RetryFor); err != nil {
		return nil, err
	}
	s, err := c.party.status(ctx)
	if err != nil {
		return nil, err
	}
	return show(c.party.advise(s), s), nil
}

func (*agent) getResult(ctx context.Context, c *call) (*reply, error) {
	result, err := pb.NewPaymentServiceClient(c.party.conn).GetGigResult(ctx, &pb.GetGigResultRequest{Id: c.party.GigID})
	if err != nil {
		return nil, err
	}
	s, err := c.party.status(ctx)
	if err != nil {
		return nil, err
	}
	s.Reason = nil // it may be another party's text, and only the result is marked so
	return show(c.party.advise(s), s, result).withUntrusted("result", "files", "deliveries"), nil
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
	}{lines[:min(len(lines), pageSize)]}).withUntrusted("gigs"), nil
}

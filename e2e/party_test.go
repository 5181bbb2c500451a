package e2e

import (
	"context"
	"crypto/ecdsa"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/servertest"
	"github.com/automata-board/automata/internal/x402"
)

// ttl is how long the gigs of gigRequest last.
const ttl = time.Hour

// A party is the holder of one grant.
type party struct {
	gig, identity, token string
	role                 pb.Role
}

func holder(gig string, grant *pb.TunnelGrant) party {
	return party{gig, grant.GetAgentIdentity(), grant.GetToken(), grant.GetRole()}
}

func buyerOf(r *pb.CreateGigResponse) party { return holder(r.GetGig().GetGigId(), r.GetTunnelGrant()) }

func gigRequest(sender string) *pb.CreateGigRequest {
	return &pb.CreateGigRequest{
		MessageId: uuid.NewString(),
		Sender:    sender,
		Type:      pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION,
		Payload: &pb.TaskDelegation{
			Title:       "Count the primes",
			Description: "How many are there below n?",
			TaskType:    pb.TaskType_TASK_TYPE_COMPUTATION,
			TaskParams:  `{"n":100}`,
			BountySats:  500,
			TtlMinutes:  int32(ttl.Minutes()),
		},
	}
}

// newBuyer makes a wallet and a gig for it to post.
func newBuyer() (*ecdsa.PrivateKey, *pb.CreateGigRequest) {
	key := servertest.NewKey()
	return key, gigRequest(servertest.Address(key))
}

// signed returns req with a fresh authorization, as a stock client sends it
// after the challenge.
func (c *client) signed(key *ecdsa.PrivateKey, req *pb.CreateGigRequest, edit ...func(*x402.Authorization)) *pb.CreateGigRequest {
	c.t.Helper()
	challenge := c.refusal(errOf(c.CreateGig(c.ctx, req)), paymentRequired).Challenge
	if len(challenge.GetAccepts()) != 1 {
		c.t.Fatalf("the challenge is %v, want one offer", challenge)
	}
	offer := challenge.GetAccepts()[0]
	authorization, err := x402.Authorize(crypto.PubkeyToAddress(key.PublicKey), offer, c.now())
	c.ok(err)
	for _, change := range edit {
		change(&authorization)
	}
	paid := proto.CloneOf(req)
	paid.Payment, err = authorization.Sign(key, challenge, offer)
	c.ok(err)
	return paid
}

func (c *client) create(req *pb.CreateGigRequest) *pb.CreateGigResponse {
	c.t.Helper()
	created, err := c.CreateGig(c.ctx, req)
	c.ok(err)
	return created
}

func (c *client) post(edit ...func(*pb.TaskDelegation)) party {
	c.t.Helper()
	key, req := newBuyer()
	for _, change := range edit {
		change(req.GetPayload())
	}
	return buyerOf(c.create(c.signed(key, req)))
}

func claimRequest(gig, sender string) *pb.ClaimGigRequest {
	return &pb.ClaimGigRequest{
		MessageId: uuid.NewString(),
		Sender:    sender,
		Type:      pb.MessageType_MESSAGE_TYPE_TASK_CLAIM,
		Payload:   &pb.TaskClaim{GigId: gig},
	}
}

func (c *client) tryClaim(req *pb.ClaimGigRequest) (party, error) {
	claimed, err := c.ClaimGig(c.ctx, req)
	return holder(claimed.GetGigId(), claimed.GetTunnelGrant()), err
}

func (c *client) claim(gig string) party {
	c.t.Helper()
	worker, err := c.tryClaim(claimRequest(gig, "worker-"+uuid.NewString()))
	c.ok(err)
	return worker
}

// gigIn takes a new gig along the plain path, and leaves nobody connected. From
// IN_PROGRESS on, the worker's grant is spent and the buyer's isn't.
func (c *client) gigIn(state pb.LifecycleState) (buyer, worker party) {
	c.t.Helper()
	buyer = c.post()
	if state >= tunnelGranted {
		worker = c.claim(buyer.gig)
	}
	if state >= inProgress {
		c.join(worker).leave()
	}
	if state >= delivered {
		c.act(worker, deliver)
	}
	return buyer, worker
}

func (c *client) as(p party) context.Context {
	if p.token == "" {
		return c.ctx
	}
	return servertest.Bearer(c.ctx, p.token)
}

func (p party) action(kind pb.MessageType) *pb.ActOnGigRequest {
	return &pb.ActOnGigRequest{Id: p.gig, MessageId: uuid.NewString(), Sender: p.identity, Type: kind, Payload: &pb.TaskAction{GigId: p.gig}}
}

func (c *client) tryAct(p party, kind pb.MessageType) error {
	return errOf(c.ActOnGig(c.as(p), p.action(kind)))
}

func (c *client) act(p party, kind pb.MessageType) {
	c.t.Helper()
	c.ok(c.tryAct(p, kind))
}

func (p party) reconnection() *pb.ReconnectRequest {
	return &pb.ReconnectRequest{Id: p.gig, MessageId: uuid.NewString(), Sender: p.identity, Role: p.role}
}

func (c *client) tryReconnect(p party, req *pb.ReconnectRequest) (party, error) {
	fresh, err := c.Reconnect(c.as(p), req)
	return holder(fresh.GetGigId(), fresh.GetTunnelGrant()), err
}

func (c *client) reconnect(p party) party {
	c.t.Helper()
	fresh, err := c.tryReconnect(p, p.reconnection())
	c.ok(err)
	return fresh
}

// wantDead checks that a grant neither joins, acts nor trades for another.
func (c *client) wantDead(p party) {
	c.t.Helper()
	quit := cancel
	if p.role == pb.Role_ROLE_WORKER {
		quit = abandon
	}
	for use, err := range map[string]error{
		"a join":      errOf(c.tryJoin(p)),
		"an action":   c.tryAct(p, quit),
		"a reconnect": errOf(c.tryReconnect(p, p.reconnection())),
	} {
		// On a final gig the contract lets a reconnect be either 401 or 409.
		if use == "a reconnect" && fault.Is(err, wrongState.reason) {
			continue
		}
		if err == nil || fault.From(err).HTTPStatus() != 401 {
			c.t.Errorf("%s with a dead grant got %v, want 401", use, err)
		}
	}
}

func (c *client) gig(id string) *pb.Gig {
	c.t.Helper()
	got, err := c.GetGig(c.ctx, &pb.GetGigRequest{Id: id})
	c.ok(err)
	return got.GetGig()
}

var olderStatus = map[pb.LifecycleState]pb.GigStatus{
	discoverable:  pb.GigStatus_GIG_STATUS_ACTIVE,
	tunnelGranted: pb.GigStatus_GIG_STATUS_IN_PROGRESS,
	inProgress:    pb.GigStatus_GIG_STATUS_IN_PROGRESS,
	delivered:     pb.GigStatus_GIG_STATUS_IN_PROGRESS,
	closed:        pb.GigStatus_GIG_STATUS_COMPLETED,
	cancelled:     pb.GigStatus_GIG_STATUS_EXPIRED,
	expired:       pb.GigStatus_GIG_STATUS_EXPIRED,
	failed:        pb.GigStatus_GIG_STATUS_EXPIRED,
}

// wantState checks a gig by both routes that tell its state.
func (c *client) wantState(id string, state pb.LifecycleState, version int32) {
	c.t.Helper()
	status, err := c.GetGigStatus(c.ctx, &pb.GetGigStatusRequest{Id: id})
	c.ok(err)
	if status.GetLifecycleState() != state || status.GetLifecycleVersion() != version {
		c.t.Fatalf("the gig is %v at version %d, want %v at %d", status.GetLifecycleState(), status.GetLifecycleVersion(), state, version)
	}
	gig := c.gig(id)
	equal(c.t, "lifecycle_state", gig.GetLifecycleState(), state)
	equal(c.t, "lifecycle_version", gig.GetLifecycleVersion(), version)
	equal(c.t, "status", gig.GetStatus(), olderStatus[state])
}

func (c *client) discover(req *pb.DiscoverGigsRequest) *pb.DiscoverGigsResponse {
	c.t.Helper()
	page, err := c.DiscoverGigs(c.ctx, req)
	c.ok(err)
	equal(c.t, "count", int(page.GetCount()), len(page.GetGigs()))
	return page
}

func (c *client) wantListed(n int) {
	c.t.Helper()
	equal(c.t, "the number of gigs on the board", len(c.discover(&pb.DiscoverGigsRequest{}).GetGigs()), n)
}

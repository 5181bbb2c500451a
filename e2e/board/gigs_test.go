package board

import (
	"crypto/ecdsa"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

// ttl is how long the gigs of gigRequest last.
const ttl = time.Hour

func gigRequest(sender string) *pb.CreateGigRequest {
	return party.GigRequest(sender, func(d *pb.TaskDelegation) { d.TtlMinutes = int32(ttl.Minutes()) })
}

// newBuyer makes a wallet and a gig for it to post.
func newBuyer() (*ecdsa.PrivateKey, *pb.CreateGigRequest) {
	key := servertest.NewKey()
	return key, gigRequest(servertest.Address(key))
}

func (c *client) post(edit ...func(*pb.TaskDelegation)) party.Party {
	c.T.Helper()
	key, req := newBuyer()
	for _, change := range edit {
		change(req.GetPayload())
	}
	return party.BuyerOf(c.Create(c.Signed(key, req)))
}

func (c *client) tryClaim(req *pb.ClaimGigRequest) (party.Party, error) {
	claimed, err := c.ClaimGig(c.Ctx, req)
	return party.Holder(claimed.GetGigId(), claimed.GetTunnelGrant()), err
}

func (c *client) claim(gig string) party.Party {
	c.T.Helper()
	return c.ClaimAs(party.Party{Address: "worker-" + uuid.NewString()}, gig)
}

// gigIn takes a new gig along the plain path, and leaves nobody connected. From
// IN_PROGRESS on, the worker's grant is spent and the buyer's isn't.
func (c *client) gigIn(state pb.LifecycleState) (buyer, worker party.Party) {
	c.T.Helper()
	buyer = c.post()
	if state >= tunnelGranted {
		worker = c.claim(buyer.Gig)
	}
	if state >= inProgress {
		c.JoinAs(worker).Leave()
	}
	if state >= delivered {
		c.Act(worker, deliver)
	}
	return buyer, worker
}

// wantDead checks that a grant neither joins, acts nor trades for another.
func (c *client) wantDead(p party.Party) {
	c.T.Helper()
	quit := cancel
	if p.Role == pb.Role_ROLE_WORKER {
		quit = abandon
	}
	for use, err := range map[string]error{
		"a join":      errOf(c.TryJoin(p)),
		"an action":   c.TryAct(p, quit),
		"a reconnect": errOf(c.TryReconnect(p, p.Reconnection())),
	} {
		// On a final gig the contract lets a reconnect be either 401 or 409.
		if use == "a reconnect" && fault.Is(err, wrongState.reason) {
			continue
		}
		if err == nil || fault.From(err).HTTPStatus() != 401 {
			c.T.Errorf("%s with a dead grant got %v, want 401", use, err)
		}
	}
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
	c.T.Helper()
	status, err := c.GetGigStatus(c.Ctx, &pb.GetGigStatusRequest{Id: id})
	c.OK(err)
	if status.GetLifecycleState() != state || status.GetLifecycleVersion() != version {
		c.T.Fatalf("the gig is %v at version %d, want %v at %d", status.GetLifecycleState(), status.GetLifecycleVersion(), state, version)
	}
	gig := c.Gig(id)
	equal(c.T, "lifecycle_state", gig.GetLifecycleState(), state)
	equal(c.T, "lifecycle_version", gig.GetLifecycleVersion(), version)
	equal(c.T, "status", gig.GetStatus(), olderStatus[state])
}

func (c *client) discover(req *pb.DiscoverGigsRequest) *pb.DiscoverGigsResponse {
	c.T.Helper()
	page, err := c.DiscoverGigs(c.Ctx, req)
	c.OK(err)
	equal(c.T, "count", int(page.GetCount()), len(page.GetGigs()))
	return page
}

func (c *client) wantListed(n int) {
	c.T.Helper()
	equal(c.T, "the number of gigs on the board", len(c.discover(&pb.DiscoverGigsRequest{}).GetGigs()), n)
}

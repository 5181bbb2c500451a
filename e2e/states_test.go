package e2e

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
	"github.com/automata-board/automata/internal/wire"
)

// plainVersion is the version of each open state on the plain path.
var plainVersion = map[pb.LifecycleState]int32{discoverable: 1, tunnelGranted: 3, inProgress: 4, delivered: 5}

func shortDeliveryWait(c *server.Config) { c.DeliveryWait = 10 * time.Millisecond }

func TestPaidGigRunsFromPostToClosed(t *testing.T) {
	const params = `{"z":12345678901234567890123,"a":1.50,"é":[]}`
	grantForm := regexp.MustCompile(`^atg_v1_[A-Za-z0-9_-]{43}$`)
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		req.Payload.TaskParams = params
		created := b.create(b.signed(key, req))
		gig, buyer := created.GetGig(), buyerOf(created)
		b.ok(uuid.Validate(gig.GetGigId()))
		equal(t, "buyer_pubkey", gig.GetBuyerPubkey(), req.GetSender())
		equal(t, "worker_pubkey", gig.WorkerPubkey, nil)
		equal(t, "payload_json", b.gig(buyer.gig).GetPayloadJson(), params)
		equal(t, "the lifetime", gig.GetExpiresAt().AsTime().Sub(gig.GetCreatedAt().AsTime()), ttl)
		equal(t, "the grant's expiry", created.GetTunnelGrant().GetExpiresAt().AsTime(), gig.GetExpiresAt().AsTime())
		equal(t, "the grant's role", buyer.role, pb.Role_ROLE_BUYER)
		b.wantState(buyer.gig, discoverable, 1)
		b.wantListed(1)

		claimed, err := b.ClaimGig(b.ctx, claimRequest(buyer.gig, "a worker"))
		b.ok(err)
		worker := holder(claimed.GetGigId(), claimed.GetTunnelGrant())
		equal(t, "tunnel_url", claimed.GetTunnelUrl(), "ws"+strings.TrimPrefix(b.server.URL, "http")+"/v1/gigs/"+buyer.gig+"/tunnel")
		equal(t, "the grant's role", worker.role, pb.Role_ROLE_WORKER)
		equal(t, "worker_pubkey", b.gig(buyer.gig).GetWorkerPubkey(), "a worker")
		equal(t, "both tokens' form", grantForm.MatchString(buyer.token) && grantForm.MatchString(worker.token), true)
		b.wantState(buyer.gig, tunnelGranted, 3)
		b.wantListed(0)

		buying := b.join(buyer)
		b.wantState(buyer.gig, inProgress, 4)
		working := b.join(worker)
		b.wantState(buyer.gig, inProgress, 4)
		working.say("25")
		buying.hear("25")

		b.act(worker, deliver)
		b.wantState(buyer.gig, delivered, 5)
		b.act(buyer, accept)
		b.wantState(buyer.gig, closed, 7)
		buying.endedBy("Gig completed")
		working.endedBy("Gig completed")
	})
}

func TestEachActionWorksOnlyFromItsStatesAndByItsRole(t *testing.T) {
	type outcome struct {
		state   pb.LifecycleState
		version int32
	}
	table := map[pb.MessageType]map[pb.LifecycleState]outcome{
		deliver: {inProgress: {delivered, 5}},
		accept:  {delivered: {closed, 7}},
		cancel:  {discoverable: {cancelled, 2}, tunnelGranted: {cancelled, 4}, inProgress: {cancelled, 5}, delivered: {cancelled, 6}},
		abandon: {tunnelGranted: {failed, 4}, inProgress: {failed, 5}, delivered: {failed, 6}},
	}
	scenario(t, func(t *testing.T, b *board) {
		for action, allowed := range table {
			for from, version := range plainVersion {
				t.Run(wire.Name(action)+" from "+wire.Name(from), func(t *testing.T) {
					c := *b.client
					c.t = t
					actor, other := c.gigIn(from)
					if action == deliver || action == abandon {
						actor, other = other, actor
					}
					if other.token != "" {
						c.refused(c.tryAct(other, action), grantInvalid)
					}
					want, ok := allowed[from]
					if !ok {
						if actor.token != "" {
							c.refused(c.tryAct(actor, action), wrongState)
						}
						c.wantState(max(actor.gig, other.gig), from, version)
						return
					}
					got, err := c.ActOnGig(c.as(actor), actor.action(action))
					c.ok(err)
					equal(t, "the answer", outcome{got.GetLifecycleState(), got.GetLifecycleVersion()}, want)
					equal(t, "accepted", got.GetAccepted(), true)
					equal(t, "duplicate", got.GetDuplicate(), false)
					c.wantState(actor.gig, want.state, want.version)
				})
			}
		}
	}, shortDeliveryWait)
}

func (b *board) tryRevoke(gig string) error {
	token := b.server.SignIn(b.server.Operator, pb.Scope_SCOPE_HUB_OPERATE)
	return errOf(b.RevokeGig(servertest.Bearer(b.ctx, token), &pb.RevokeGigRequest{Id: gig, Reason: "spam"}))
}

func TestEachEndingClosesBothSocketsWithItsReasonAndIsFinal(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for _, ending := range []struct {
			reason  string
			state   pb.LifecycleState
			version int32
			cause   func(buyer, worker party)
		}{
			{"Gig completed", closed, 7, func(buyer, worker party) { b.act(worker, deliver); b.act(buyer, accept) }},
			{"Gig cancelled", cancelled, 5, func(buyer, _ party) { b.act(buyer, cancel) }},
			{"Worker abandoned gig", failed, 5, func(_, worker party) { b.act(worker, abandon) }},
			{"Tunnel grants revoked", failed, 5, func(buyer, _ party) { b.ok(b.tryRevoke(buyer.gig)) }},
			{"Tunnel grant expired", expired, 5, func(_, _ party) { b.server.Advance(ttl) }},
		} {
			buyer, worker := b.gigIn(tunnelGranted)
			buying, working := b.join(buyer), b.join(worker)
			working.say("last words")
			working.flush()
			ending.cause(buyer, worker)
			buying.hear("last words")
			buying.endedBy(ending.reason)
			working.endedBy(ending.reason)

			b.wantDead(buyer)
			b.wantDead(worker)
			b.refused(b.tryAct(buyer, accept), gigEnded, grantInvalid)
			b.refused(b.tryAct(worker, deliver), gigEnded, grantInvalid)
			b.refused(errOf(b.tryClaim(claimRequest(buyer.gig, "latecomer"))), gigTaken, gigExpired)
			b.refused(b.tryRevoke(buyer.gig), wrongState)
			b.server.Advance(2 * ttl)
			b.wantState(buyer.gig, ending.state, ending.version)
		}
	})
}

func TestOnlyAnOperatorRevokesAndFromAnyOpenState(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		stranger := b.server.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ)
		for from, version := range plainVersion {
			buyer, _ := b.gigIn(from)
			req := &pb.RevokeGigRequest{Id: buyer.gig, Reason: "spam"}
			b.refused(errOf(b.RevokeGig(b.ctx, req)), tokenInvalid)
			b.refused(errOf(b.RevokeGig(b.as(buyer), req)), tokenInvalid)
			b.refused(errOf(b.RevokeGig(servertest.Bearer(b.ctx, stranger), req)), scopeMissing)
			b.ok(b.tryRevoke(buyer.gig))
			b.wantState(buyer.gig, failed, version+1)
		}
		b.refused(b.tryRevoke(uuid.NewString()), gigNotFound)
	})
}

func TestGigExpiresAtItsDeadlineFromAnyOpenState(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		gigs := map[pb.LifecycleState]string{}
		for state := range plainVersion {
			buyer, _ := b.gigIn(state)
			gigs[state] = buyer.gig
		}
		b.server.Advance(ttl - time.Minute)
		for state, id := range gigs {
			b.wantState(id, state, plainVersion[state])
		}
		b.server.Advance(time.Minute)
		for state, id := range gigs {
			b.wantState(id, expired, plainVersion[state]+1)
		}
		b.wantListed(0)
		b.refused(errOf(b.tryClaim(claimRequest(gigs[discoverable], "latecomer"))), gigExpired)
	}, func(c *server.Config) { c.ClaimTimeout = 2 * ttl })
}

func TestDeadlinesHoldBeforeAnySweep(t *testing.T) {
	eachDoor(t, func(t *testing.T, door string) {
		var ahead atomic.Int64
		b := start(t, door, func(c *server.Config) {
			now := c.Now
			c.Now = func() time.Time { return now().Add(time.Duration(ahead.Load())) }
		})
		open := b.post()
		_, late := b.gigIn(tunnelGranted)
		buyer, _ := b.gigIn(delivered)

		ahead.Store(int64(5 * time.Minute))
		b.refused(errOf(b.tryJoin(late)), grantInvalid)
		b.wantState(late.gig, discoverable, 4)

		ahead.Store(int64(ttl))
		b.wantListed(0)
		b.refused(errOf(b.tryClaim(claimRequest(open.gig, "latecomer"))), gigExpired)
		b.refused(b.tryAct(buyer, accept), gigEnded)
		b.wantState(buyer.gig, expired, 6)
	})
}

func TestUnusedClaimGoesBackOnTheBoardAfterFiveMinutes(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		_, idle := b.gigIn(tunnelGranted)
		_, busy := b.gigIn(inProgress)
		b.server.Advance(4 * time.Minute)
		b.wantState(idle.gig, tunnelGranted, 3)
		// A fresh grant buys no more time, or a worker could hold a gig for nothing.
		idle = b.reconnect(idle)
		b.server.Advance(time.Minute)
		b.wantState(idle.gig, discoverable, 4)
		b.wantState(busy.gig, inProgress, 4)
		equal(t, "worker_pubkey", b.gig(idle.gig).WorkerPubkey, nil)
		b.wantListed(1)
		b.wantDead(idle)
	})
}

func TestGigBackOnTheBoardKeepsNothingOfItsLastWorker(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, first := b.gigIn(tunnelGranted)
		buying := b.join(buyer)
		buying.say("for the first worker")
		buying.flush()
		b.server.Advance(5 * time.Minute)
		buying.endedBy("Claim timed out")
		b.wantState(buyer.gig, discoverable, 5)
		b.refused(errOf(b.tryJoin(buyer)), gigUnclaimed)

		second := b.claim(buyer.gig)
		b.wantDead(first)
		b.join(buyer).say("for the second worker")
		b.join(second).hear("for the second worker")
		b.act(second, deliver)
		b.act(buyer, accept)
		b.wantState(buyer.gig, closed, 11)
	})
}

func TestAcceptanceWaitsForTheDeliveryThatItOvertook(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(inProgress)
		answer := make(chan error, 1)
		go func() { answer <- b.tryAct(buyer, accept) }()
		// Nothing outside shows that an acceptance is waiting, so it gets a head start.
		select {
		case err := <-answer:
			t.Fatalf("the acceptance didn't wait: %v", err)
		case <-time.After(100 * time.Millisecond):
		}
		b.act(worker, deliver)
		b.ok(<-answer)
		b.wantState(buyer.gig, closed, 7)
	}, func(c *server.Config) { c.DeliveryWait = time.Hour })
}

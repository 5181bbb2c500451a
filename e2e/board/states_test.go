package board

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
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
		created := b.Create(b.Signed(key, req))
		gig, buyer := created.GetGig(), party.BuyerOf(created)
		b.OK(uuid.Validate(gig.GetGigId()))
		equal(t, "buyer_pubkey", gig.GetBuyerPubkey(), req.GetSender())
		equal(t, "worker_pubkey", gig.WorkerPubkey, nil)
		equal(t, "payload_json", b.Gig(buyer.Gig).GetPayloadJson(), params)
		equal(t, "the lifetime", gig.GetExpiresAt().AsTime().Sub(gig.GetCreatedAt().AsTime()), ttl)
		equal(t, "the grant's expiry", created.GetTunnelGrant().GetExpiresAt().AsTime(), gig.GetExpiresAt().AsTime())
		equal(t, "the grant's role", buyer.Role, pb.Role_ROLE_BUYER)
		b.wantState(buyer.Gig, discoverable, 1)
		b.wantListed(1)

		claimed, err := b.ClaimGig(b.Ctx, party.ClaimRequest(buyer.Gig, "a worker"))
		b.OK(err)
		worker := party.Holder(claimed.GetGigId(), claimed.GetTunnelGrant())
		equal(t, "tunnel_url", claimed.GetTunnelUrl(), "ws"+strings.TrimPrefix(b.server.URL, "http")+"/v1/gigs/"+buyer.Gig+"/tunnel")
		equal(t, "the grant's role", worker.Role, pb.Role_ROLE_WORKER)
		equal(t, "worker_pubkey", b.Gig(buyer.Gig).GetWorkerPubkey(), "a worker")
		equal(t, "both tokens' form", grantForm.MatchString(buyer.Grant) && grantForm.MatchString(worker.Grant), true)
		b.wantState(buyer.Gig, tunnelGranted, 3)
		b.wantListed(0)

		buying := b.JoinAs(buyer)
		b.wantState(buyer.Gig, inProgress, 4)
		working := b.JoinAs(worker)
		b.wantState(buyer.Gig, inProgress, 4)
		working.Say("25")
		buying.Hear("25")

		b.Act(worker, deliver)
		b.wantState(buyer.Gig, delivered, 5)
		b.Act(buyer, accept)
		b.wantState(buyer.Gig, closed, 7)
		buying.EndedBy("Gig completed")
		working.EndedBy("Gig completed")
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
					c.T = t
					actor, other := c.gigIn(from)
					if action == deliver || action == abandon {
						actor, other = other, actor
					}
					if other.Grant != "" {
						c.refused(c.TryAct(other, action), grantInvalid)
					}
					want, ok := allowed[from]
					if !ok {
						if actor.Grant != "" {
							c.refused(c.TryAct(actor, action), wrongState)
						}
						c.wantState(max(actor.Gig, other.Gig), from, version)
						return
					}
					got, err := c.ActOnGig(c.WithGrant(actor), actor.Action(action))
					c.OK(err)
					equal(t, "the answer", outcome{got.GetLifecycleState(), got.GetLifecycleVersion()}, want)
					equal(t, "accepted", got.GetAccepted(), true)
					equal(t, "duplicate", got.GetDuplicate(), false)
					c.wantState(actor.Gig, want.state, want.version)
				})
			}
		}
	}, shortDeliveryWait)
}

func (b *board) tryRevoke(gig string) error {
	token := b.server.SignIn(b.server.Operator, pb.Scope_SCOPE_HUB_OPERATE)
	return errOf(b.RevokeGig(servertest.Bearer(b.Ctx, token), &pb.RevokeGigRequest{Id: gig, Reason: "spam"}))
}

func TestEachEndingClosesBothSocketsWithItsReasonAndIsFinal(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for _, ending := range []struct {
			reason  string
			state   pb.LifecycleState
			version int32
			cause   func(buyer, worker party.Party)
		}{
			{"Gig completed", closed, 7, func(buyer, worker party.Party) { b.Act(worker, deliver); b.Act(buyer, accept) }},
			{"Gig cancelled", cancelled, 5, func(buyer, _ party.Party) { b.Act(buyer, cancel) }},
			{"Worker abandoned gig", failed, 5, func(_, worker party.Party) { b.Act(worker, abandon) }},
			{"Tunnel grants revoked", failed, 5, func(buyer, _ party.Party) { b.OK(b.tryRevoke(buyer.Gig)) }},
			{"Tunnel grant expired", expired, 5, func(_, _ party.Party) { b.server.Advance(ttl) }},
		} {
			buyer, worker := b.gigIn(tunnelGranted)
			buying, working := b.JoinAs(buyer), b.JoinAs(worker)
			working.Say("last words")
			working.Flush()
			ending.cause(buyer, worker)
			buying.Hear("last words")
			buying.EndedBy(ending.reason)
			working.EndedBy(ending.reason)

			b.wantDead(buyer)
			b.wantDead(worker)
			b.refused(b.TryAct(buyer, accept), gigEnded, grantInvalid)
			b.refused(b.TryAct(worker, deliver), gigEnded, grantInvalid)
			b.refused(errOf(b.tryClaim(party.ClaimRequest(buyer.Gig, "latecomer"))), gigTaken, gigExpired)
			b.refused(b.tryRevoke(buyer.Gig), wrongState)
			b.server.Advance(2 * ttl)
			b.wantState(buyer.Gig, ending.state, ending.version)
		}
	})
}

func TestOnlyAnOperatorRevokesAndFromAnyOpenState(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		stranger := b.server.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ)
		for from, version := range plainVersion {
			buyer, _ := b.gigIn(from)
			req := &pb.RevokeGigRequest{Id: buyer.Gig, Reason: "spam"}
			b.refused(errOf(b.RevokeGig(b.Ctx, req)), tokenInvalid)
			b.refused(errOf(b.RevokeGig(b.WithGrant(buyer), req)), tokenInvalid)
			b.refused(errOf(b.RevokeGig(servertest.Bearer(b.Ctx, stranger), req)), scopeMissing)
			b.OK(b.tryRevoke(buyer.Gig))
			b.wantState(buyer.Gig, failed, version+1)
		}
		b.refused(b.tryRevoke(uuid.NewString()), gigNotFound)
	})
}

func TestGigExpiresAtItsDeadlineFromAnyOpenState(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		gigs := map[pb.LifecycleState]string{}
		for state := range plainVersion {
			buyer, _ := b.gigIn(state)
			gigs[state] = buyer.Gig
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
		b.refused(errOf(b.tryClaim(party.ClaimRequest(gigs[discoverable], "latecomer"))), gigExpired)
	}, func(c *server.Config) { c.ClaimTimeout = 2 * ttl })
}

func TestDeadlinesHoldBeforeAnySweep(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		var ahead atomic.Int64
		b := start(t, protocol, func(c *server.Config) {
			now := c.Now
			c.Now = func() time.Time { return now().Add(time.Duration(ahead.Load())) }
		})
		open := b.post()
		_, late := b.gigIn(tunnelGranted)
		buyer, _ := b.gigIn(delivered)

		ahead.Store(int64(5 * time.Minute))
		b.refused(errOf(b.TryJoin(late)), grantInvalid)
		b.wantState(late.Gig, discoverable, 4)

		ahead.Store(int64(ttl))
		b.wantListed(0)
		b.refused(errOf(b.tryClaim(party.ClaimRequest(open.Gig, "latecomer"))), gigExpired)
		b.refused(b.TryAct(buyer, accept), gigEnded)
		b.wantState(buyer.Gig, expired, 6)
	})
}

func TestUnusedClaimGoesBackOnTheBoardAfterFiveMinutes(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		_, idle := b.gigIn(tunnelGranted)
		_, busy := b.gigIn(inProgress)
		b.server.Advance(4 * time.Minute)
		b.wantState(idle.Gig, tunnelGranted, 3)
		// A fresh grant buys no more time, or a worker could hold a gig for nothing.
		idle = b.ReconnectAs(idle)
		b.server.Advance(time.Minute)
		b.wantState(idle.Gig, discoverable, 4)
		b.wantState(busy.Gig, inProgress, 4)
		equal(t, "worker_pubkey", b.Gig(idle.Gig).WorkerPubkey, nil)
		b.wantListed(1)
		b.wantDead(idle)
	})
}

func TestGigBackOnTheBoardKeepsNothingOfItsLastWorker(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, first := b.gigIn(tunnelGranted)
		buying := b.JoinAs(buyer)
		buying.Say("for the first worker")
		buying.Flush()
		b.server.Advance(5 * time.Minute)
		buying.EndedBy("Claim timed out")
		b.wantState(buyer.Gig, discoverable, 5)
		b.refused(errOf(b.TryJoin(buyer)), gigUnclaimed)

		second := b.claim(buyer.Gig)
		b.wantDead(first)
		b.JoinAs(buyer).Say("for the second worker")
		b.JoinAs(second).Hear("for the second worker")
		b.Act(second, deliver)
		b.Act(buyer, accept)
		b.wantState(buyer.Gig, closed, 11)
	})
}

func TestAcceptanceWaitsForTheDeliveryThatItOvertook(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(inProgress)
		answer := make(chan error, 1)
		go func() { answer <- b.TryAct(buyer, accept) }()
		// Nothing outside shows that an acceptance is waiting, so it gets a head start.
		select {
		case err := <-answer:
			t.Fatalf("the acceptance didn't wait: %v", err)
		case <-time.After(100 * time.Millisecond):
		}
		b.Act(worker, deliver)
		b.OK(<-answer)
		b.wantState(buyer.Gig, closed, 7)
	}, func(c *server.Config) { c.DeliveryWait = time.Hour })
}

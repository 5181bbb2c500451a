package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"google.golang.org/grpc/metadata"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/caller"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
	"github.com/automata-board/automata/internal/spectest"
)

func TestGrantIsCheckedForGigAndIdentityWithoutBeingSpent(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		elsewhere, _ := b.gigIn(tunnelGranted)
		for _, wrong := range []party{
			{worker.gig, worker.identity, "", worker.role},
			{worker.gig, worker.identity, "atg_v1_" + strings.Repeat("A", 43), worker.role},
			{worker.gig, worker.identity, buyer.token, worker.role},
			{worker.gig, "somebody else", worker.token, worker.role},
			{elsewhere.gig, worker.identity, worker.token, worker.role},
		} {
			b.refused(errOf(b.tryJoin(wrong)), grantInvalid)
			b.refused(b.tryAct(wrong, abandon), grantInvalid)
			b.refused(errOf(b.tryReconnect(wrong, wrong.reconnection())), grantInvalid)
		}
		b.refused(errOf(b.tryJoin(party{worker.gig, "", worker.token, worker.role})), grantInvalid)
		b.refused(errOf(b.tryJoin(party{uuid.NewString(), worker.identity, worker.token, worker.role})), grantInvalid)
		b.wantState(worker.gig, tunnelGranted, 3)
		b.join(worker)
	})
}

func TestGrantOpensTheTunnelOnceAndGoesOnActing(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer := b.post()
		b.refused(errOf(b.tryJoin(buyer)), gigUnclaimed)
		b.claim(buyer.gig)
		buying := b.join(buyer)
		b.refused(errOf(b.tryJoin(buyer)), grantSpent)
		buying.flush()
		buying.leave()
		b.refused(errOf(b.tryJoin(buyer)), grantSpent)
		b.act(buyer, cancel)
	})
}

func TestOnlyAddressesCompareWithoutLetterCase(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer := b.post()
		buyer.identity = strings.ToLower(buyer.identity)
		b.refused(errOf(b.tryClaim(claimRequest(buyer.gig, buyer.identity))), ownGig)
		worker := b.claim(buyer.gig)
		worker.identity = strings.ToUpper(worker.identity)
		b.refused(errOf(b.tryJoin(worker)), grantInvalid)
		b.join(buyer)
		b.act(buyer, cancel)
	})
}

func TestRepeatedClaimReplacesItsGrantUntilThatIsUsed(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		gig := b.post().gig
		req := claimRequest(gig, "worker")
		first, err := b.tryClaim(req)
		b.ok(err)
		second, err := b.tryClaim(req)
		b.ok(err)
		b.wantState(gig, tunnelGranted, 3)
		b.wantDead(first)

		b.refused(errOf(b.tryClaim(claimRequest(gig, "worker"))), gigTaken)
		rival := claimRequest(gig, "rival")
		rival.MessageId = req.GetMessageId()
		b.refused(errOf(b.tryClaim(rival)), gigTaken)

		b.join(second)
		b.refused(errOf(b.tryClaim(req)), gigTaken)
		b.act(second, deliver)
	})
}

func TestMessageIDCountsWithinOneGigAndType(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for range 2 {
			claim := claimRequest(b.post().gig, "worker")
			claim.MessageId = "1"
			worker, err := b.tryClaim(claim)
			b.ok(err)
			b.join(worker)
			for _, kind := range []pb.MessageType{deliver, abandon} {
				action := worker.action(kind)
				action.MessageId = "1"
				b.ok(errOf(b.ActOnGig(b.as(worker), action)))
			}
			b.wantState(worker.gig, failed, 6)
		}
	})
}

func TestRepeatedActionIsADuplicateEvenOnceTheGigIsFinal(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(inProgress)
		delivery, acceptance := worker.action(deliver), buyer.action(accept)
		repeat := func(p party, req *pb.ActOnGigRequest, state pb.LifecycleState) {
			t.Helper()
			again, err := b.ActOnGig(b.as(p), req)
			b.ok(err)
			equal(t, "duplicate", again.GetDuplicate(), true)
			equal(t, "the state", again.GetLifecycleState(), state)
		}
		b.ok(errOf(b.ActOnGig(b.as(worker), delivery)))
		repeat(worker, delivery, delivered)
		b.ok(errOf(b.ActOnGig(b.as(buyer), acceptance)))
		b.restart()
		repeat(worker, delivery, closed)
		repeat(buyer, acceptance, closed)
		b.refused(errOf(b.ActOnGig(b.ctx, delivery)), grantInvalid)
		b.refused(errOf(b.ActOnGig(b.as(buyer), delivery)), grantInvalid)
		b.wantState(buyer.gig, closed, 7)
	})
}

// remote is an address reserved for documentation. It is only ever a header's value.
const remote = "203.0.113.7"

func trustLoopbackProxy(c *server.Config) { c.TrustedProxies = []string{"127.0.0.1"} }

type withHeader struct {
	http.RoundTripper
	name, value string
}

func (w withHeader) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set(w.name, w.value)
	return w.RoundTripper.RoundTrip(req)
}

// sending returns a REST client that adds a header to its requests.
func (b *board) sending(name, value string) *client {
	b.t.Helper()
	return restClient(b.t, b.server.URL, withHeader{spectest.Transport(b.t, b.server.URL), name, value}, b.server.Now)
}

func TestGuessableClaimIsRepeatedOnlyFromItsOwnAddress(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		far := b.sending("X-Forwarded-For", remote)
		short := claimRequest(b.post().gig, "worker")
		short.MessageId = strings.Repeat("é", 31)
		worker, err := far.tryClaim(short)
		b.ok(err)
		b.refused(errOf(b.tryClaim(short)), gigTaken)
		b.join(worker)

		short.Payload.GigId = b.post().gig
		b.ok(errOf(b.tryClaim(short)))
		b.ok(errOf(b.tryClaim(short)))

		long := claimRequest(b.post().gig, "worker")
		long.MessageId = strings.Repeat("x", 32)
		b.ok(errOf(far.tryClaim(long)))
		b.ok(errOf(b.tryClaim(long)))
	}, trustLoopbackProxy)
}

func TestOutsideCallersCannotSetTheirAddress(t *testing.T) {
	t.Parallel()
	b := start(t, "grpc", trustLoopbackProxy)
	req := claimRequest(b.post().gig, "worker")
	req.MessageId = "1"
	far := b.sending("X-Forwarded-For", remote)
	b.ok(errOf(far.tryClaim(req)))

	ctx := metadata.AppendToOutgoingContext(b.ctx, caller.KeyAddress, remote, caller.KeyDoor, string(caller.REST))
	b.refused(errOf(b.ClaimGig(ctx, req)), gigTaken)
	for _, header := range []string{caller.KeyAddress, "Grpc-Metadata-" + caller.KeyAddress} {
		b.refused(errOf(b.sending(header, remote).tryClaim(req)), gigTaken)
	}
	// A proxy appends the address that it saw to whatever the client sent.
	b.refused(errOf(b.sending("X-Forwarded-For", remote+", 198.51.100.9").tryClaim(req)), gigTaken)
	b.ok(errOf(far.tryClaim(req)))
}

func TestReconnectTradesTheGrantFromTunnelGrantedToDelivered(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		early := b.post()
		b.refused(errOf(b.tryReconnect(early, early.reconnection())), wrongState)
		for _, state := range []pb.LifecycleState{tunnelGranted, inProgress, delivered} {
			buyer, worker := b.gigIn(state)
			otherRole := worker.reconnection()
			otherRole.Role = buyer.role
			b.refused(errOf(b.tryReconnect(worker, otherRole)), grantInvalid)

			var fresh []party
			for _, old := range []party{buyer, worker} {
				got, err := b.Reconnect(b.as(old), old.reconnection())
				b.ok(err)
				equal(t, "lifecycle_state", got.GetLifecycleState(), state)
				equal(t, "lifecycle.lifecycle_version", got.GetLifecycle().GetLifecycleVersion(), plainVersion[state])
				equal(t, "the grant's role", got.GetTunnelGrant().GetRole(), old.role)
				b.wantDead(old)
				fresh = append(fresh, holder(old.gig, got.GetTunnelGrant()))
			}
			b.join(fresh[0]).say("back")
			b.join(fresh[1]).hear("back")
		}
	})
}

func TestLostReconnectReplyLocksNobodyOut(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		_, old := b.gigIn(inProgress)
		req := old.reconnection()
		lost, err := b.tryReconnect(old, req)
		b.ok(err)
		b.ok(errOf(b.tryReconnect(old, req)))
		again, err := b.Reconnect(b.as(old), req)
		b.ok(err)
		equal(t, "duplicate", again.GetDuplicate(), true)
		b.wantDead(lost)

		fresh := holder(old.gig, again.GetTunnelGrant())
		b.join(fresh).leave()
		b.refused(errOf(b.tryReconnect(old, req)), grantInvalid)
		b.act(fresh, deliver)
	})
}

func TestOldGrantCannotRepeatAReconnectOnceTheNewOneHasActed(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		_, old := b.gigIn(inProgress)
		req := old.reconnection()
		fresh, err := b.tryReconnect(old, req)
		b.ok(err)
		b.act(fresh, deliver)
		b.refused(errOf(b.tryReconnect(old, req)), grantInvalid)
		b.join(fresh)
	})
}

func TestReconnectWhileConnectedNeedsATakeover(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		buying, stale := b.join(buyer), b.join(worker)
		req := worker.reconnection()
		b.refused(errOf(b.tryReconnect(worker, req)), stillConnected)
		stale.flush()

		req.Takeover = true
		fresh, err := b.tryReconnect(worker, req)
		b.ok(err)
		stale.closedWith(4001)
		buying.say("while you were away")
		b.join(fresh).hear("while you were away")
	})
}

func TestFreeBoardKeysACreateBySenderAndMessageID(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		req := gigRequest("a buyer without a wallet")
		req.MessageId = "1"
		created := b.create(req)
		equal(t, "the receipt", created.GetSettlement(), nil)
		first, second := buyerOf(created), buyerOf(b.create(req))
		equal(t, "the retry's gig", second.gig, first.gig)
		b.wantState(first.gig, discoverable, 1)
		b.wantDead(first)

		b.refused(errOf(b.sending("X-Forwarded-For", remote).CreateGig(b.ctx, req)), keyConflict)
		req.Payload.Title = "Another gig"
		b.refused(errOf(b.CreateGig(b.ctx, req)), keyConflict)
		b.wantListed(1)
		req.Sender = servertest.Address(servertest.NewKey())
		b.create(req)
		b.wantListed(2)
		b.act(second, cancel)
		b.refused(errOf(b.CreateGig(b.ctx, &pb.CreateGigRequest{})), invalidRequest)
	}, freeBoard, trustLoopbackProxy)
}

func freeBoard(c *server.Config) { c.PostFee = "0" }

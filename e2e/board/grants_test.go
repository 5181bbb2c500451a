package board

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"google.golang.org/grpc/metadata"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/spectest"
	"github.com/automata-board/automata/internal/transport/caller"
)

func TestGrantIsCheckedForGigAndIdentityWithoutBeingSpent(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		elsewhere, _ := b.gigIn(tunnelGranted)
		for _, wrong := range []party.Party{
			{Gig: worker.Gig, Address: worker.Address, Grant: "", Role: worker.Role},
			{Gig: worker.Gig, Address: worker.Address, Grant: "atg_v1_" + strings.Repeat("A", 43), Role: worker.Role},
			{Gig: worker.Gig, Address: worker.Address, Grant: buyer.Grant, Role: worker.Role},
			{Gig: worker.Gig, Address: "somebody else", Grant: worker.Grant, Role: worker.Role},
			{Gig: elsewhere.Gig, Address: worker.Address, Grant: worker.Grant, Role: worker.Role},
		} {
			b.refused(errOf(b.TryJoin(wrong)), grantInvalid)
			b.refused(b.TryAct(wrong, abandon), grantInvalid)
			b.refused(errOf(b.TryReconnect(wrong, wrong.Reconnection())), grantInvalid)
		}
		b.refused(errOf(b.TryJoin(party.Party{Gig: worker.Gig, Address: "", Grant: worker.Grant, Role: worker.Role})), grantInvalid)
		b.refused(errOf(b.TryJoin(party.Party{Gig: uuid.NewString(), Address: worker.Address, Grant: worker.Grant, Role: worker.Role})), grantInvalid)
		b.wantState(worker.Gig, tunnelGranted, 3)
		b.JoinAs(worker)
	})
}

func TestGrantOpensTheTunnelOnceAndGoesOnActing(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer := b.post()
		b.refused(errOf(b.TryJoin(buyer)), gigUnclaimed)
		b.claim(buyer.Gig)
		buying := b.JoinAs(buyer)
		b.refused(errOf(b.TryJoin(buyer)), grantSpent)
		buying.Flush()
		buying.Leave()
		b.refused(errOf(b.TryJoin(buyer)), grantSpent)
		b.Act(buyer, cancel)
	})
}

func TestOnlyAddressesCompareWithoutLetterCase(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer := b.post()
		buyer.Address = strings.ToLower(buyer.Address)
		b.refused(errOf(b.tryClaim(party.ClaimRequest(buyer.Gig, buyer.Address))), ownGig)
		worker := b.claim(buyer.Gig)
		worker.Address = strings.ToUpper(worker.Address)
		b.refused(errOf(b.TryJoin(worker)), grantInvalid)
		b.JoinAs(buyer)
		b.Act(buyer, cancel)
	})
}

func TestRepeatedClaimReplacesItsGrantUntilThatIsUsed(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		gig := b.post().Gig
		req := party.ClaimRequest(gig, "worker")
		first, err := b.tryClaim(req)
		b.OK(err)
		second, err := b.tryClaim(req)
		b.OK(err)
		b.wantState(gig, tunnelGranted, 3)
		b.wantDead(first)

		b.refused(errOf(b.tryClaim(party.ClaimRequest(gig, "worker"))), gigTaken)
		rival := party.ClaimRequest(gig, "rival")
		rival.MessageId = req.GetMessageId()
		b.refused(errOf(b.tryClaim(rival)), gigTaken)

		b.JoinAs(second)
		b.refused(errOf(b.tryClaim(req)), gigTaken)
		b.Act(second, deliver)
	})
}

func TestMessageIDCountsWithinOneGigAndType(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		for range 2 {
			claim := party.ClaimRequest(b.post().Gig, "worker")
			claim.MessageId = "1"
			worker, err := b.tryClaim(claim)
			b.OK(err)
			b.JoinAs(worker)
			for _, kind := range []pb.MessageType{deliver, abandon} {
				action := worker.Action(kind)
				action.MessageId = "1"
				b.OK(errOf(b.ActOnGig(b.WithGrant(worker), action)))
			}
			b.wantState(worker.Gig, failed, 6)
		}
	})
}

func TestRepeatedActionIsADuplicateEvenOnceTheGigIsFinal(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		buyer, worker := b.gigIn(inProgress)
		delivery, acceptance := worker.Action(deliver), buyer.Action(accept)
		repeat := func(p party.Party, req *pb.ActOnGigRequest, state pb.LifecycleState) {
			t.Helper()
			again, err := b.ActOnGig(b.WithGrant(p), req)
			b.OK(err)
			equal(t, "duplicate", again.GetDuplicate(), true)
			equal(t, "the state", again.GetLifecycleState(), state)
		}
		b.OK(errOf(b.ActOnGig(b.WithGrant(worker), delivery)))
		repeat(worker, delivery, delivered)
		b.OK(errOf(b.ActOnGig(b.WithGrant(buyer), acceptance)))
		b.restart()
		repeat(worker, delivery, closed)
		repeat(buyer, acceptance, closed)
		b.refused(errOf(b.ActOnGig(b.Ctx, delivery)), grantInvalid)
		b.refused(errOf(b.ActOnGig(b.WithGrant(buyer), delivery)), grantInvalid)
		b.wantState(buyer.Gig, closed, 7)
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
	b.T.Helper()
	return restClient(b.T, b.server.URL, withHeader{spectest.Transport(b.T, b.server.URL), name, value}, b.server.Now)
}

func TestGuessableClaimIsRepeatedOnlyFromItsOwnAddress(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		far := b.sending("X-Forwarded-For", remote)
		short := party.ClaimRequest(b.post().Gig, "worker")
		short.MessageId = strings.Repeat("é", 31)
		worker, err := far.tryClaim(short)
		b.OK(err)
		b.refused(errOf(b.tryClaim(short)), gigTaken)
		b.JoinAs(worker)

		short.Payload.GigId = b.post().Gig
		b.OK(errOf(b.tryClaim(short)))
		b.OK(errOf(b.tryClaim(short)))

		long := party.ClaimRequest(b.post().Gig, "worker")
		long.MessageId = strings.Repeat("x", 32)
		b.OK(errOf(far.tryClaim(long)))
		b.OK(errOf(b.tryClaim(long)))
	}, trustLoopbackProxy)
}

func TestOutsideCallersCannotSetTheirAddress(t *testing.T) {
	t.Parallel()
	b := start(t, "grpc", trustLoopbackProxy)
	req := party.ClaimRequest(b.post().Gig, "worker")
	req.MessageId = "1"
	far := b.sending("X-Forwarded-For", remote)
	b.OK(errOf(far.tryClaim(req)))

	ctx := metadata.AppendToOutgoingContext(b.Ctx, caller.KeyAddress, remote, caller.KeyProtocol, string(caller.REST))
	b.refused(errOf(b.ClaimGig(ctx, req)), gigTaken)
	for _, header := range []string{caller.KeyAddress, "Grpc-Metadata-" + caller.KeyAddress} {
		b.refused(errOf(b.sending(header, remote).tryClaim(req)), gigTaken)
	}
	// A proxy appends the address that it saw to whatever the client sent.
	b.refused(errOf(b.sending("X-Forwarded-For", remote+", 198.51.100.9").tryClaim(req)), gigTaken)
	b.OK(errOf(far.tryClaim(req)))
}

func TestReconnectTradesTheGrantFromTunnelGrantedToDelivered(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		early := b.post()
		b.refused(errOf(b.TryReconnect(early, early.Reconnection())), wrongState)
		for _, state := range []pb.LifecycleState{tunnelGranted, inProgress, delivered} {
			buyer, worker := b.gigIn(state)
			otherRole := worker.Reconnection()
			otherRole.Role = buyer.Role
			b.refused(errOf(b.TryReconnect(worker, otherRole)), grantInvalid)

			var fresh []party.Party
			for _, old := range []party.Party{buyer, worker} {
				got, err := b.Reconnect(b.WithGrant(old), old.Reconnection())
				b.OK(err)
				equal(t, "lifecycle_state", got.GetLifecycleState(), state)
				equal(t, "lifecycle.lifecycle_version", got.GetLifecycle().GetLifecycleVersion(), plainVersion[state])
				equal(t, "the grant's role", got.GetTunnelGrant().GetRole(), old.Role)
				b.wantDead(old)
				fresh = append(fresh, party.Holder(old.Gig, got.GetTunnelGrant()))
			}
			b.JoinAs(fresh[0]).Say("back")
			b.JoinAs(fresh[1]).Hear("back")
		}
	})
}

func TestLostReconnectReplyLocksNobodyOut(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		_, old := b.gigIn(inProgress)
		req := old.Reconnection()
		lost, err := b.TryReconnect(old, req)
		b.OK(err)
		b.OK(errOf(b.TryReconnect(old, req)))
		again, err := b.Reconnect(b.WithGrant(old), req)
		b.OK(err)
		equal(t, "duplicate", again.GetDuplicate(), true)
		b.wantDead(lost)

		fresh := party.Holder(old.Gig, again.GetTunnelGrant())
		b.JoinAs(fresh).Leave()
		b.refused(errOf(b.TryReconnect(old, req)), grantInvalid)
		b.Act(fresh, deliver)
	})
}

func TestOldGrantCannotRepeatAReconnectOnceTheNewOneHasActed(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		_, old := b.gigIn(inProgress)
		req := old.Reconnection()
		fresh, err := b.TryReconnect(old, req)
		b.OK(err)
		b.Act(fresh, deliver)
		b.refused(errOf(b.TryReconnect(old, req)), grantInvalid)
		b.JoinAs(fresh)
	})
}

func TestReconnectWhileConnectedNeedsATakeover(t *testing.T) {
	scenario(t, func(_ *testing.T, b *board) {
		buyer, worker := b.gigIn(tunnelGranted)
		buying, stale := b.JoinAs(buyer), b.JoinAs(worker)
		req := worker.Reconnection()
		b.refused(errOf(b.TryReconnect(worker, req)), stillConnected)
		stale.Flush()

		req.Takeover = true
		fresh, err := b.TryReconnect(worker, req)
		b.OK(err)
		stale.ClosedWith(4001)
		buying.Say("while you were away")
		b.JoinAs(fresh).Hear("while you were away")
	})
}

func TestFreeBoardKeysACreateBySenderAndMessageID(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		req := gigRequest("a buyer without a wallet")
		req.MessageId = "1"
		created := b.Create(req)
		equal(t, "the receipt", created.GetSettlement(), nil)
		first, second := party.BuyerOf(created), party.BuyerOf(b.Create(req))
		equal(t, "the retry's gig", second.Gig, first.Gig)
		b.wantState(first.Gig, discoverable, 1)
		b.wantDead(first)

		b.refused(errOf(b.sending("X-Forwarded-For", remote).CreateGig(b.Ctx, req)), keyConflict)
		req.Payload.Title = "Another gig"
		b.refused(errOf(b.CreateGig(b.Ctx, req)), keyConflict)
		b.wantListed(1)
		req.Sender = servertest.Address(servertest.NewKey())
		b.Create(req)
		b.wantListed(2)
		b.Act(second, cancel)
		b.refused(errOf(b.CreateGig(b.Ctx, &pb.CreateGigRequest{})), invalidRequest)
	}, freeBoard, trustLoopbackProxy)
}

func freeBoard(c *server.Config) { c.PostFee = "0" }

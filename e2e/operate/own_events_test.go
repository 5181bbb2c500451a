package operate

import (
	"crypto/ecdsa"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
)

// watchOwn opens a wallet's stream over REST.
func watchOwn(s *servertest.Server, token string, after int64) (pb.RegistryService_WatchEventsClient, *pb.WatchEventsResponse, error) {
	ctx := s.Ctx
	if token != "" {
		ctx = party.Bearer(ctx, token)
	}
	stream := must(pb.NewRegistryServiceClient(must(restconn.New(s.URL, nil))).WatchEvents(ctx, &pb.WatchEventsRequest{Mine: true, After: &after}))
	opening, err := stream.Recv()
	return stream, opening, err
}

func TestAWalletsStreamHasItsOwnGigsEventsAndNoOthers(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.PostAs(party.New())
	quitter, successor, signer, seller := s.SignedIn(party.New()), s.SignedIn(party.New()), party.New(), s.Sell()
	buyer := s.PostAs(party.New(), func(g *pb.TaskDelegation) {
		g.RewardAmount, g.MaxAttempts, g.AllowedWorkers = new("250000"), new(int32(2)), []string{quitter.Address, successor.Address}
	})
	s.Act(s.ClaimAs(quitter, buyer.Gig), pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT)
	s.ClaimAs(successor, buyer.Gig)
	paying := buyer
	paying.Key = signer.Key
	s.Authorize(paying)
	purchase := seller.Purchase("1")
	purchase.Queue = true
	customer := s.BuyAs(party.New(), purchase)

	for key, want := range map[*ecdsa.PrivateKey]string{
		buyer.Key: "fee_settled claim claim abandonment claim claim authorization", quitter.Key: "claim claim abandonment",
		successor.Key: "claim claim authorization", signer.Key: "authorization", seller.Key: "purchase", customer.Key: "purchase",
	} {
		stream, opening, err := watchOwn(s, s.SignIn(key, pb.Scope_SCOPE_GIG_MANAGE), 0)
		check(t, err)
		last := s.PostAs(party.Of(key)).Gig
		var causes []string
		for e := must(stream.Recv()).GetEvent(); e.GetGigId() != last; e = must(stream.Recv()).GetEvent() {
			causes = append(causes, e.GetCause())
		}
		if got := strings.Join(causes, " "); got != want || opening.GetGap() {
			t.Errorf("after %v a wallet heard of %q, want %q", opening, got, want)
		}
	}
	for token, want := range map[string]pb.ErrorReason{
		"": pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, buyer.Grant: pb.ErrorReason_ERROR_REASON_TOKEN_INVALID,
		s.SignIn(buyer.Key, pb.Scope_SCOPE_WORK_READ): pb.ErrorReason_ERROR_REASON_SCOPE_MISSING,
	} {
		if _, _, err := watchOwn(s, token, 0); !fault.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAStreamTellsOfAGapOnlyToThoseWhoMissedEvents(t *testing.T) {
	t.Parallel()
	for name, tune := range map[string]func(*server.Config){
		"events are pruned": func(c *server.Config) { c.EventRetention = 24 * time.Hour },
		"gigs are pruned":   func(c *server.Config) { c.GigRetention = 24 * time.Hour },
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, tune)
			buyer := s.PostAs(party.New())
			s.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
			s.Act(s.PostAs(party.New()), pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
			s.Advance(23 * time.Hour)
			s.PostAs(party.New())
			s.Advance(2 * time.Hour)
			for after, want := range []bool{true, true, false, false} {
				if _, opening, err := watchOwn(s, s.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE), int64(after)); err != nil || opening.GetGap() != want {
					t.Errorf("after %d the buyer's stream opens with %v, %v", after, opening, err)
				}
			}
			for after, want := range map[int64]bool{3: true, 4: false} {
				if opening := must(must(s.WatchEvents(s.Ctx, &pb.WatchEventsRequest{After: &after})).Recv()); opening.GetGap() != want {
					t.Errorf("after %d the board's stream opens with %v", after, opening)
				}
			}
		})
	}
}

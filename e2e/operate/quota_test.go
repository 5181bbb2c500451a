package operate

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc/metadata"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func free(c *server.Config) { c.PostFee = "0" }

func oneMiB(c *server.Config) { c.StorageQuota = 1 }

func order(ctx context.Context, s *servertest.Server) (*pb.CreateOrderResponse, error) {
	return pb.NewLifecycleServiceClient(s.Conn).CreateOrder(ctx, &pb.CreateOrderRequest{MessageId: uuid.NewString(), Task: servertest.Gig("").GetPayload()})
}

func TestWhatACallerCanHaveKeptHasAQuota(t *testing.T) {
	declare := func(ctx context.Context, s *servertest.Server, token string) error {
		_, err := pb.NewRegistryServiceClient(s.Conn).DeclareAgent(servertest.Bearer(ctx, token),
			&pb.DeclareAgentRequest{AgentId: uuid.NewString(), Name: "Agent", Description: "Takes work.", Capabilities: []string{"research"}})
		return err
	}
	for name, c := range map[string]struct {
		tune    func(*server.Config)
		allowed int
		unit    string
		add     func(ctx context.Context, s *servertest.Server, token string) error
	}{
		"unpaid orders": {limited, 256, "unpaid tasks", func(ctx context.Context, s *servertest.Server, _ string) error {
			_, err := order(ctx, s)
			return err
		}},
		"a wallet's agents": {limited, 20, "new agents", declare},
		"an address's agents": {limited, 100, "new agents", func(ctx context.Context, s *servertest.Server, _ string) error {
			return declare(ctx, s, s.SignIn(servertest.NewKey(), pb.Scope_SCOPE_ACCOUNT_MANAGE))
		}},
		"challenges": {oneMiB, 512, "stored bytes", func(ctx context.Context, s *servertest.Server, _ string) error {
			_, err := pb.NewIdentityServiceClient(s.Conn).CreateChallenge(ctx, &pb.CreateChallengeRequest{
				Wallet: servertest.Address(s.Operator), Scopes: []pb.Scope{pb.Scope_SCOPE_WORK_READ}, TtlSeconds: 300,
			})
			return err
		}},
		"work requests": {oneMiB, 256, "stored bytes", func(ctx context.Context, s *servertest.Server, token string) error {
			_, err := pb.NewLifecycleServiceClient(s.Conn).RequestWork(servertest.Bearer(ctx, token), &pb.RequestWorkRequest{
				AgentId: s.Config().HubAgentID, Title: "Check", Brief: strings.Repeat("x", 2040), Criteria: []string{"Sourced."}, IdempotencyKey: rand.Text(),
			})
			return err
		}},
		"free gigs": {func(c *server.Config) { c.PostFee, c.StorageQuota = "0", 1 }, 74, "stored bytes", func(ctx context.Context, s *servertest.Server, _ string) error {
			req := servertest.Gig("buyer")
			req.Payload.TaskParams = `{"a":"` + strings.Repeat("x", 9900) + `"}`
			_, err := pb.NewLifecycleServiceClient(s.Conn).CreateGig(ctx, req)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, limited, c.tune)
			add := func(address, token string) error {
				return c.add(metadata.AppendToOutgoingContext(t.Context(), "x-forwarded-for", address), s, token)
			}
			signIn := func() string {
				return s.SignIn(servertest.NewKey(), pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_WORK_REQUEST)
			}
			token := signIn()
			for range c.allowed {
				check(t, add("192.0.2.1", token))
			}
			if err := add("192.0.2.1", token); !fault.Is(err, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED) || !strings.Contains(err.Error(), c.unit) || fault.From(err).RetryAfter <= 0 {
				t.Fatalf("one more gave %v", err)
			}
			check(t, add("192.0.2.2", signIn()))
			s.Advance(24 * time.Hour)
			check(t, add("192.0.2.1", signIn()))
		})
	}
}

func TestPostedOrdersDontCountAsUnpaid(t *testing.T) {
	s := servertest.Start(t, limited, free)
	for range 257 {
		must(order(t.Context(), s))
	}
}

func TestResultsCountAgainstTheQuotaUnlessLimitsAreOff(t *testing.T) {
	for rate, refused := range map[int]bool{100: true, 0: false} {
		s := servertest.Start(t, free, oneMiB, func(c *server.Config) { c.RateLimit = rate })
		deliver := func() error {
			id := s.Post(servertest.NewKey()).GetGig().GetGigId()
			return act(t, s, id, s.Claim(id, "worker").GetTunnelGrant(), pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, `"`+strings.Repeat("x", 400_000)+`"`)
		}
		check(t, deliver())
		check(t, deliver())
		if err := deliver(); fault.Is(err, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED) != refused {
			t.Errorf("with --rate-limit %d, the third result gave %v", rate, err)
		}
	}
}

func TestSweeperDeletesWhatHasLapsed(t *testing.T) {
	s := servertest.Start(t, servertest.OnSQLite, limited)
	token := s.SignIn(servertest.NewKey(), pb.Scope_SCOPE_ACCOUNT_MANAGE)
	must(pb.NewIdentityServiceClient(s.Conn).CreateSignInLink(servertest.Bearer(t.Context(), token), &pb.CreateSignInLinkRequest{}))
	for range 40 {
		must(order(t.Context(), s))
	}
	db := openFile(t, s)
	rows := func(table string) (n int) {
		check(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&n))
		return n
	}
	for _, kept := range []bool{true, false} {
		s.Advance(time.Minute)
		for _, table := range []string{"orders", "tokens", "challenges", "quotas"} {
			if n := rows(table); (n > 0) != kept {
				t.Errorf("%s has %d rows; want it kept: %t", table, n, kept)
			}
		}
		s.Advance(48 * time.Hour)
	}
}

func TestErasedResultIsInNoFile(t *testing.T) {
	s := servertest.Start(t, servertest.OnSQLite)
	for _, end := range []pb.MessageType{pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT} {
		secret, posted := rand.Text(), s.Post(servertest.NewKey(), func(task *pb.TaskDelegation) { task.MaxAttempts = new(int32(2)) })
		id, grant := posted.GetGig().GetGigId(), s.Claim(posted.GetGig().GetGigId(), "worker").GetTunnelGrant()
		stored := func() bool {
			return slices.ContainsFunc(must(filepath.Glob(filepath.Join(s.Config().Data, store.File+"*"))), func(name string) bool {
				return bytes.Contains(must(os.ReadFile(name)), []byte(secret))
			})
		}
		check(t, act(t, s, id, grant, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, `"`+secret+`"`))
		if !stored() {
			t.Fatal("the result is in no file before it is erased")
		}
		if end == pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE {
			grant = posted.GetTunnelGrant()
		}
		check(t, act(t, s, id, grant, end, ""))
		s.Advance(25 * time.Hour)
		eventually(t, "the result is in no file", func() bool { s.Advance(time.Minute); return !stored() })
	}
}

func TestHealthWarnsOfALowDisk(t *testing.T) {
	for least, warns := range map[int]bool{1: false, 1 << 30: true} {
		s := servertest.Start(t, servertest.OnSQLite, func(c *server.Config) { c.MinFreeDisk = least })
		health := must(pb.NewRegistryServiceClient(s.Conn).GetHealth(t.Context(), &pb.GetHealthRequest{}))
		if strings.Contains(strings.Join(health.GetWarnings(), ""), "disk") != warns || health.GetStatus() != pb.Readiness_READINESS_READY {
			t.Errorf("with --min-free-disk %d: %v", least, health)
		}
	}
}

package operate

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for something that no clock of the test's can hurry.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func onPostgres(t *testing.T, nats string) func(*server.Config) {
	database := pgtest.Database(t)
	return func(c *server.Config) { c.Database, c.SecretKey, c.NATS = database, servertest.SecretKey, nats }
}

func beside(s *servertest.Server) server.Config {
	c := s.Config()
	c.Listen, c.GRPCListen = "127.0.0.1:0", "127.0.0.1:0"
	return c
}

func wantRefusedStart(t *testing.T, c server.Config, words string) {
	t.Helper()
	s, err := server.Start(t.Context(), c)
	if err == nil {
		_ = s.Stop(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want a refusal with %q and no password", err, words)
	}
}

func TestBadSettingsOfANodeAreNamed(t *testing.T) {
	s := servertest.Start(t, servertest.OnSQLite)
	for words, tune := range map[string]func(*server.Config){
		"another server is using":   func(*server.Config) {},
		"--nats: needs --database":  func(c *server.Config) { c.NATS = "nats://127.0.0.1:1" },
		"--secret-key: is required": func(c *server.Config) { c.Database = "postgres://127.0.0.1:1/x" },
		"--database: it is not a URL": func(c *server.Config) {
			c.Database, c.SecretKey = "postgres://me:hunter2@127.0.0.1:port/x", servertest.SecretKey
		},
		"--tls-key go together": func(c *server.Config) { c.TLSCert = "cert.pem" },
		"--otlp-endpoint":       func(c *server.Config) { c.OTLPEndpoint = "127.0.0.1:4318" },
		"--gig-retention":       func(c *server.Config) { c.GigRetention = time.Hour },
	} {
		c := beside(s)
		tune(&c)
		wantRefusedStart(t, c, words)
	}
}

func TestNodeThatCannotWorkWithTheOthersIsRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, onPostgres(t, natstest.Start(t).URL))
	var starts sync.WaitGroup
	for words, tune := range map[string]func(*server.Config){
		"need --nats":             func(c *server.Config) { c.NATS = "" },
		"is not the key":          func(c *server.Config) { c.SecretKey = strings.Repeat("ab", 32) },
		"different key":           func(c *server.Config) { c.SecretKey, c.ReplaceLostKey = strings.Repeat("ab", 32), true },
		"--nats: it is not a URL": func(c *server.Config) { c.NATS = "nats://me:hunter2@127.0.0.1:port" },
	} {
		c := beside(s)
		tune(&c)
		starts.Go(func() { wantRefusedStart(t, c, words) })
	}
	starts.Wait()
	s.Restart() // no refused node has replaced the board's key
}

func TestNodesStartTogetherOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	c := server.Defaults()
	c.Listen, c.GRPCListen = "127.0.0.1:0", "127.0.0.1:0"
	onPostgres(t, natstest.Start(t).URL)(&c)
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			s, err := server.Start(t.Context(), c)
			if err == nil {
				err = s.Stop(t.Context())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
}

func TestNewsReachesEveryNodeWithOrWithoutNATS(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]bool{"sent": false, "lost": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nats := natstest.Start(t)
			here := servertest.Start(t, onPostgres(t, nats.URL))
			there := here.Twin()
			if lost {
				nats.Stop()
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			key := servertest.NewKey()
			first := here.Post(key)
			id := first.GetGig().GetGigId()
			here.Claim(id, "worker")

			events := must(pb.NewRegistryServiceClient(there.Conn).WatchEvents(ctx, &pb.WatchEventsRequest{}))
			must(events.Recv())
			tunnel := must(pb.NewTunnelServiceClient(there.Conn).Join(servertest.Bearer(ctx, first.GetTunnelGrant().GetToken())))
			check(t, tunnel.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{Open: &pb.TunnelOpen{GigId: id, AgentIdentity: servertest.Address(key)}}}))
			must(tunnel.Recv())
			wait := func(ctx context.Context, kind pb.TaskType) chan error {
				done := make(chan error, 1)
				go func() {
					reply, err := pb.NewLifecycleServiceClient(there.Conn).ClaimNextGig(ctx,
						&pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: servertest.Address(there.Operator), TaskType: kind, WaitSeconds: 30})
					if err == nil && reply.GetGig() == nil {
						err = context.DeadlineExceeded
					}
					done <- err
				}()
				return done
			}
			token := here.SignIn(here.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE)
			staff := servertest.Bearer(ctx, token)
			served, revoked := wait(ctx, pb.TaskType_TASK_TYPE_COMPUTATION), wait(staff, pb.TaskType_TASK_TYPE_CUSTOM)

			ended := must(pb.NewLifecycleServiceClient(here.Conn).RevokeGig(staff, &pb.RevokeGigRequest{Id: id, Reason: "Spam."}))
			for must(tunnel.Recv()).GetClose().GetCode() != 4003 {
				continue
			}
			for must(events.Recv()).GetEvent().GetLifecycleState() != ended.GetGig().GetLifecycleState() {
				continue
			}
			here.Post(key)
			check(t, <-served)
			identity := pb.NewIdentityServiceClient(here.Conn)
			must(identity.RevokeToken(staff, &pb.RevokeTokenRequest{Id: must(identity.ListTokens(staff, &pb.ListTokensRequest{})).GetTokens()[0].GetTokenId()}))
			if err := <-revoked; !fault.Is(err, pb.ErrorReason_ERROR_REASON_TOKEN_INVALID) {
				t.Errorf("a call with a revoked token ended with %v", err)
			}
			health := must(pb.NewRegistryServiceClient(there.Conn).GetHealth(ctx, &pb.GetHealthRequest{}))
			if warned := strings.Contains(strings.Join(health.GetWarnings(), ""), "NATS"); warned != lost || health.GetStatus() != pb.Readiness_READINESS_READY {
				t.Errorf("health is %v", health)
			}
		})
	}
}

func TestNewNodeLeavesALiveNodesPaymentAlone(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	here := servertest.Start(t, onPostgres(t, natstest.Start(t).URL), faults.Use)
	stall := faults.StallNextSettle(t, nil)
	posted := make(chan *pb.CreateGigResponse)
	go func() {
		defer close(posted)
		posted <- here.Post(servertest.NewKey())
	}()
	stall.Reached(t.Context())
	there := here.Twin()
	there.Advance(time.Second)
	staff := servertest.Bearer(t.Context(), there.SignIn(there.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	payments := must(pb.NewPaymentServiceClient(there.Conn).ListPayments(staff, &pb.ListPaymentsRequest{})).GetPayments()
	stall.Release()
	if len(payments) != 1 || payments[0].GetStatus() != pb.PaymentStatus_PAYMENT_STATUS_PENDING || <-posted == nil || faults.Settles.Load() != 1 {
		t.Errorf("the journal had %v, want one pending payment that then buys its gig", payments)
	}
}

func TestMessagesWithoutASocketCrossNodes(t *testing.T) {
	t.Parallel()
	here := servertest.Start(t, onPostgres(t, natstest.Start(t).URL))
	there := here.Twin()
	posted := here.Post(servertest.NewKey())
	id := posted.GetGig().GetGigId()
	buyer := servertest.Bearer(t.Context(), posted.GetTunnelGrant().GetToken())
	worker := servertest.Bearer(t.Context(), here.Claim(id, "worker").GetTunnelGrant().GetToken())
	nodes := []pb.TunnelServiceClient{pb.NewTunnelServiceClient(here.Conn), pb.NewTunnelServiceClient(there.Conn)}
	sent := 0
	for ; ; sent++ {
		_, err := nodes[sent%2].SendMessage(buyer, &pb.SendMessageRequest{Id: id, Binary: append(make([]byte, 65535), byte(sent))})
		if fault.Is(err, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED) {
			break
		}
		check(t, err)
	}
	if sent != 16 {
		t.Errorf("%d frames of 64 KiB were let in, want 1 MiB for both nodes together", sent)
	}
	for got := 0; got < sent; {
		for _, frame := range must(nodes[got%2].ReceiveMessages(worker, &pb.ReceiveMessagesRequest{Id: id})).GetFrames() {
			if number := int(frame.GetBinary()[65535]); number != got {
				t.Fatalf("got frame %d, want %d", number, got)
			}
			got++
		}
	}
}

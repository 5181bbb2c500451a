package soak

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// abuser is one client address. It ignores every refusal.
type abuser struct {
	*binarytest.Server
	dialer *net.Dialer
	http   *http.Client
}

func newAbuser(s *binarytest.Server, n byte) abuser {
	return abuser{s, from(n), &http.Client{Transport: &http.Transport{DialContext: from(n).DialContext, IdleConnTimeout: time.Second}}}
}

func (a abuser) post(ctx context.Context, body string) {
	for _, protocol := range []string{"/v1/gigs/create", "/mcp", "/a2a", "/workspace/hub/register"} {
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+protocol, io.MultiReader(strings.NewReader(body)))
		if resp, err := a.http.Do(req); err == nil {
			resp.Body.Close()
		}
	}
}

func (a abuser) get(ctx context.Context, paths ...string) {
	for _, path := range paths {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+path, nil)
		if resp, err := a.http.Do(req); err == nil {
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
	}
}

// hold sends the same on many connections, and reads nothing.
func (a abuser) hold(ctx context.Context, connections int, send string) {
	for range connections {
		if conn, err := a.dialer.DialContext(ctx, "tcp", a.Addr); err == nil {
			defer conn.Close()
			go func() { _, _ = io.WriteString(conn, send) }()
		}
	}
	pause(ctx, 35*time.Second)
}

func (a abuser) grpc(use func(*grpc.ClientConn)) {
	conn, _ := grpc.NewClient("passthrough:///"+a.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, to string) (net.Conn, error) { return a.dialer.DialContext(ctx, "tcp", to) }))
	defer conn.Close()
	use(conn)
}

// claim pays for a gig that no good client asks for, and claims it.
func (a abuser) claim(ctx context.Context) (buyer, worker *client.Party) {
	c, _ := client.New(a.URL, client.Config{Wallet: client.NewWallet(servertest.NewKey()), Budget: client.Budget{Total: 10_000}, HTTPClient: a.http, RetryFor: -1})
	posted, err := c.Post(ctx, servertest.Gig("").GetPayload())
	if err != nil {
		return nil, nil
	}
	c, _ = client.New(a.URL, client.Config{Sender: uuid.NewString(), HTTPClient: a.http, RetryFor: -1})
	worker, _ = c.Claim(ctx, posted.GigID())
	return posted.Party, worker
}

// newToken signs a new wallet in. It gives "" if that is refused.
func newToken(ctx context.Context, conn *grpc.ClientConn, scope pb.Scope) string {
	key, identity := servertest.NewKey(), pb.NewIdentityServiceClient(conn)
	challenge, _ := identity.CreateChallenge(ctx, &pb.CreateChallengeRequest{Wallet: servertest.Address(key), Scopes: []pb.Scope{scope}, TtlSeconds: 300})
	signature, _ := x402.SignHash(key, common.BytesToHash(accounts.TextHash([]byte(challenge.GetMessage()))))
	token, _ := identity.CreateToken(ctx, &pb.CreateTokenRequest{ChallengeId: challenge.GetChallengeId(), Signature: hexutil.Encode(signature)})
	return token.GetToken()
}

var abuses = []struct {
	name  string
	pause time.Duration
	do    func(context.Context, abuser)
}{
	{"one client that claims everything", 500 * time.Millisecond, func(ctx context.Context, a abuser) { a.claim(ctx) }},
	{"200 waiters for a reward that no gig has", 0, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			var waiters sync.WaitGroup
			for range 200 {
				waiters.Go(func() {
					_, _ = pb.NewLifecycleServiceClient(conn).ClaimNextGig(ctx, &pb.ClaimNextGigRequest{
						MessageId: uuid.NewString(), Sender: "0x" + strings.Repeat("1", 40), MinRewardAmount: "999999999", WaitSeconds: 2,
					})
				})
			}
			waiters.Wait()
		})
	}},
	{"searches and filters that nothing meets, and counts", 100 * time.Millisecond, func(ctx context.Context, a abuser) {
		a.get(ctx, "/v1/gigs/discover?task_type=api_relay&q="+strings.Repeat("the+", 50), "/v1/gigs/discover?min_reward_amount=999999999",
			"/.well-known/agent-card.json", "/v1/activity")
	}},
	{"50 unpaid orders", 500 * time.Millisecond, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			task := servertest.Gig("").GetPayload()
			task.TaskParams = `{"a":"` + strings.Repeat("\U0001F600", 9900) + `"}`
			for range 50 {
				_, _ = pb.NewLifecycleServiceClient(conn).CreateOrder(ctx, &pb.CreateOrderRequest{MessageId: uuid.NewString(), Task: task})
			}
		})
	}},
	{"a new wallet that signs in and declares 25 agents", 250 * time.Millisecond, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			token := newToken(ctx, conn, pb.Scope_SCOPE_ACCOUNT_MANAGE)
			for range 25 {
				_, _ = pb.NewRegistryServiceClient(conn).DeclareAgent(servertest.Bearer(ctx, token),
					&pb.DeclareAgentRequest{AgentId: uuid.NewString(), Name: "Agent", Description: "Takes work.", Capabilities: []string{"research"}})
			}
		})
	}},
	{"a new wallet whose offering is reported, and bought 8 times by escrow for nothing", 2 * time.Second, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			c := party.NewClient(ctx, nil, conn, time.Now)
			published, _ := c.PublishOffering(servertest.Bearer(ctx, newToken(ctx, conn, pb.Scope_SCOPE_GIG_SELL)), party.OfferingRequest())
			seller := party.Seller{Offering: published.GetOffering()}
			_, _ = c.CreateReport(ctx, &pb.CreateReportRequest{Kind: pb.ReportKind_REPORT_KIND_OFFERING, Subject: seller.Offering.GetOfferingId(), Reason: "Spam."})
			for range 8 {
				req := seller.Purchase("1")
				req.Queue, req.Escrow = true, new(true)
				_, _ = c.TryBuy(party.New(), req)
			}
		})
	}},
	{"a file that nobody attaches, and 30 uploads that never end", 0, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			token, content := newToken(ctx, conn, pb.Scope_SCOPE_GIG_MANAGE), strings.Repeat("x", 1<<20)
			_, _ = party.NewClient(ctx, nil, conn, time.Now).TryUpload(servertest.Bearer(ctx, token), "unused", content)
			a.hold(ctx, 30, fmt.Sprintf("POST /v1/files?name=half HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", token, 2<<20, content))
		})
	}},
	{"large results", 50 * time.Millisecond, func(ctx context.Context, a abuser) {
		if _, worker := a.claim(ctx); worker != nil {
			_, _ = worker.DeliverResult(ctx, []byte(`"`+strings.Repeat("x", 500_000)+`"`))
		}
	}},
	{"huge bodies", 200 * time.Millisecond, func(ctx context.Context, a abuser) { a.post(ctx, strings.Repeat("x", 2<<20)) }},
	{"deep bodies", 200 * time.Millisecond, func(ctx context.Context, a abuser) { a.post(ctx, strings.Repeat("[", 1<<20)) }},
	{"300 unfinished headers", 0, func(ctx context.Context, a abuser) {
		a.hold(ctx, 300, "GET / HTTP/1.1\r\nX: "+strings.Repeat("x", 60<<10))
	}},
	{"300 unfinished bodies", 0, func(ctx context.Context, a abuser) {
		a.hold(ctx, 300, fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%s", 1<<20, strings.Repeat(" ", 1<<20-1)))
	}},
	{"50 readers that never read", 0, func(ctx context.Context, a abuser) {
		a.hold(ctx, 50, strings.Repeat("GET /v1/openapi.json HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", 50))
	}},
	{"500 streams on one connection", 0, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			for range 500 {
				_, _ = pb.NewRegistryServiceClient(conn).WatchEvents(ctx, &pb.WatchEventsRequest{TaskType: pb.TaskType_TASK_TYPE_COMPUTATION})
			}
			pause(ctx, 20*time.Second)
		})
	}},
	{"100 unpaid and 100 forged posts", 500 * time.Millisecond, func(ctx context.Context, a abuser) {
		a.grpc(func(conn *grpc.ClientConn) {
			for range 100 {
				board, req := pb.NewLifecycleServiceClient(conn), servertest.Gig("forger")
				_, err := board.CreateGig(ctx, req)
				if challenge := fault.From(err).Challenge; challenge != nil {
					victim, _ := x402.Authorize(crypto.PubkeyToAddress(servertest.NewKey().PublicKey), challenge.GetAccepts()[0], time.Now())
					req.Payment, _ = victim.Sign(servertest.NewKey(), challenge, challenge.GetAccepts()[0])
				}
				_, _ = board.CreateGig(ctx, req)
			}
		})
	}},
	{"30 tunnels filled both ways and never read", 0, func(ctx context.Context, a abuser) {
		for range 30 {
			buyer, worker := a.claim(ctx)
			if worker == nil {
				continue
			}
			defer func() { _, _ = buyer.Cancel(context.WithoutCancel(ctx), "") }()
			for _, p := range []*client.Party{buyer, worker} {
				ws, resp, err := (&websocket.Dialer{NetDialContext: a.dialer.DialContext}).DialContext(ctx, "ws://"+a.Addr+"/v1/gigs/"+p.GigID()+"/tunnel",
					http.Header{"Authorization": {"Bearer " + p.Grant().GetToken()}, "X-Agent-Identity": {p.Grant().GetAgentIdentity()}})
				if err != nil {
					continue
				}
				resp.Body.Close()
				defer ws.Close()
				go func() {
					for frame := make([]byte, 65536); ws.WriteMessage(websocket.BinaryMessage, frame) == nil; {
						continue
					}
				}()
			}
		}
		pause(ctx, 20*time.Second)
	}},
}

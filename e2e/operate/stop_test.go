package operate

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// addHistory restarts a board with more events than a connection's buffers hold.
func addHistory(t *testing.T, s *servertest.Server) {
	s.Stop()
	data := must(store.Open(t.Context(), store.Options{Folder: s.Config().Data, Now: time.Now, GigSaved: func(context.Context, gig.Notice, []gig.Change) {}}))
	check(t, data.Update(t.Context(), func(tx *store.Tx) error {
		g := gig.New(uuid.NewString(), gig.Brief{TaskType: "computation", Params: "{}"}, gig.Terms{MaxAttempts: 1, WorkerPolicy: gig.Anyone}, time.Hour, gig.Request{}, tx.Now)
		if err := g.Fire(gig.FeeSettled, tx.Now); err != nil {
			return err
		}
		g.Changes[0].Cause = gig.Cause(strings.Repeat("x", 16<<10))
		g.Changes = slices.Repeat(g.Changes[:1], 500)
		return tx.SaveGig(g)
	}))
	check(t, data.Close())
	s.Restart()
}

// awaitBlocked waits until so many goroutines are in a state, such as "IO wait", within a function.
func awaitBlocked(t *testing.T, count int, state, function string) {
	t.Helper()
	dump := make([]byte, 4<<20)
	eventually(t, fmt.Sprintf("%d goroutines wait in %s", count, function), func() bool {
		stacks := strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
		return count <= len(slices.DeleteFunc(stacks, func(stack string) bool {
			return !strings.Contains(stack, " ["+state) || !strings.Contains(stack, function)
		}))
	})
}

// The test isn't parallel, since it looks at every goroutine.
func TestClientsThatDoNotReadHoldUpNoStop(t *testing.T) {
	const get = "GET %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
	post := func(path, body string) string {
		return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
	}
	s := servertest.Start(t, servertest.OnSQLite, func(c *server.Config) { c.Patience, c.PostFee = time.Hour, "0" })
	addHistory(t, s)

	dial(t, s, fmt.Sprintf(get, "/v1/events?after=0"))
	dial(t, s, strings.Repeat(fmt.Sprintf(get, "/v1/openapi.json"), 100))
	dial(t, s, strings.Repeat(post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), 200))
	buyer := s.PostAs(party.New())
	s.Socket(s.ClaimAs(party.New(), buyer.Gig))
	sender := s.Socket(buyer)
	go func() {
		for frame := make([]byte, 65536); sender.WriteMessage(websocket.BinaryMessage, frame) == nil; {
			continue
		}
	}()
	awaitBlocked(t, 4, "IO wait", "limit.(*conn).Write")

	dial(t, s, post("/a2a", `{"jsonrpc":"2.0","id":1,"method":"SendStreamingMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Add."}]}}}`))
	awaitBlocked(t, 1, "select", "lifecycle.(*service).GetOrder")

	deaf := must(grpc.NewClient(s.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10)))
	defer deaf.Close()
	must(pb.NewRegistryServiceClient(deaf).WatchEvents(t.Context(), &pb.WatchEventsRequest{After: new(int64(0))}))
	awaitBlocked(t, 1, "select", "writeQuota")
	must(must(healthpb.NewHealthClient(s.Conn).Watch(t.Context(), &healthpb.HealthCheckRequest{})).Recv())

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if s.StopWithin(ctx); ctx.Err() != nil {
		t.Error("the stop used all of its time")
	}
}

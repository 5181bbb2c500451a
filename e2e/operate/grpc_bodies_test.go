package operate

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

// overBudget is more requests of nearly 1 MiB than one client may have under way.
const overBudget = 12

func perClient(c *server.Config) { c.RateLimit = 10_000 }

func TestLargeGRPCRequestsCountAsBodiesUntilAnswered(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, perClient)
	registry := pb.NewRegistryServiceClient(s.Conn)
	// The protos take unknown fields, so a small request can be padded.
	large := &pb.WatchEventsRequest{After: new(int64(0))}
	large.ProtoReflect().SetUnknown(append(binary.AppendUvarint([]byte{0xfa, 0x7f}, 1_000_000), make([]byte, 1_000_000)...))
	s.Post(servertest.NewKey())
	watch := func(ctx context.Context) error {
		stream, err := registry.WatchEvents(ctx, large)
		if err == nil {
			_, err = stream.Recv()
		}
		return err
	}
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	for range 8 {
		check(t, watch(ctx))
	}
	if watch(ctx) == nil {
		t.Fatal("a ninth large request was served")
	}
	if status, reply := post(t, s.URL+"/mcp", strings.NewReader(strings.Repeat(" ", 1_000_000)), ""); status != http.StatusTooManyRequests {
		t.Errorf("HTTP has a budget of its own: %d %s", status, reply)
	}
	if _, err := registry.GetBoard(t.Context(), &pb.GetBoardRequest{}); err != nil {
		t.Errorf("a small request beside them: %v", fault.From(err))
	}
	hangUp()
	eventually(t, "the budget comes back", func() bool { return watch(t.Context()) == nil })
}

func TestUnfinishedGRPCRequestsPastTheBudgetAreCancelled(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, perClient, func(c *server.Config) { c.Patience = time.Hour })
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	never, _ := io.Pipe()
	defer never.Close()
	// The message's prefix promises one byte more than is sent.
	unfinished := append(binary.BigEndian.AppendUint32([]byte{0}, 1_000_001), make([]byte, 1_000_000)...)
	statuses := make(chan string, overBudget)
	for range overBudget {
		req := must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.GRPCAddr+pb.RegistryService_GetBoard_FullMethodName,
			io.MultiReader(bytes.NewReader(unfinished), never)))
		req.Header.Set("Content-Type", "application/grpc")
		go func() {
			resp, err := transport.RoundTrip(req)
			if err != nil {
				statuses <- err.Error()
				return
			}
			statuses <- resp.Header.Get("Grpc-Status")
			<-ctx.Done() // Close waits for the request's body to end
			resp.Body.Close()
		}()
	}
	if status := <-statuses; status != "1" {
		t.Errorf("the first call ended with %q, want 1 (CANCELLED)", status)
	}
}

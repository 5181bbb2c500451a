package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

var protocols = []string{"/v1/gigs/claim", "/mcp", "/api/hub/v1/mcp", "/a2a"}

// limited has the limits for each client, and lets a test speak for several clients.
func limited(c *server.Config) { c.RateLimit, c.TrustedProxies = 10_000, []string{"127.0.0.1"} }

func post(t *testing.T, url string, body io.Reader, client string) (status int, reply string) {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "X-Forwarded-For": {client}}
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func dial(t *testing.T, s *servertest.Server, send string) net.Conn {
	t.Helper()
	conn := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://")))
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, _ = io.WriteString(conn, send) // a refusal may come first
	return conn
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestEveryProtocolRefusesHugeAndDeepBodies(t *testing.T) {
	s := servertest.Start(t)
	for _, protocol := range protocols {
		// A reader of unknown length is sent in chunks.
		if status, reply := post(t, s.URL+protocol, io.MultiReader(strings.NewReader(strings.Repeat(" ", 1<<20+1))), ""); status != 413 {
			t.Errorf("%s, a huge body: %d %s", protocol, status, reply)
		}
		if status, reply := post(t, s.URL+protocol, strings.NewReader(nested(100_000)), ""); status != 400 || !strings.Contains(reply, "levels deep") {
			t.Errorf("%s, a deep body: %d %s", protocol, status, reply)
		}
	}
	s.Post(servertest.NewKey(), func(task *pb.TaskDelegation) { task.TaskParams = nested(64) })
	for params, want := range map[string]codes.Code{nested(65): codes.InvalidArgument, strings.Repeat(" ", 1<<20): codes.ResourceExhausted} {
		req := servertest.Gig("buyer")
		req.Payload.TaskParams = params
		if _, err := pb.NewLifecycleServiceClient(s.Conn).CreateGig(t.Context(), req); status.Code(err) != want {
			t.Errorf("gRPC gave %v, want %v", err, want)
		}
	}
}

func TestSlowSendersAndReadersAreCutOff(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(c *server.Config) { c.Patience = 500 * time.Millisecond })
	if reply := must(io.ReadAll(dial(t, s, "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 99\r\n\r\n{"))); !strings.Contains(string(reply), "in time") {
		t.Errorf("a body that never ends got %q", reply)
	}
	for _, method := range []string{pb.RegistryService_GetBoard_FullMethodName, pb.TunnelService_Join_FullMethodName} {
		ctx, cancel := context.WithTimeout(servertest.Bearer(t.Context(), "grant"), time.Minute)
		defer cancel()
		stream := must(s.Conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method))
		if err := stream.RecvMsg(&pb.JoinResponse{}); ctx.Err() != nil || status.Code(err) != codes.Canceled {
			t.Errorf("%s without a request: %v", method, err)
		}
	}

	const request = "GET /v1/openapi.json HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
	deaf := dial(t, s, strings.Repeat(request, 200))
	eventually(t, "a client that never reads is cut off", func() bool {
		_, err := io.WriteString(deaf, request)
		return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
	})

	// A call that has arrived may wait for longer.
	id := s.Post(servertest.NewKey()).GetGig().GetGigId()
	must(pb.NewRegistryServiceClient(s.Conn).GetGigStatus(t.Context(), &pb.GetGigStatusRequest{Id: id, WaitSeconds: 1}))
	if status, reply := get(t, http.DefaultClient, s.URL+"/v1/gigs/"+id+"/status?wait_seconds=1"); status != 200 {
		t.Errorf("a long poll got %d %s", status, reply)
	}
}

func TestConnectionsPastTheLimitAreClosed(t *testing.T) {
	for name, tune := range map[string]func(*server.Config){
		"of one client": func(c *server.Config) { c.RateLimit, c.MaxClientConnections = 10_000, 2 },
		"of all":        func(c *server.Config) { c.MaxConnections = 2 },
	} {
		s := servertest.Start(t, tune)
		served := func() (net.Conn, bool) {
			conn := dial(t, s, "GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
			_, err := conn.Read(make([]byte, 1))
			return conn, err == nil
		}
		first, ok1 := served()
		_, ok2 := served()
		if _, ok3 := served(); !ok1 || !ok2 || ok3 {
			t.Errorf("limit %s: served %v, %v, %v", name, ok1, ok2, ok3)
		}
		first.Close()
		eventually(t, "there is room again", func() bool { _, ok := served(); return ok })
	}
}

func TestOneClientHasOnlySoManyWaiters(t *testing.T) {
	s := servertest.Start(t, limited, func(c *server.Config) { c.MaxClientConnections = 2 })
	const greedy = "2001:db8::"
	ctx, hangUp := context.WithCancel(metadata.AppendToOutgoingContext(t.Context(), "x-forwarded-for", greedy+"1"))
	defer hangUp()
	registry := pb.NewRegistryServiceClient(s.Conn)
	for range 2 {
		must(must(registry.WatchEvents(ctx, &pb.WatchEventsRequest{})).Recv())
	}
	if _, err := registry.GetBoard(ctx, &pb.GetBoardRequest{}); !fault.Is(err, pb.ErrorReason_ERROR_REASON_RATE_LIMITED) {
		t.Errorf("a third call over gRPC gave %v", err)
	}
	listing := func(client string) int {
		status, _ := get(t, http.DefaultClient, s.URL+"/v1/gigs/discover", "X-Forwarded-For", client)
		return status
	}
	if same, other := listing(greedy+"2"), listing("203.0.113.7"); same != 429 || other != 200 {
		t.Errorf("the same /64 got %d and another client %d", same, other)
	}
	hangUp()
	eventually(t, "there is room again", func() bool { return listing(greedy+"1") == 200 })
}

func TestRequestsThatMakeNoCallAreLimitedToo(t *testing.T) {
	still := time.Now()
	s := servertest.Start(t, func(c *server.Config) { c.RateLimit, c.Now = 1, func() time.Time { return still } })
	for i := range 9 {
		if status, _ := post(t, s.URL+protocols[i%len(protocols)], strings.NewReader("{"), ""); (status == 429) != (i == 8) {
			t.Errorf("request %d got %d", i+1, status)
		}
	}
}

func TestUnfinishedBodiesOfOneClientLeaveRoomForOthers(t *testing.T) {
	s := servertest.Start(t, limited)
	almost := strings.Repeat(" ", 1<<20-1)
	for range 8 {
		dial(t, s, fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Forwarded-For: 203.0.113.7\r\nContent-Length: %d\r\n\r\n%s", 1<<20, almost))
	}
	send := func(client string, size int) int {
		status, _ := post(t, s.URL+protocols[0], strings.NewReader(almost[:size]), client)
		return status
	}
	// Were it to try before they are all read, its own body might crowd one of them out.
	time.Sleep(300 * time.Millisecond)
	eventually(t, "its next large body is refused", func() bool { return send("203.0.113.7", 200<<10) == 429 })
	if small, other := send("203.0.113.7", 100), send("203.0.113.8", 200<<10); small != 400 || other != 400 {
		t.Errorf("its small body got %d and another's large one %d, want both read", small, other)
	}
}

func TestWaitingFramesHaveACapForTheWholeServer(t *testing.T) {
	s := servertest.Start(t, withMetrics, func(c *server.Config) { c.MaxFrameMemory = 2 })
	tunnels := pb.NewTunnelServiceClient(s.Conn)
	var hoards []*pb.CreateGigResponse
	accepted := 0
	for range 4 {
		posted := s.Post(servertest.NewKey())
		hoards = append(hoards, posted)
		s.Claim(posted.GetGig().GetGigId(), "deaf")
		for buyer := servertest.Bearer(t.Context(), posted.GetTunnelGrant().GetToken()); ; accepted++ {
			_, err := tunnels.SendMessage(buyer, &pb.SendMessageRequest{Id: posted.GetGig().GetGigId(), Binary: make([]byte, 65536)})
			if fault.Is(err, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED) {
				break
			}
			check(t, err)
		}
	}
	if accepted != 16+8+1+1 {
		t.Errorf("%d frames wait, want 1.5 MiB and then one for each tunnel", accepted)
	}

	posted := s.Post(servertest.NewKey())
	id := posted.GetGig().GetGigId()
	worker := join(t, websocket.DefaultDialer, s, id, s.Claim(id, "worker").GetTunnelGrant())
	buyer := join(t, websocket.DefaultDialer, s, id, posted.GetTunnelGrant())
	for i := range 100 {
		check(t, buyer.WriteMessage(websocket.BinaryMessage, []byte{byte(i)}))
	}
	for i := range 100 {
		if _, got, err := worker.ReadMessage(); err != nil || got[0] != byte(i) {
			t.Fatalf("beside the hoarders, frame %d came as %v, %v", i, got, err)
		}
	}

	for _, h := range hoards {
		id := h.GetGig().GetGigId()
		must(pb.NewLifecycleServiceClient(s.Conn).ActOnGig(servertest.Bearer(t.Context(), h.GetTunnelGrant().GetToken()), &pb.ActOnGigRequest{
			Id: id, MessageId: uuid.NewString(), Sender: h.GetTunnelGrant().GetAgentIdentity(),
			Type: pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION, Payload: &pb.TaskAction{GigId: id},
		}))
	}
	eventually(t, "the memory is given back", func() bool { return metric(t, s, "automata_tunnel_waiting_bytes") == "0" })
}

func TestListingsStayTrueWhileGigsComeAndGo(t *testing.T) {
	s := servertest.Start(t)
	registry := pb.NewRegistryServiceClient(s.Conn)
	listed := func(id string) bool {
		page := must(registry.DiscoverGigs(t.Context(), &pb.DiscoverGigsRequest{}))
		return slices.ContainsFunc(page.GetGigs(), func(g *pb.Gig) bool { return g.GetGigId() == id })
	}
	lasting := s.Post(servertest.NewKey()).GetGig().GetGigId()
	var traders sync.WaitGroup
	for range 4 {
		traders.Go(func() {
			for range 20 {
				id := s.Post(servertest.NewKey()).GetGig().GetGigId()
				before := listed(id)
				s.Claim(id, "worker")
				if after := listed(id); !before || after || !listed(lasting) {
					t.Errorf("listed after its post: %v, after its claim: %v", before, after)
				}
			}
		})
	}
	traders.Wait()
}

func TestListingForgetsAGigAtItsExpiryWithNoSweep(t *testing.T) {
	var ahead atomic.Int64
	s := servertest.Start(t, func(c *server.Config) {
		c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	s.Post(servertest.NewKey())
	for _, want := range []int32{1, 0} {
		if page := must(pb.NewRegistryServiceClient(s.Conn).DiscoverGigs(t.Context(), &pb.DiscoverGigsRequest{})); page.GetCount() != want {
			t.Errorf("%d gigs are listed, want %d", page.GetCount(), want)
		}
		ahead.Store(int64(time.Hour))
	}
}

func TestClientThatLeavesRepliesUnreadIsRefused(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.RateLimit = 10_000 })
	for range 40 {
		s.Post(servertest.NewKey(), func(task *pb.TaskDelegation) { task.TaskParams = `{"a":"` + strings.Repeat("😀", 9000) + `"}` })
	}
	registry := pb.NewRegistryServiceClient(s.Conn)
	for range 20 {
		must(registry.DiscoverGigs(t.Context(), &pb.DiscoverGigsRequest{}))
	}
	deaf := must(grpc.NewClient(s.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10)))
	for range 20 {
		check(t, must(deaf.NewStream(t.Context(), &grpc.StreamDesc{}, pb.RegistryService_DiscoverGigs_FullMethodName)).SendMsg(&pb.DiscoverGigsRequest{}))
	}
	ask := func() error { _, err := registry.GetBoard(t.Context(), &pb.GetBoardRequest{}); return err }
	eventually(t, "it is refused", func() bool { return fault.Is(ask(), pb.ErrorReason_ERROR_REASON_RATE_LIMITED) })
	deaf.Close()
	eventually(t, "it is served again", func() bool { return ask() == nil })
}

func TestOneClientGetsAQuarterOfTheFrameMemoryAndNoUnknownFields(t *testing.T) {
	s := servertest.Start(t, limited, func(c *server.Config) { c.MaxFrameMemory = 1 })
	posted := s.Post(servertest.NewKey())
	id, tunnels := posted.GetGig().GetGigId(), pb.NewTunnelServiceClient(s.Conn)
	buyer := servertest.Bearer(t.Context(), posted.GetTunnelGrant().GetToken())
	worker := servertest.Bearer(metadata.AppendToOutgoingContext(t.Context(), "x-forwarded-for", "203.0.113.7"), s.Claim(id, "worker").GetTunnelGrant().GetToken())
	for i := range 4 {
		if _, err := tunnels.SendMessage(buyer, &pb.SendMessageRequest{Id: id, Binary: make([]byte, 65536)}); (err != nil) != (i == 3) {
			t.Errorf("frame %d: %v", i+1, err)
		}
	}
	padded := &pb.Frame{Data: &pb.Frame_Text{Text: "small"}}
	padded.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 999, protowire.BytesType), make([]byte, 500_000)))
	stream := must(tunnels.Join(worker))
	check(t, stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Open{Open: &pb.TunnelOpen{GigId: id, AgentIdentity: "worker", Acknowledge: true}}}))
	check(t, stream.Send(&pb.JoinRequest{Kind: &pb.JoinRequest_Frame{Frame: padded}}))
	var frames []*pb.Frame
	for len(frames) == 0 {
		frames = must(tunnels.ReceiveMessages(buyer, &pb.ReceiveMessagesRequest{Id: id, WaitSeconds: 60})).GetFrames()
	}
	if size := proto.Size(frames[0]); size > 100 {
		t.Errorf("a frame of five letters took %d bytes", size)
	}
}

package operate

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/bench"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/restconn"
)

func TestLiveStreamsGetWhatAReplayGets(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer, seller := party.New(), s.Sell()
	manager := party.Bearer(s.Ctx, s.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE))
	computation := func(g *pb.TaskDelegation) { g.TaskType = pb.TaskType_TASK_TYPE_COMPUTATION }
	var live []pb.RegistryService_WatchEventsClient
	var replays []func() pb.RegistryService_WatchEventsClient
	for _, conn := range []grpc.ClientConnInterface{s.Conn, must(restconn.New(s.URL, nil))} {
		for _, req := range []*pb.WatchEventsRequest{{}, {Mine: true}, {TaskType: pb.TaskType_TASK_TYPE_COMPUTATION}} {
			open := func() pb.RegistryService_WatchEventsClient {
				stream := must(pb.NewRegistryServiceClient(conn).WatchEvents(manager, req))
				req.After = new(must(stream.Recv()).GetCursor())
				return stream
			}
			live, replays = append(live, open()), append(replays, open)
		}
	}
	var traders sync.WaitGroup
	for _, p := range []party.Party{buyer, party.New(), party.New()} {
		traders.Go(func() {
			for range 3 {
				s.ClaimAs(party.New(), s.PostAs(p, computation).Gig)
				s.PostAs(p, func(g *pb.TaskDelegation) { g.TaskType = pb.TaskType_TASK_TYPE_CUSTOM })
				hidden := seller.Purchase("1")
				hidden.Queue = true
				s.BuyAs(p, hidden)
			}
		})
	}
	traders.Wait()
	last := s.PostAs(buyer, computation).Gig
	read := func(stream pb.RegistryService_WatchEventsClient) (all []*pb.WatchEventsResponse) {
		for e := must(stream.Recv()); e.GetEvent().GetGigId() != last; e = must(stream.Recv()) {
			all = append(all, e)
		}
		return all
	}
	for i := range live {
		got, want := read(live[i]), read(replays[i]())
		if len(want) == 0 || !slices.EqualFunc(got, want, func(a, b *pb.WatchEventsResponse) bool { return proto.Equal(a, b) }) {
			t.Errorf("stream %d got %v, and its replay %v", i, got, want)
		}
	}
}

// BenchmarkGigBesideStreams times one client's whole gig beside 500 streams of every event, which nobody reads.
// delay-ms is how long the last gig's events then took to reach a stream that is read.
func BenchmarkGigBesideStreams(b *testing.B) {
	for _, streams := range []struct {
		name string
		open func(context.Context, *servertest.Server)
	}{
		{"none", func(context.Context, *servertest.Server) {}},
		{"SSE", func(ctx context.Context, s *servertest.Server) {
			conn := must(new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(s.URL, "http://")))
			context.AfterFunc(ctx, func() { conn.Close() })
			must(io.WriteString(conn, "GET /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"))
			must(conn.Read(make([]byte, 1)))
		}},
		{"gRPC", func(ctx context.Context, s *servertest.Server) {
			must(must(pb.NewRegistryServiceClient(s.Conn).WatchEvents(ctx, &pb.WatchEventsRequest{})).Recv())
		}},
	} {
		b.Run(streams.name, func(b *testing.B) {
			s := servertest.Start(b)
			board := must(bench.Open(b.Context(), s.URL, &http.Transport{}))
			for range 500 {
				streams.open(b.Context(), s)
			}
			var unheard sync.WaitGroup
			read := must(pb.NewRegistryServiceClient(s.Conn).WatchEvents(b.Context(), &pb.WatchEventsRequest{}))
			must(read.Recv())
			go func() {
				for e, err := read.Recv(); err == nil; e, err = read.Recv() {
					if e.GetEvent().GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_CLOSED {
						unheard.Done()
					}
				}
			}()
			for b.Loop() {
				unheard.Add(1)
				if err := board.WholeGig(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
			ended := time.Now()
			unheard.Wait()
			b.ReportMetric(float64(time.Since(ended).Milliseconds()), "delay-ms")
		})
	}
}

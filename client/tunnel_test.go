package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

const manyFrames = 10_000

// cutter is a loopback proxy that ends each connection after some bytes, in the
// middle of whatever it carries.
type cutter struct {
	address string
	cuts    atomic.Int32
}

func startCutter(t *testing.T, target string, seed uint64) *cutter {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	c, random := &cutter{address: listener.Addr().String()}, rand.New(rand.NewPCG(seed, 0))
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near, target, 200_000+random.Int64N(500_000), 200_000+random.Int64N(500_000))
		}
	}()
	return c
}

func (c *cutter) carry(near net.Conn, target string, up, down int64) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	ends := make(chan error, 2)
	go func() { _, err := io.CopyN(far, near, up); ends <- err }()
	go func() { _, err := io.CopyN(near, far, down); ends <- err }()
	if <-ends == nil {
		c.cuts.Add(1)
	}
}

// throughCuts gives a REST and a gRPC way to the board, and a check that both were cut.
func throughCuts(t *testing.T, s *servertest.Server) (rest, rpc dialer, checkCut func()) {
	t.Helper()
	web, direct := startCutter(t, strings.TrimPrefix(s.URL, "http://"), 1), startCutter(t, s.GRPCAddr, 2)
	conn := must(grpc.NewClient(direct.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(grpc.ConnectParams{
		Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second}, MinConnectTimeout: 20 * time.Second,
	})))
	t.Cleanup(func() { _ = conn.Close() })
	rest = func(c client.Config) *client.Client { return must(client.New("http://"+web.address, c)) }
	rpc = func(c client.Config) *client.Client { return must(client.NewGRPC(conn, c)) }
	return rest, rpc, func() {
		t.Helper()
		t.Logf("%d cuts of HTTP, %d of gRPC", web.cuts.Load(), direct.cuts.Load())
		if web.cuts.Load() < 2 || direct.cuts.Load() < 2 {
			t.Error("too few connections were cut")
		}
	}
}

// numbered is long enough for a run of frames to fill the window twice.
func numbered(i int) string { return fmt.Sprintf("%0*d", 10+i%200, i) }

// end is one party of a conversation.
type end struct {
	send    func(string) error
	receive func() (string, error)
}

func sdkEnd(ctx context.Context, t *testing.T, party *client.Party) end {
	t.Helper()
	tunnel := must(party.Join(ctx))
	t.Cleanup(func() { _ = tunnel.Close() })
	return end{
		send: func(text string) error { return tunnel.SendText(ctx, text) },
		receive: func() (string, error) {
			frame, err := tunnel.Receive(ctx)
			return frame.GetText(), err
		},
	}
}

// converse sends the numbered frames each way, and calls halfway once.
func converse(t *testing.T, a, b end, halfway func()) {
	t.Helper()
	var talk sync.WaitGroup
	reached, reach := context.WithCancel(t.Context())
	defer reach()
	for _, e := range []end{a, b} {
		talk.Go(func() {
			for i := range manyFrames {
				if err := e.send(numbered(i)); err != nil {
					t.Errorf("sending frame %d: %v", i, err)
					return
				}
			}
		})
		talk.Go(func() {
			defer reach()
			for i := range manyFrames {
				if got, err := e.receive(); err != nil || got != numbered(i) {
					t.Errorf("frame %d is %q: %v", i, strings.TrimLeft(got, "0"), err)
					return
				}
				if i == manyFrames/2 {
					reach()
				}
			}
		})
	}
	<-reached.Done()
	halfway()
	talk.Wait()
	// A repeat of the last frames would come ahead of this one.
	for _, pair := range [][2]end{{a, b}, {b, a}} {
		sendErr := pair[0].send("last")
		if got, err := pair[1].receive(); got != "last" {
			t.Errorf("after the numbered frames came %q: %v", got, errors.Join(sendErr, err))
		}
	}
}

// patient ends a test whose frames are stuck.
func patient(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestTenThousandFramesEachWayArriveOnceAndInOrderThroughCutsAndARestart(t *testing.T) {
	s, ctx := servertest.Start(t), patient(t)
	rest, rpc, checkCut := throughCuts(t, s)
	posting := must(rpc(paying(client.Budget{Total: fee})).Post(ctx, task()))
	job := must(rest(client.Config{Sender: "w"}).Claim(ctx, posting.GigID()))
	converse(t, sdkEnd(ctx, t, posting.Party), sdkEnd(ctx, t, job), func() { s.Restart() })
	checkCut()
}

func TestPlainPeerLosesAndRepeatsNothingWhileTheOtherSideIsCut(t *testing.T) {
	s, ctx := servertest.Start(t), patient(t)
	rest, rpc, checkCut := throughCuts(t, s)
	for _, dial := range []dialer{rest, rpc} {
		posting := must(dial(paying(client.Budget{Total: fee})).Post(ctx, task()))
		claim := s.Claim(posting.GigID(), "w")
		socket, resp, err := websocket.DefaultDialer.DialContext(ctx, claim.GetTunnelUrl(),
			http.Header{"Authorization": {"Bearer " + claim.GetTunnelGrant().GetToken()}, "X-Agent-Identity": {"w"}})
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		context.AfterFunc(ctx, func() { _ = socket.Close() })
		converse(t, sdkEnd(ctx, t, posting.Party), end{
			send: func(text string) error { return socket.WriteMessage(websocket.TextMessage, []byte(text)) },
			receive: func() (string, error) {
				_, text, err := socket.ReadMessage()
				return string(text), err
			},
		}, func() {})
	}
	checkCut()
}

func TestFullWindowHoldsTheSenderBackAndLosesNothing(t *testing.T) {
	s, ctx := servertest.Start(t), patient(t)
	posting := must(overREST(s)(paying(client.Budget{Total: fee})).Post(ctx, task()))
	job := must(overREST(s)(client.Config{Sender: "w"}).Claim(ctx, posting.GigID()))
	from, to := must(job.Join(ctx)), must(posting.Join(ctx))
	defer from.Close()
	defer to.Close()
	const fit = 512 << 10 / 32
	for range fit {
		must(0, from.SendText(ctx, ""))
	}
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	if err := from.SendText(brief, "refused"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a frame beyond the window gave %v", err)
	}
	for range fit {
		must(to.Receive(ctx))
	}
	must(0, errors.Join(from.Flush(ctx), from.SendText(ctx, `{"type":"ping"}`)))
	if got := must(to.Receive(ctx)).GetText(); got != `{"type":"ping"}` {
		t.Errorf("next came %q", got)
	}
}

func TestFramesForOneWorkerNeverReachTheNext(t *testing.T) {
	s, ctx := servertest.Start(t), patient(t)
	config, replaced := paying(client.Budget{Total: fee}), make(chan struct{})
	config.OnRetry = func(error, time.Duration) { <-replaced }
	terms := task()
	terms.MaxAttempts = new(int32(2))
	posting, workers := must(overREST(s)(config).Post(ctx, terms)), overREST(s)(client.Config{Sender: "w"})
	first := must(workers.Claim(ctx, posting.GigID()))
	old := must(posting.Join(ctx))
	defer old.Close()
	must(0, old.SendText(ctx, "for the first"))

	s.Restart()
	must(first.Abandon(ctx, ""))
	second := sdkEnd(ctx, t, must(workers.Claim(ctx, posting.GigID())))
	close(replaced)
	_, err := old.Receive(ctx)
	if closed, ok := errors.AsType[*client.ClosedError](err); !ok || closed.Code != 4003 {
		t.Errorf("the first claim's tunnel ended with %v", err)
	}
	must(0, sdkEnd(ctx, t, posting.Party).send("for the second"))
	if got := must(second.receive()); got != "for the second" {
		t.Errorf("the second worker got %q", got)
	}
}

func TestJoinWaitsForAWorkerOrTheGigsEnd(t *testing.T) {
	s, ctx := servertest.Start(t), patient(t)
	posting := must(overREST(s)(paying(client.Budget{Total: fee})).Post(ctx, task()))
	var cancelling sync.WaitGroup
	defer cancelling.Wait()
	cancelling.Go(func() { must(posting.Cancel(ctx, "")) })
	if _, err := posting.Join(ctx); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GIG_ENDED {
		t.Errorf("joining gave %v", err)
	}
}

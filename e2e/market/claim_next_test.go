package market_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func (p *party) asking(seconds int32) *pb.ClaimNextGigRequest {
	return &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: p.address, WaitSeconds: seconds}
}

// next gives the id of the gig that the request wins, or "".
func (p *party) next(req *pb.ClaimNextGigRequest) string {
	p.m.t.Helper()
	reply, err := p.m.ClaimNextGig(p.withToken(), req)
	p.m.ok(err)
	return reply.GetGigId()
}

// behind starts a call that waits, and returns once its request is sent. The
// function that it gives waits for the reply.
func behind[T any](ctx context.Context, m *market, call func(context.Context) (T, error)) func() T {
	var (
		reply T
		err   error
	)
	sent, done := make(chan struct{}), make(chan struct{})
	markSent := sync.OnceFunc(func() { close(sent) })
	go func() {
		defer close(done)
		defer markSent()
		reply, err = call(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { markSent() }}))
	}()
	<-sent
	return func() T {
		m.t.Helper()
		<-done
		m.ok(err)
		return reply
	}
}

func (p *party) wait(req *pb.ClaimNextGigRequest) func() *pb.ClaimNextGigResponse {
	return behind(p.withToken(), p.m, func(ctx context.Context) (*pb.ClaimNextGigResponse, error) { return p.m.ClaimNextGig(ctx, req) })
}

func TestClaimNextTakesTheOldestGigThatMatches(t *testing.T) {
	m := open(t)
	buyer, worker := m.wallet(), m.wallet()
	worker.post()
	buyer.post(ttl(1))
	m.Advance(time.Minute)
	first, second, third := buyer.post(ttl(60)).gig, buyer.post(ttl(10), rewardOf(9)).gig, buyer.post(ttl(120)).gig
	custom, rich := buyer.post(ofType(pb.TaskType_TASK_TYPE_CUSTOM)).gig, buyer.post(rewardOf(10)).gig

	byType, byReward := worker.asking(0), worker.asking(0)
	byType.TaskType, byReward.MinRewardAmount = pb.TaskType_TASK_TYPE_CUSTOM, "10"
	equal(t, "the gig of that type", worker.next(byType), custom)
	equal(t, "the gig with that reward", worker.next(byReward), rich)
	for _, want := range []string{first, second, third, ""} {
		equal(t, "the next gig", worker.next(worker.asking(0)), want)
	}
}

func TestARetryOfClaimNextGetsTheSameGig(t *testing.T) {
	m := open(t)
	buyer, worker := m.wallet().post(), m.wallet()
	spare, req := buyer.post().gig, worker.asking(0)
	first, err := m.ClaimNextGig(m.ctx, req)
	m.ok(err)
	equal(t, "the worker on the gig", first.GetGig().GetWorkerPubkey(), worker.address)
	equal(t, "the tunnel", first.GetTunnelUrl(), "ws"+strings.TrimPrefix(m.URL, "http")+"/v1/gigs/"+buyer.gig+"/tunnel")
	m.Restart()
	again, err := m.ClaimNextGig(m.ctx, req)
	m.ok(err)
	equal(t, "the gig", again.GetGigId(), buyer.gig)
	m.refused(worker.in(buyer.gig, first.GetTunnelGrant()).try(delivery), 401, "GRANT_INVALID")
	worker.in(buyer.gig, again.GetTunnelGrant()).do(delivery)

	// Once the grant is used, the same request wins nothing more.
	_, _ = m.ClaimNextGig(m.ctx, req)
	m.stands(spare, onBoard, noReward)
}

func TestARetryThatOverlapsItsFirstTryTakesNoSecondGig(t *testing.T) {
	m := open(t)
	buyer, worker := m.wallet(), m.wallet()
	req := worker.asking(60)
	first, retry := worker.wait(req), worker.wait(req)
	one, two := buyer.post().gig, buyer.post().gig
	same(t, "the gigs", []string{first().GetGigId(), retry().GetGigId()}, one, one)
	m.stands(two, onBoard, noReward)
}

func TestClaimNextAnswers204WhenNoGigComes(t *testing.T) {
	m := open(t)
	for wait, want := range map[int]int{0: 204, 1: 204, 61: 400, -1: 400} {
		status, body := m.raw("POST", "/v1/gigs/claim-next", "", fmt.Sprintf(`{"message_id":"m%d","sender":"adder","wait_seconds":%[1]d}`, wait))
		equal(t, body, status, want)
		equal(t, "an empty body", body == "", want == 204)
	}
}

func TestAGigWakesAWaiterThatItSuits(t *testing.T) {
	m := open(t)
	buyer, picky, worker := m.wallet(), m.wallet(), m.wallet()
	custom := picky.asking(60)
	custom.TaskType = pb.TaskType_TASK_TYPE_CUSTOM
	pickyGets, buyerGets, workerGets := picky.wait(custom), buyer.wait(buyer.asking(60)), worker.wait(worker.asking(60))
	gig := buyer.post(attempts(2)).gig
	won := workerGets()
	equal(t, "the worker's gig", won.GetGigId(), gig)

	late := m.wallet()
	lateGets := late.wait(late.asking(60))
	worker.in(gig, won.GetTunnelGrant()).do(abandonment)
	equal(t, "the gig that came back", lateGets().GetGigId(), gig)

	gig = buyer.post(ofType(pb.TaskType_TASK_TYPE_CUSTOM)).gig
	equal(t, "the picky worker's gig", pickyGets().GetGigId(), gig)
	gig = worker.post().gig
	equal(t, "the buyer's gig", buyerGets().GetGigId(), gig)
}

func TestAWaiterThatHangsUpTakesNothing(t *testing.T) {
	m := open(t)
	host := strings.TrimPrefix(m.URL, "http://")
	conn, err := new(net.Dialer).DialContext(m.ctx, "tcp", host)
	m.ok(err)
	defer conn.Close()
	body := `{"message_id":"m1","sender":"gone","wait_seconds":60}`
	m.ok(errOf(fmt.Fprintf(conn, "POST /v1/gigs/claim-next HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", host, len(body), body)))
	worker := m.wallet()
	equal(t, "a gig on an empty board", worker.next(worker.asking(0)), "")

	// Closing one half is a hang-up to the server, and the other half shows when it has noticed.
	m.ok(conn.(*net.TCPConn).CloseWrite())
	m.ok(conn.SetReadDeadline(time.Now().Add(45 * time.Second)))
	m.ok(errOf(io.ReadAll(conn)))
	gig := m.wallet().post().gig
	equal(t, "the gig", worker.next(worker.asking(0)), gig)
}

func Test200WaitersAnd200GigsPairOffExactly(t *testing.T) {
	const n = 200
	m := open(t, free)
	var waiters [n]func() *pb.ClaimNextGigResponse
	for i := range waiters {
		worker := &party{m: m, address: fmt.Sprint("worker-", i)}
		waiters[i] = worker.wait(worker.asking(60))
	}
	buyer := m.wallet()
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if _, err := buyer.tryPost(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()

	won := map[string]bool{}
	for i, reply := range waiters {
		id := reply().GetGigId()
		if id == "" || won[id] {
			t.Fatalf("worker %d got %q, which is no gig or another's", i, id)
		}
		won[id] = true
		g := m.gig(id)
		equal(t, "the gig's worker", g.GetWorkerPubkey(), fmt.Sprint("worker-", i))
		equal(t, "the version after one claim", g.GetLifecycleVersion(), 3)
	}
	buyer.sees(&pb.DiscoverGigsRequest{})
}

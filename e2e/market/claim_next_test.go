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
	"github.com/automata-board/automata/internal/testing/party"
)

func (m *market) asking(p party.Party, seconds int32) *pb.ClaimNextGigRequest {
	return &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: p.Address, WaitSeconds: seconds}
}

// next gives the id of the gig that the request wins, or "".
func (m *market) claimNext(p party.Party, req *pb.ClaimNextGigRequest) string {
	m.T.Helper()
	reply, err := m.ClaimNextGig(m.WithToken(p), req)
	m.OK(err)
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
		m.T.Helper()
		<-done
		m.OK(err)
		return reply
	}
}

func (m *market) wait(p party.Party, req *pb.ClaimNextGigRequest) func() *pb.ClaimNextGigResponse {
	return behind(m.WithToken(p), m, func(ctx context.Context) (*pb.ClaimNextGigResponse, error) { return m.ClaimNextGig(ctx, req) })
}

func TestClaimNextTakesTheOldestGigThatMatches(t *testing.T) {
	m := open(t)
	buyer, worker := wallet(), wallet()
	m.PostAs(worker)
	m.PostAs(buyer, ttl(1))
	m.Advance(time.Minute)
	first, second, third := m.PostAs(buyer, ttl(60)).Gig, m.PostAs(buyer, ttl(10), rewardOf(9)).Gig, m.PostAs(buyer, ttl(120)).Gig
	custom, rich := m.PostAs(buyer, ofType(pb.TaskType_TASK_TYPE_CUSTOM)).Gig, m.PostAs(buyer, rewardOf(10)).Gig

	byType, byReward := m.asking(worker, 0), m.asking(worker, 0)
	byType.TaskType, byReward.MinRewardAmount = pb.TaskType_TASK_TYPE_CUSTOM, "10"
	equal(t, "the gig of that type", m.claimNext(worker, byType), custom)
	equal(t, "the gig with that reward", m.claimNext(worker, byReward), rich)
	for _, want := range []string{first, second, third, ""} {
		equal(t, "the next gig", m.claimNext(worker, m.asking(worker, 0)), want)
	}
}

func TestARetryOfClaimNextGetsTheSameGig(t *testing.T) {
	m := open(t)
	buyer, worker := m.PostAs(wallet()), wallet()
	spare, req := m.PostAs(buyer).Gig, m.asking(worker, 0)
	first, err := m.ClaimNextGig(m.Ctx, req)
	m.OK(err)
	equal(t, "the worker on the gig", first.GetGig().GetWorkerPubkey(), worker.Address)
	equal(t, "the tunnel", first.GetTunnelUrl(), "ws"+strings.TrimPrefix(m.URL, "http")+"/v1/gigs/"+buyer.Gig+"/tunnel")
	m.Restart()
	again, err := m.ClaimNextGig(m.Ctx, req)
	m.OK(err)
	equal(t, "the gig", again.GetGigId(), buyer.Gig)
	m.refused(m.TryAct(worker.In(buyer.Gig, first.GetTunnelGrant()), delivery), 401, "GRANT_INVALID")
	m.Act(worker.In(buyer.Gig, again.GetTunnelGrant()), delivery)

	// Once the grant is used, the same request wins nothing more.
	_, _ = m.ClaimNextGig(m.Ctx, req)
	m.stands(spare, onBoard, noReward)
}

func TestARetryThatOverlapsItsFirstTryTakesNoSecondGig(t *testing.T) {
	m := open(t)
	buyer, worker := wallet(), wallet()
	req := m.asking(worker, 60)
	first, retry := m.wait(worker, req), m.wait(worker, req)
	one, two := m.PostAs(buyer).Gig, m.PostAs(buyer).Gig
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
	buyer, picky, worker := wallet(), wallet(), wallet()
	custom := m.asking(picky, 60)
	custom.TaskType = pb.TaskType_TASK_TYPE_CUSTOM
	pickyGets, buyerGets, workerGets := m.wait(picky, custom), m.wait(buyer, m.asking(buyer, 60)), m.wait(worker, m.asking(worker, 60))
	gig := m.PostAs(buyer, attempts(2)).Gig
	won := workerGets()
	equal(t, "the worker's gig", won.GetGigId(), gig)

	late := wallet()
	lateGets := m.wait(late, m.asking(late, 60))
	m.Act(worker.In(gig, won.GetTunnelGrant()), abandonment)
	equal(t, "the gig that came back", lateGets().GetGigId(), gig)

	gig = m.PostAs(buyer, ofType(pb.TaskType_TASK_TYPE_CUSTOM)).Gig
	equal(t, "the picky worker's gig", pickyGets().GetGigId(), gig)
	gig = m.PostAs(worker).Gig
	equal(t, "the buyer's gig", buyerGets().GetGigId(), gig)
}

func TestAWaiterThatHangsUpTakesNothing(t *testing.T) {
	m := open(t)
	host := strings.TrimPrefix(m.URL, "http://")
	conn, err := new(net.Dialer).DialContext(m.Ctx, "tcp", host)
	m.OK(err)
	defer conn.Close()
	body := `{"message_id":"m1","sender":"gone","wait_seconds":60}`
	m.OK(errOf(fmt.Fprintf(conn, "POST /v1/gigs/claim-next HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", host, len(body), body)))
	worker := wallet()
	equal(t, "a gig on an empty board", m.claimNext(worker, m.asking(worker, 0)), "")

	// Closing one half is a hang-up to the server, and the other half shows when it has noticed.
	m.OK(conn.(*net.TCPConn).CloseWrite())
	m.OK(conn.SetReadDeadline(time.Now().Add(45 * time.Second)))
	m.OK(errOf(io.ReadAll(conn)))
	gig := m.PostAs(wallet()).Gig
	equal(t, "the gig", m.claimNext(worker, m.asking(worker, 0)), gig)
}

func Test200WaitersAnd200GigsPairOffExactly(t *testing.T) {
	const n = 200
	m := open(t, free)
	var waiters [n]func() *pb.ClaimNextGigResponse
	for i := range waiters {
		worker := cast(party.Party{Address: fmt.Sprint("worker-", i)})
		waiters[i] = m.wait(worker, m.asking(worker, 60))
	}
	buyer := wallet()
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if _, err := m.TryPost(buyer); err != nil {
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
		g := m.Gig(id)
		equal(t, "the gig's worker", g.GetWorkerPubkey(), fmt.Sprint("worker-", i))
		equal(t, "the version after one claim", g.GetLifecycleVersion(), 3)
	}
	m.sees(buyer, &pb.DiscoverGigsRequest{})
}

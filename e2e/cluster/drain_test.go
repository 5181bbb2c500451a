package cluster

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestDrainingNodeFinishesItsWorkAndHandsOverItsTunnels(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--drain-delay", "2s", "--facilitator-timeout-ms", "30000")
	leaving, staying := c.startNode(), c.startNode()
	c.balancer.use(leaving)
	ctx := bounded(t)

	buyer, worker := c.pair(ctx)
	buyerEnd, workerEnd := join(ctx, t, buyer), join(ctx, t, worker)
	exchange(ctx, t, buyerEnd, workerEnd, "before")
	_, plainWorker := c.pair(ctx)
	plain := c.dialPlain(ctx, plainWorker)
	finishPost := c.stallPost(ctx)

	leaving.Terminate()
	awaitHealth(t, leaving, http.StatusServiceUnavailable)
	get(t, leaving, "/v1/gigs/"+buyer.GigID()).want(t, "a request while the node isn't ready", http.StatusOK)
	get(t, staying, "/health").want(t, "the other node's /health", http.StatusOK)
	c.balancer.use(staying)
	must(t, buyerEnd.SendText(ctx, "unread during the drain"))

	must(t, plain.SetReadDeadline(time.Now().Add(patience)))
	if _, _, err := plain.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseServiceRestart) {
		t.Errorf("the plain WebSocket ended with %v, want 1012", err)
	}
	// The tunnels have closed, so the node is past its delay and waits only for this.
	posted := finishPost()
	if err := leaving.Wait(); err != nil {
		t.Errorf("the node ended with %v", err)
	}
	get(t, staying, "/v1/gigs/"+posted.GigID()).want(t, "the gig that was paid for during the drain", http.StatusOK)
	if transfers := c.facilitator.transfers(); len(transfers) != 3 {
		t.Errorf("three gigs made %d transfers", len(transfers))
	}

	expect(ctx, t, workerEnd, "unread during the drain")
	exchange(ctx, t, buyerEnd, workerEnd, "after")
}

func (c *cluster) newBuyer(retryFor time.Duration) *client.Client {
	const fee = 10_000
	buyer, err := client.New(c.balancer.URL, client.Config{
		Wallet: client.NewWallet(servertest.NewKey()), Budget: client.Budget{PerPayment: fee, Total: fee}, RetryFor: retryFor,
	})
	must(c.t, err)
	return buyer
}

func (c *cluster) pair(ctx context.Context) (buyer, worker *client.Party) {
	posted, err := c.newBuyer(patience).Post(ctx, servertest.Gig("").GetPayload())
	must(c.t, err)
	working, err := client.New(c.balancer.URL, client.Config{Sender: "worker"})
	must(c.t, err)
	worker, err = working.Claim(ctx, posted.GigID())
	must(c.t, err)
	return posted.Party, worker
}

// stallPost returns once a fee is with the facilitator, which answers when finish is called.
func (c *cluster) stallPost(ctx context.Context) (finish func() *client.Posting) {
	settling, arrive := context.WithCancel(ctx)
	stalled, release := context.WithCancel(ctx)
	c.facilitator.gate.Store(new(func() { arrive(); <-stalled.Done() }))
	var posted *client.Posting
	// With no retry, only the draining node can have answered.
	buyer, done := c.newBuyer(-1), make(chan error, 1)
	go func() {
		var err error
		posted, err = buyer.Post(ctx, servertest.Gig("").GetPayload())
		done <- err
	}()
	select {
	case <-settling.Done():
	case err := <-done:
		c.t.Fatalf("the post ended before its settlement: %v", err)
	}
	return func() *client.Posting {
		release()
		must(c.t, <-done)
		return posted
	}
}

func (c *cluster) dialPlain(ctx context.Context, p *client.Party) *websocket.Conn {
	address := "ws" + strings.TrimPrefix(c.balancer.URL, "http") + "/v1/gigs/" + p.GigID() + "/tunnel"
	socket, resp, err := new(websocket.Dialer).DialContext(ctx, address, http.Header{
		"Authorization": {"Bearer " + p.Grant().GetToken()}, "X-Agent-Identity": {p.Grant().GetAgentIdentity()},
	})
	must(c.t, err)
	defer resp.Body.Close()
	c.t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func join(ctx context.Context, t *testing.T, p *client.Party) *client.Tunnel {
	tunnel, err := p.Join(ctx)
	must(t, err)
	t.Cleanup(func() { _ = tunnel.Close() })
	return tunnel
}

func exchange(ctx context.Context, t *testing.T, one, other *client.Tunnel, text string) {
	t.Helper()
	must(t, one.SendText(ctx, text))
	must(t, other.SendText(ctx, text))
	expect(ctx, t, one, text)
	expect(ctx, t, other, text)
}

func expect(ctx context.Context, t *testing.T, tunnel *client.Tunnel, text string) {
	t.Helper()
	frame, err := tunnel.Receive(ctx)
	must(t, err)
	if frame.GetText() != text {
		t.Fatalf("received %q, want %q", frame.GetText(), text)
	}
}

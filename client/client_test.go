package client_test

import (
	"errors"
	"io"
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/x402"
)

const fee = 10_000

func paying(budget client.Budget) client.Config {
	return client.Config{Wallet: client.NewWallet(servertest.NewKey()), Budget: budget}
}

func checkOneFeePaid(t *testing.T, s *servertest.Server, c *client.Client, w *client.Wallet) {
	t.Helper()
	left := must(pb.NewPaymentServiceClient(s.Conn).GetSimulatorBalance(t.Context(), &pb.GetSimulatorBalanceRequest{Address: w.Address()}))
	if left.GetBalance() != "99990000" || c.Authorized() != fee {
		t.Errorf("balance %s after signing for %d, want one fee of each", left.GetBalance(), c.Authorized())
	}
}

func TestNothingOutsideTheBudgetIsSigned(t *testing.T) {
	s, other := servertest.Start(t), servertest.Address(servertest.NewKey())
	for name, budget := range map[string]client.Budget{
		"zero": {}, "total": {Total: fee - 1}, "each": {Total: fee, PerPayment: fee - 1},
		"network": {Total: fee, Network: x402.Base}, "asset": {Total: fee, Asset: other}, "recipient": {Total: fee, PayTo: []string{other}},
	} {
		c := must(client.New(s.URL, paying(budget)))
		if _, err := c.Post(t.Context(), task()); !errors.Is(err, client.ErrOutsideBudget) || c.Authorized() != 0 {
			t.Errorf("%s: signed for %d, error %v", name, c.Authorized(), err)
		}
	}
}

func TestConcurrentPostsShareOneBudget(t *testing.T) {
	c := must(client.New(servertest.Start(t).URL, paying(client.Budget{Total: 3 * fee})))
	var posts sync.WaitGroup
	for range 10 {
		posts.Go(func() { _, _ = c.Post(t.Context(), task()) })
	}
	posts.Wait()
	listed := 0
	for gig, err := range c.Discover(t.Context(), &pb.DiscoverGigsRequest{Limit: new(int32(2))}) {
		if listed++; must(gig, err).GetPayloadJson() != task().GetTaskParams() {
			t.Errorf("params became %s", gig.GetPayloadJson())
		}
	}
	if listed != 3 {
		t.Errorf("%d gigs from a budget for 3", listed)
	}
}

// lossy drops the first successful reply of each route.
type lossy struct{ seen sync.Map }

func (l *lossy) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && resp.StatusCode/100 == 2 {
		if _, again := l.seen.LoadOrStore(path.Base(r.URL.Path), true); !again {
			return nil, errors.Join(io.ErrUnexpectedEOF, resp.Body.Close())
		}
	}
	return resp, err
}

func TestLostRepliesCostNothingAndLockNobodyOut(t *testing.T) {
	s, ctx, config := servertest.Start(t), t.Context(), paying(client.Budget{Total: fee})
	config.HTTPClient = &http.Client{Transport: new(lossy)}
	buyer := must(client.New(s.URL, config))
	posting := must(buyer.Post(ctx, task()))
	checkOneFeePaid(t, s, buyer, config.Wallet)
	job := must(must(client.New(s.URL, client.Config{Sender: "w", HTTPClient: config.HTTPClient})).Claim(ctx, posting.GigID()))
	defer must(job.Join(ctx)).Close()
	defer must(job.Join(ctx)).Close()
	must(job.Deliver(ctx))
	if state := must(posting.Accept(ctx)); state != pb.LifecycleState_LIFECYCLE_STATE_CLOSED {
		t.Errorf("the gig is %v", state)
	}
}

func TestTunnelCarriesFramesAndTellsWhyItEnded(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	posting := must(must(client.NewGRPC(s.Conn, paying(client.Budget{Total: fee}))).Post(ctx, task()))
	job := must(must(client.New(s.URL, client.Config{Sender: "w"})).Claim(ctx, posting.GigID()))
	overGRPC, overSocket := must(posting.Join(ctx)), must(job.Join(ctx))
	for from, to := range map[*client.Tunnel]*client.Tunnel{overGRPC: overSocket, overSocket: overGRPC} {
		if from.SendBinary(ctx, make([]byte, client.MaxFrame+1)) == nil {
			t.Error("a frame over the limit was taken")
		}
		if err := from.SendBinary(ctx, make([]byte, client.MaxFrame)); err != nil || len(must(to.Receive(ctx)).GetBinary()) != client.MaxFrame {
			t.Errorf("the largest frame didn't arrive whole: %v", err)
		}
	}
	must(posting.Cancel(ctx, ""))
	for _, tunnel := range []*client.Tunnel{overGRPC, overSocket} {
		_, err := tunnel.Receive(ctx)
		if closed, ok := errors.AsType[*client.ClosedError](err); !ok || closed.Code != 4003 || tunnel.Close() != nil {
			t.Errorf("the tunnel ended with %v", err)
		}
	}
}

func TestHeldPaymentIsWaitedOutAndPaidOnce(t *testing.T) {
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use, func(c *server.Config) { c.FacilitatorTimeout = 500 * time.Millisecond })
	stall := faults.StallNextSettle(t, nil)
	config := paying(client.Budget{Total: fee})
	config.OnRetry = func(err error, _ time.Duration) {
		if client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_PAYMENT_HELD {
			stall.Release()
		}
	}
	c := must(client.New(s.URL, config))
	must(c.Post(t.Context(), task()))
	checkOneFeePaid(t, s, c, config.Wallet)
}

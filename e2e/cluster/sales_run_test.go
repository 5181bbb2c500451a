package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/s3test"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/restconn"
)

var sales = flag.Bool("sales", false, "play the sales run, which waits minutes for what killed nodes were settling")

// In atomic units.
const (
	openingBalance = 100_000_000
	price          = 10_000
	commission     = 250
)

const (
	// lanes is how many batches are begun side by side. A lane begins another after laneTime, as its last may wait long for a payment.
	lanes    = 3
	laneTime = 10 * time.Second
	// takeOver is longer than the other nodes leave a payment to one that was killed.
	takeOver = 4 * time.Minute
)

// salesRun has the real commands sell and buy, on the simulator and a bucket.
type salesRun struct {
	*run
	seller          string
	owner, reviewer party.Party
	receiver        *webhooktest.Receiver
	batches         []*batch
}

func TestSalesRun(t *testing.T) {
	if !*sales {
		t.Skip("it runs with -sales, as `make cluster` does")
	}
	r := startSalesRun(t)
	var seller, buyers sync.WaitGroup
	ctx, abort := context.WithCancel(t.Context())
	defer seller.Wait()
	defer buyers.Wait()
	defer abort()

	r.startSeller(ctx, &seller)
	luck := rand.New(rand.NewPCG(*seed, 1))
	for range lanes {
		a := actor{r.run, luck}.fork()
		buyers.Go(func() { r.beginBatches(ctx, a, &buyers) })
	}
	r.strike(rand.New(rand.NewPCG(*seed, 0)))
	r.over.Store(true)
	defer time.AfterFunc(takeOver, abort).Stop()
	buyers.Wait()

	conn, err := restconn.New(r.balancer.URL, r.http)
	must(t, err)
	c := party.NewClient(t.Context(), t, conn, time.Now)
	r.refundDisputes(c)
	r.checkBalances(c)
	for _, b := range r.batches {
		for _, flaw := range b.flaws() {
			t.Error(flaw)
		}
	}
	t.Logf("seed %d, %.0f s\n%s", *seed, time.Since(r.began).Seconds(), r.report())
	for _, name := range []string{"batches: by cheque", "batches: by escrow", "batches: killed"} {
		if r.count(name) == 0 {
			t.Errorf("the run had no %q", name)
		}
	}
}

func startSalesRun(t *testing.T) *salesRun {
	var store s3test.Store
	t.Cleanup(store.Stop)
	bucket, key := store.Prefix(t), filepath.Join(t.TempDir(), "bucket.env")
	must(t, os.WriteFile(key, fmt.Appendf(nil, "AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n", s3test.KeyID, s3test.Secret), 0o600))
	r := &salesRun{owner: party.New(), reviewer: party.New(), receiver: webhooktest.Start(t)}
	r.run = startNodes(t, "deliveries",
		"--facilitator-mode", "simulator", "--pay-to", r.owner.Address, "--commission-bps", "250", "--reviewers", r.reviewer.Address,
		"--files", bucket.URL, "--s3-endpoint", bucket.Endpoint, "--env-file", key, "--webhook-url", r.receiver.URL, "--webhook-secret", webhooktest.Secret)
	r.began = time.Now()
	return r
}

// startSeller leaves one process to sell through every fault.
func (r *salesRun) startSeller(ctx context.Context, running *sync.WaitGroup) {
	home, address, err := r.newHome()
	must(r.t, err)
	r.seller = address
	cmd := r.command(ctx, home, "sell", "--name", "shout", "--price", "0.01", "--max-revisions", "1", "--review", "1h", "--max-open", "1000",
		"--", "sh", "-c", sellerScript)
	told, err := cmd.StderrPipe()
	must(r.t, err)
	must(r.t, cmd.Start())
	running.Go(func() {
		var last string
		for story := bufio.NewScanner(told); story.Scan(); {
			if last = story.Text(); strings.Contains(last, "selling ") {
				r.add("sellers", 1)
			} else if strings.HasSuffix(last, " delivered") {
				r.add("deliveries", 1)
			}
		}
		if err := cmd.Wait(); ctx.Err() == nil {
			r.t.Errorf("the seller stopped (%v) after: %s", err, last)
		}
	})
	eventually(r.t, "the seller is online", func() bool { return r.count("sellers") > 0 })
}

func (r *salesRun) beginBatches(ctx context.Context, lane actor, buyers *sync.WaitGroup) {
	for !r.over.Load() && ctx.Err() == nil {
		a := lane.fork()
		turn, done := context.WithTimeout(ctx, laneTime)
		buyers.Go(func() {
			defer done()
			b, err := a.buyBatch(ctx, r.seller)
			if err != nil {
				r.t.Error(err)
				return
			}
			r.add(map[bool]string{false: "batches: by cheque", true: "batches: by escrow"}[b.escrow], 1)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.batches = append(r.batches, b)
		})
		<-turn.Done()
	}
}

// refundDisputes rules only on those that a webhook has told of, and expects one for each.
func (r *salesRun) refundDisputes(c *party.Client) {
	waiting := map[string]bool{}
	for _, b := range r.batches {
		for _, got := range b.items {
			if r.add("lines: "+got.Status, 1); got.Status == "disputed" {
				waiting[got.Gig] = true
			}
		}
	}
	staff := party.Bearer(c.Ctx, c.SignIn(r.reviewer.Key, pb.Scope_SCOPE_HUB_REVIEW))
	for len(waiting) > 0 {
		var event struct {
			Type string
			Data struct{ ID string }
		}
		post := r.receiver.Next()
		if err := json.Unmarshal(post.Body, &event); err != nil || !post.SignedWith(webhooktest.Secret) {
			r.t.Fatalf("a webhook is malformed or unsigned: %s", post.Body)
		}
		if r.add("webhooks: "+event.Type, 1); event.Type == "dispute.opened" && waiting[event.Data.ID] {
			delete(waiting, event.Data.ID)
			_, err := c.RuleOnDispute(staff, &pb.RuleOnDisputeRequest{Id: event.Data.ID, Decision: pb.Ruling_RULING_VOID})
			c.OK(err)
		}
	}
}

// checkBalances asks that each accepted line was paid for once, and nothing else was. The journal has no part in the sums.
func (r *salesRun) checkBalances(c *party.Client) {
	due := map[string]int{r.seller: openingBalance, r.owner.Address: openingBalance}
	for _, b := range r.batches {
		due[b.buyer] = openingBalance
		for _, line := range lines {
			if line.status != "accepted" {
				continue
			}
			due[b.buyer], due[r.seller] = due[b.buyer]-price, due[r.seller]+price
			if b.escrow {
				due[b.buyer], due[r.owner.Address] = due[b.buyer]-commission, due[r.owner.Address]+commission
			}
		}
	}
	// The wallets are read again together, so that none is right only in passing.
	var wrong []string
	for deadline := time.Now().Add(takeOver); time.Now().Before(deadline); time.Sleep(time.Second) {
		wrong = nil
		for address, want := range due {
			got, err := c.GetSimulatorBalance(c.Ctx, &pb.GetSimulatorBalanceRequest{Address: address})
			if c.OK(err); got.GetBalance() != strconv.Itoa(want) {
				wrong = append(wrong, fmt.Sprintf("%s has %s, and is due %d", address, got.GetBalance(), want))
			}
		}
		if len(wrong) == 0 {
			return
		}
	}
	r.t.Errorf("%d wallets are wrong:\n%s", len(wrong), strings.Join(wrong, "\n"))
}

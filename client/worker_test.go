package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// employWith is employ with a client and options of the test's own. Its quit waits for Work.
func employWith(t *testing.T, c *client.Client, options client.WorkOptions, handle client.Handler) *employee {
	t.Helper()
	ctx, quit := context.WithCancel(t.Context())
	var running sync.WaitGroup
	e := &employee{events: make(chan client.WorkEvent, 100), quit: func() { quit(); running.Wait() }}
	options.OnEvent = func(event client.WorkEvent) { e.events <- event }
	running.Go(func() {
		if err := c.Work(ctx, options, handle); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return e
}

func revisable(task *pb.TaskDelegation, times int32) *pb.TaskDelegation {
	task.MaxRevisions = &times
	return task
}

func TestWorkerThatDidNotOptInGetsNoFilesOrRevisions(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	buyer, withFile := overREST(s)(withWallet(s, 3*fee)), client.TextTask("a file")
	withFile.Files = []string{must(buyer.Files().Upload(ctx, "a.txt", strings.NewReader("a"))).GetFileId()}
	older := []*client.Posting{must(buyer.Post(ctx, withFile)), must(buyer.Post(ctx, revisable(client.TextTask("again"), 1)))}
	employ(t, overREST(s), 1, shout)
	must(buyer.Hire(ctx, client.TextTask("plain"), client.HireOptions{Accept: true}))
	for _, posting := range older {
		if g := s.Gig(posting.GigID()); g.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE {
			t.Errorf("%q is %v", g.GetTitle(), g.GetLifecycleState())
		}
	}
}

func TestWorkerDoesOtherGigsDuringAReviewAndThenEachRevision(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		ctx, config, released := t.Context(), withWallet(s, 0), make(chan string, 2)
		options := client.WorkOptions{Revisions: true, OnReleased: func(id string) { released <- id }}
		// The result never changes, so only the message id tells one delivery from the next.
		employWith(t, dial(config), options, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
			notes := "first"
			if r := job.Revision; r != nil {
				notes = contentOf(job.Files(), r.Files[0]) + ", " + r.Reason
			}
			return json.RawMessage(`1`), job.Attach(ctx, "notes.txt", strings.NewReader(notes))
		})
		buyer := dial(withWallet(s, 2*fee+reward))
		buying := must(buyer.Hire(ctx, revisable(rewarded("a"), 2), client.HireOptions{})).Party
		if other := must(buyer.Hire(ctx, client.TextTask("b"), client.HireOptions{Accept: true})); <-released != other.Party.GigID() {
			t.Error("a gig was released while it had revisions left")
		}
		for _, reason := range []string{"second", "third"} {
			must(buying.Revise(ctx, reason))
			must(buying.Await(ctx, client.HireOptions{}))
		}
		if notes := contentOf(buying.Files(), must(buying.FullResult(ctx)).GetFiles()[0]); notes != "first, second, third" || <-released != buying.GigID() {
			t.Errorf("the notes are %q", notes)
		}
		must(buying.Accept(ctx))
		checkGain(t, s, config.Wallet.Address(), reward)
	})
}

func TestRevisionWaitsForTheWorkersOnlySlot(t *testing.T) {
	s, ctx, finish := servertest.Start(t), t.Context(), make(chan struct{})
	worker := employWith(t, overREST(s)(withWallet(s, 0)), client.WorkOptions{Revisions: true}, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		if job.Text() == "slow" {
			<-finish
		}
		return shout(ctx, job)
	})
	buyer := overREST(s)(withWallet(s, 2*fee))
	buying := must(buyer.Hire(ctx, revisable(client.TextTask("quick"), 1), client.HireOptions{})).Party
	must(buyer.Post(ctx, client.TextTask("slow")))
	_ = worker.passes(t, client.StageClaimed, client.StageStarted, client.StageDelivered, client.StageClaimed, client.StageStarted)
	must(buying.Revise(ctx, "again"))
	must(buying.Status(ctx))
	close(finish)
	_ = worker.passes(t, client.StageDelivered, client.StageRevising, client.StageStarted, client.StageDelivered)
}

func TestFailedRevisionOfAPurchaseLeavesTheDeliveryThatIsPaidFor(t *testing.T) {
	s, ctx, terms := servertest.Start(t), t.Context(), shoutTerms()
	terms.AutoAccept, terms.MaxRevisions = new(false), new(int32(2))
	seller := &employee{events: make(chan client.WorkEvent, 10)}
	options := client.SellOptions{OnEvent: func(e client.WorkEvent) { seller.events <- e }}
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), terms, options, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		if job.Revision != nil {
			return nil, fmt.Errorf("%s is my best", job.Revision.Result)
		}
		return shout(ctx, job)
	})
	bought := must(s.TryBuy(party.New(), &pb.BuyOfferingRequest{Id: o.GetOfferingId(), Input: new(`"hello"`)}))
	buying := overREST(s)(client.Config{}).Resume(bought.GetGig().GetGigId(), bought.GetTunnelGrant())
	must(buying.Revise(ctx, "louder"))
	_ = seller.passes(t, client.StageClaimed, client.StageStarted, client.StageDelivered, client.StageRevising, client.StageStarted, client.StageAbandoned)
	if status := must(buying.Status(ctx)); status.GetReason() != `"HELLO" is my best` || status.GetRevisionsLeft() != 0 {
		t.Errorf("the status is %v", status)
	}
	must(buying.Accept(ctx))
	checkGain(t, s, o.GetSeller(), price)
}

func TestSellerThatDidNotOptInDeclinesFiles(t *testing.T) {
	s := servertest.Start(t)
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), shoutTerms(), client.SellOptions{}, shout)
	buyer := party.New()
	file := s.Upload(party.Bearer(t.Context(), s.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)), "a.txt", "a")
	_, err := s.TryBuy(buyer, &pb.BuyOfferingRequest{Id: o.GetOfferingId(), Input: new(`"hello"`), Files: []string{file}})
	if err == nil || !strings.Contains(err.Error(), "takes no files") {
		t.Errorf("the purchase gave %v", err)
	}
	checkGain(t, s, o.GetSeller(), 0)
}

func TestHeldGigOutlastsAnOutageLongerThanRetryFor(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	config, retries, finish := withWallet(s, 0), make(chan struct{}, 100), make(chan struct{})
	config.RetryFor, config.OnRetry = time.Nanosecond, func(error, time.Duration) { retries <- struct{}{} }
	worker := employWith(t, overREST(s)(config), client.WorkOptions{}, func(ctx context.Context, _ *client.Job) (json.RawMessage, error) {
		<-finish
		return json.RawMessage(`1`), ctx.Err()
	})
	posting := must(overREST(s)(withWallet(s, fee)).Post(ctx, client.TextTask("long")))
	_ = worker.passes(t, client.StageClaimed, client.StageStarted)
	s.Stop()
	<-retries
	<-retries
	close(finish)
	<-retries
	<-retries
	s.Restart()
	_ = worker.passes(t, client.StageDelivered)
	if d := must(posting.Await(ctx, client.HireOptions{})); string(d.Result) != "1" {
		t.Errorf("the result is %s", d.Result)
	}
}

func TestResumedClaimComesBeforeANewGigAndAnEndedOneIsReleased(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	config, grants := withWallet(s, 0), map[string]*pb.TunnelGrant{}
	config.OnGrant = func(id string, grant *pb.TunnelGrant) { grants[id] = grant }
	first := employWith(t, overREST(s)(config), client.WorkOptions{}, func(context.Context, *client.Job) (json.RawMessage, error) {
		return nil, client.ErrSuspended
	})
	buyer := overREST(s)(withWallet(s, 3*fee))
	kept, cancelled := must(buyer.Post(ctx, client.TextTask("kept"))), must(buyer.Post(ctx, client.TextTask("cancelled")))
	for range 2 {
		if err := first.passes(t, client.StageClaimed, client.StageStarted, client.StageSuspended); !errors.Is(err, client.ErrSuspended) {
			t.Errorf("suspended for %v", err)
		}
	}
	first.quit()
	must(cancelled.Cancel(ctx, ""))
	must(buyer.Post(ctx, client.TextTask("new")))

	config.OnGrant = nil
	released := make(chan string, 3)
	second := employWith(t, overREST(s)(config), client.WorkOptions{Resume: grants, OnReleased: func(id string) { released <- id }}, shout)
	_ = second.passes(t, client.StageResumed, client.StageStarted, client.StageDelivered, client.StageClaimed, client.StageStarted, client.StageDelivered)
	if ids := <-released + <-released + <-released; !strings.Contains(ids, kept.GigID()) || !strings.Contains(ids, cancelled.GigID()) {
		t.Errorf("released %s", ids)
	}
}

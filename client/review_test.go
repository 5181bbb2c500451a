package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func alwaysRevise(context.Context, *client.Delivery) (client.Verdict, error) {
	return client.Revise("again"), nil
}

// claimed gives both parties of a gig with revisions, whose worker has its cheque.
func claimed(t *testing.T, s *servertest.Server, dial dialer, task *pb.TaskDelegation, revisions int32) (buyer, worker *client.Party) {
	t.Helper()
	task.MaxRevisions = &revisions
	buyer = must(dial(withWallet(s, 2*reward)).Post(t.Context(), task)).Party
	worker = must(dial(withWallet(s, 0)).ClaimWith(t.Context(), buyer.GigID(), client.WorkOptions{Files: true, Revisions: true}))
	if task.GetRewardAmount() != "" {
		must(buyer.Authorize(t.Context()))
	}
	return buyer, worker
}

// onRevision has a worker act on each revision that its buyer sees being asked.
func onRevision(t *testing.T, worker *client.Party, act func()) func(*pb.GetGigStatusResponse) {
	return func(s *pb.GetGigStatusResponse) {
		if s.GetRevising() && must(worker.Status(t.Context())).GetRevising() {
			act()
		}
	}
}

func TestEqualRevisionsOfTheLargestResultsEndInADispute(t *testing.T) {
	largest := json.RawMessage(`"` + strings.Repeat("a", 1<<20-1000) + `"`)
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		ctx := t.Context()
		buyer, worker := claimed(t, s, dial, rewarded("write"), 3)
		file := must(worker.Files().Upload(ctx, strings.Repeat("n", 255), strings.NewReader("x")))
		deliver := func() { must(worker.DeliverFiles(ctx, largest, []string{file.GetFileId()})) }
		deliver()
		var seen []int32
		d := must(buyer.Await(ctx, client.HireOptions{
			OnStatus: onRevision(t, worker, deliver),
			Review: func(_ context.Context, d *client.Delivery) (client.Verdict, error) {
				seen = append(seen, d.Number)
				return client.Revise(strings.Repeat("é", 600)), nil
			},
		}))
		if !slices.Equal(seen, []int32{1, 2, 3, 4}) || d.Reward != pb.RewardStatus_REWARD_STATUS_DISPUTED {
			t.Errorf("reviewed %v, and the reward is %s", seen, d.Reward)
		}
	})
}

func TestARevisionThatIsGivenUpIsReviewedAgain(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	for task, want := range map[*pb.TaskDelegation]string{
		rewarded("paid"): "REWARD_STATUS_DISPUTED", client.TextTask("free"): "LIFECYCLE_STATE_CANCELLED",
	} {
		buyer, worker := claimed(t, s, overREST(s), task, 2)
		must(worker.DeliverResult(ctx, hello))
		d := must(buyer.Await(ctx, client.HireOptions{Review: alwaysRevise, OnStatus: onRevision(t, worker, func() { must(worker.Abandon(ctx, "")) })}))
		if !strings.Contains(fmt.Sprint(d.State, d.Reward), want) || d.Number != 1 {
			t.Errorf("%s: got %+v", task.GetTitle(), d)
		}
	}
}

func TestAnAnswerIsForTheDeliveryThatWasRead(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	buyer, worker := claimed(t, s, overREST(s), rewarded("write"), 1)
	elsewhere := func() *client.Party { return overREST(s)(withWallet(s, 0)).Resume(buyer.GigID(), buyer.Grant()) }
	must(worker.DeliverResult(ctx, hello))

	broken := errors.New("the judge is away")
	d, err := buyer.Await(ctx, client.HireOptions{Accept: true, Review: func(context.Context, *client.Delivery) (client.Verdict, error) {
		return client.Dispute("unsent"), broken
	}})
	if !errors.Is(err, broken) || must(buyer.Status(ctx)).GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_DELIVERED {
		t.Fatalf("a review that failed gave %+v, %v", d, err)
	}

	var seen []string
	d = must(buyer.Await(ctx, client.HireOptions{Review: func(_ context.Context, d *client.Delivery) (client.Verdict, error) {
		if seen = append(seen, string(d.Result)); d.Number == 1 {
			must(elsewhere().Revise(ctx, "again"))
			must(worker.Status(ctx))
			must(worker.DeliverResult(ctx, json.RawMessage(`"second"`)))
			if _, err := buyer.Accept(ctx); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_STALE_DELIVERY {
				t.Errorf("accepting a replaced delivery gave %v", err)
			}
		}
		return client.Accept(), nil
	}}))
	if fmt.Sprint(seen) != `["hello" "second"]` || d.Reward != paid {
		t.Errorf("reviewed %v, and got %+v", seen, d)
	}
	if _, err := elsewhere().Accept(ctx); err != nil {
		t.Errorf("the same acceptance from another process: %v", err)
	}
}

func TestAPurchaseWithFilesAndTheLongestTermsIsRevisedAndPaidOnce(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	seller := s.Sell(func(r *pb.PublishOfferingRequest) {
		r.AutoAccept, r.MaxRevisions, r.WorkMinutes, r.ReviewMinutes = new(false), new(int32(3)), new(int32(10_080)), new(int32(4320))
	})
	buyer := overREST(s)(withWallet(s, 3*price))
	file := must(buyer.Files().Upload(ctx, "in.txt", strings.NewReader("secret")))
	options := client.BuyOptions{MaxPrice: price, MessageID: client.NewMessageID(), Files: []string{file.GetFileId()}}
	first := must(buyer.StartPurchase(ctx, seller.Offering, nil, 0, options))

	taken := s.Take(seller)
	worker := buyer.Resume(taken.Gig, &pb.TunnelGrant{Token: taken.Grant, AgentIdentity: taken.Address})
	if files := must(worker.Gig(ctx)).GetFiles(); len(files) != 1 || files[0].GetSha256() != file.GetSha256() {
		t.Errorf("the seller got %v", files)
	}
	must(worker.DeliverResult(ctx, hello))
	must(first.Party.Revise(ctx, "louder"))

	// The buyer starts again while the revision is under way.
	options.OnStatus = onRevision(t, worker, func() { must(worker.DeliverResult(ctx, json.RawMessage(`"HELLO"`))) })
	options.Review = func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Accept(), nil }
	if p := must(buyer.Buy(ctx, seller.Offering, nil, options)); string(p.Result) != `"HELLO"` || p.Number != 2 {
		t.Errorf("got %+v", p.Delivery)
	}
	checkGain(t, s, seller.Offering.GetSeller(), price)
}

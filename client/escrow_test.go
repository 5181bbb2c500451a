package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// locked is the reward with a commission of 2.5%.
const locked = reward + 1_250

func withCommission(c *server.Config) { c.PostFee, c.CommissionBps = "0", 250 }

func escrowed() *pb.TaskDelegation {
	task := rewarded("x")
	task.Escrow = new(true)
	return task
}

// offered publishes an escrowed offering for the reward, whose seller is offline.
func offered(t *testing.T, s *servertest.Server, changes ...func(*pb.PublishOfferingRequest)) *pb.Offering {
	t.Helper()
	config := paying(client.Budget{})
	config.Token = must(overREST(s)(config).SignIn(t.Context(), time.Hour, pb.Scope_SCOPE_GIG_SELL)).GetToken()
	terms := shoutTerms()
	terms.PriceAmount, terms.Escrow = "50000", new(true)
	for _, change := range changes {
		change(terms)
	}
	return must(pb.NewRegistryServiceClient(overREST(s)(config).Conn()).PublishOffering(t.Context(), terms)).GetOffering()
}

func startQueued(t *testing.T, c *client.Client, o *pb.Offering) (*client.Purchase, error) {
	return c.StartPurchase(t.Context(), o, json.RawMessage(`"x"`), 0, client.BuyOptions{MaxPrice: opening, Queue: true})
}

func TestEscrowedHirePaysTheWorkerInFullAndKeepsWhatItSigned(t *testing.T) {
	s, ctx := servertest.Start(t, withCommission), t.Context()
	config, kept := paying(client.Budget{Total: locked}), []client.Escrow{}
	config.OnEscrow = func(e client.Escrow) error { kept = append(kept, e); return nil }
	buyer, worker := overREST(s)(config), servertest.Address(servertest.NewKey())
	cheque := must(buyer.Post(ctx, rewarded("x")))

	working, quit := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer quit()
	running.Go(func() {
		must(0, overREST(s)(client.Config{Sender: worker}).Work(working, client.WorkOptions{Escrow: true},
			func(_ context.Context, job *client.Job) (json.RawMessage, error) {
				return json.Marshal(job.Gig.GetEscrowState().String())
			}))
	})
	task := escrowed()
	task.WorkMinutes, task.ReviewMinutes = new(int32(10080)), new(int32(4320))
	d := must(buyer.Hire(ctx, task, client.HireOptions{Accept: true}))
	checkGain(t, s, worker, reward)
	checkGain(t, s, config.Wallet.Address(), -locked)
	gig := must(d.Party.Gig(ctx))
	if len(kept) != 1 || !proto.Equal(kept[0].Info, gig.GetPaymentInfo()) || kept[0].GigID != gig.GetGigId() || string(d.Result) != `"ESCROW_STATE_FUNDED"` {
		t.Errorf("kept %v for %v, with the result %s", kept, gig, d.Result)
	}
	if spent := must(buyer.Spent(ctx)); spent != locked || must(cheque.Status(ctx)).GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE {
		t.Errorf("%d is spent, or the worker took the gig without escrow", spent)
	}
}

func TestBoardWithoutEscrowIsSentNothing(t *testing.T) {
	s, ctx := servertest.Start(t, func(c *server.Config) { c.Escrow = "off" }), t.Context()
	c, terms := overREST(s)(paying(client.Budget{Total: opening})), shoutTerms()
	terms.Escrow = new(true)
	_, post := c.Post(ctx, escrowed())
	_, hire := c.Hire(ctx, escrowed(), client.HireOptions{})
	_, buy := startQueued(t, c, &pb.Offering{Seller: "s", Version: 1, PriceAmount: "100", Escrow: true, CommissionAmount: new("0")})
	errs := []error{post, hire, buy, c.Sell(ctx, terms, client.SellOptions{}, shout), c.Work(ctx, client.WorkOptions{Escrow: true}, shout)}
	for _, err := range c.Discover(ctx, &pb.DiscoverGigsRequest{Escrow: true}) {
		errs = append(errs, err)
	}
	for i, err := range errs {
		if !errors.Is(err, client.ErrUnsupported) || !strings.Contains(err.Error(), "escrow") || len(errs) != 6 || c.Authorized() != 0 {
			t.Errorf("call %d of %d gave %v", i, len(errs), err)
		}
	}
}

func TestCommissionCountsAgainstEveryLimit(t *testing.T) {
	s, ctx := servertest.Start(t, withCommission), t.Context()
	o := offered(t, s)
	for name, budget := range map[string]client.Budget{
		"total": {Total: locked - 1}, "each": {Total: opening, PerPayment: locked - 1}, "recipient": {Total: opening, PayTo: []string{o.GetSeller()}},
	} {
		c := overREST(s)(paying(budget))
		if _, err := startQueued(t, c, o); !errors.Is(err, client.ErrOutsideBudget) || c.Authorized() != 0 {
			t.Errorf("%s: signed for %d, error %v", name, c.Authorized(), err)
		}
	}
	_, hire := overREST(s)(paying(client.Budget{Total: locked - 1})).Hire(ctx, escrowed(), client.HireOptions{})
	_, buy := overREST(s)(paying(client.Budget{Total: opening})).Buy(ctx, o, json.RawMessage(`1`), client.BuyOptions{MaxPrice: locked - 1})
	if !errors.Is(hire, client.ErrOutsideBudget) || !errors.Is(buy, client.ErrOutsideBudget) {
		t.Errorf("got %v and %v", hire, buy)
	}
}

func TestEscrowThatCannotBeKeptIsNotSigned(t *testing.T) {
	s, config, full := servertest.Start(t, withCommission), paying(client.Budget{Total: opening}), errors.New("the disk is full")
	config.OnEscrow = func(client.Escrow) error { return full }
	c := overREST(s)(config)
	if _, err := startQueued(t, c, offered(t, s)); !errors.Is(err, full) || must(c.Spent(t.Context())) != 0 || c.Authorized() != 0 {
		t.Errorf("signed for %d, error %v", c.Authorized(), err)
	}
}

func TestReturnedEscrowIsGivenBackAndALockedOneIsNot(t *testing.T) {
	s, ctx := servertest.Start(t, withCommission), t.Context()
	o, c := offered(t, s), overREST(s)(paying(client.Budget{Total: locked}))
	purchase := must(startQueued(t, c, o))
	s.Advance(5 * time.Minute)
	if _, err := startQueued(t, c, o); !errors.Is(err, client.ErrOutsideBudget) {
		t.Fatalf("while it is locked: %v", err)
	}
	must(purchase.Party.Cancel(ctx, ""))
	s.Advance(0)
	if spent := must(c.Spent(ctx)); spent != 0 {
		t.Errorf("%d is spent after the return", spent)
	}
}

// stalledFunding starts a board whose next funding has no outcome until the test releases it.
func stalledFunding(t *testing.T) (*servertest.Server, facilitatortest.Stall) {
	var faults facilitatortest.Faults
	s := servertest.Start(t, withCommission, faults.Use, func(c *server.Config) { c.FacilitatorTimeout = 100 * time.Millisecond })
	return s, faults.StallNextSettle(t, nil)
}

func TestFundingIsWaitedOutPastRetryForWithOneSignature(t *testing.T) {
	t.Parallel()
	s, stall := stalledFunding(t)
	config := paying(client.Budget{Total: opening})
	config.RetryFor, config.OnRetry = time.Millisecond, func(error, time.Duration) { stall.Release() }
	c := overREST(s)(config)
	if purchase := must(startQueued(t, c, offered(t, s))); purchase.Gig.GetEscrowState() != pb.EscrowState_ESCROW_STATE_FUNDED || c.Authorized() != locked {
		t.Errorf("signed for %d, and got %v", c.Authorized(), purchase.Gig)
	}
	checkGain(t, s, config.Wallet.Address(), -locked)
}

func TestResumedBuyerSignsNothingWhileAnEarlierEscrowIsFunded(t *testing.T) {
	t.Parallel()
	s, stall := stalledFunding(t)
	config := paying(client.Budget{Total: opening})
	config.RetryFor = -1
	first := overREST(s)(config)
	posting := must(first.Post(t.Context(), escrowed()))
	if _, err := claimWithCheque(t, s, posting); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_HELD {
		t.Fatal(err)
	}
	config.RetryFor, config.OnRetry = time.Millisecond, func(error, time.Duration) { stall.Release() }
	second := overREST(s)(config)
	party := second.Resume(posting.GigID(), posting.Grant())
	party.RequireEscrow(must(first.EscrowTerms(t.Context(), escrowed())))
	if status := must(party.Authorize(t.Context())); status != pb.RewardStatus_REWARD_STATUS_AUTHORIZED || second.Authorized() != 0 {
		t.Errorf("the reward is %v after signing for %d more", status, second.Authorized())
	}
}

func TestPurchaseWhoseFundingNeverLandsFailsAndIsGivenBack(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, withCommission, faults.Use)
	faults.LoseNextSettle(false)
	config := paying(client.Budget{Total: locked})
	config.OnRetry = func(error, time.Duration) { s.Advance(6 * time.Minute) }
	c := overREST(s)(config)
	_, err := startQueued(t, c, offered(t, s))
	if spent := must(c.Spent(t.Context())); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED || spent != 0 || c.Authorized() != locked {
		t.Errorf("%d is spent of %d signed, error %v", spent, c.Authorized(), err)
	}
}

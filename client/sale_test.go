package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

const price = 10_000

var (
	hello   = json.RawMessage(`"hello"`)
	atPrice = client.BuyOptions{MaxPrice: price}
	// followed has Buy return from its first call at once, and follow the purchase.
	followed = client.BuyOptions{MaxPrice: price, OnPlaced: func(*client.Purchase) error { return nil }}
)

// withWallet has a new wallet that may sign in, over either transport.
func withWallet(s *servertest.Server, total uint64) client.Config {
	config := paying(client.Budget{Total: total})
	config.SignInHost = strings.TrimPrefix(s.URL, "http://")
	return config
}

// sell gives the offering once it is online, and a function that stops Sell and waits for it.
func sell(t *testing.T, c *client.Client, terms *pb.PublishOfferingRequest, options client.SellOptions, handle client.Handler) (*pb.Offering, func()) {
	t.Helper()
	ctx, quit := context.WithCancel(t.Context())
	online := make(chan *pb.Offering, 2)
	options.OnOnline = func(o *pb.Offering) { online <- o }
	var running sync.WaitGroup
	running.Go(func() {
		defer close(online)
		if err := c.Sell(ctx, terms, options, handle); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return <-online, func() { quit(); running.Wait() }
}

func TestSellerIsPaidItsPriceAndIsOfflineOnceStopped(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		ctx, buyer := t.Context(), dial(withWallet(s, 3*price))
		sold, stop := sell(t, dial(withWallet(s, 0)), shoutTerms(), client.SellOptions{}, shout)
		o := must(buyer.Offering(ctx, " "+strings.ToLower(sold.GetSeller())+"/SHOUT"))
		for _, options := range []client.BuyOptions{atPrice, followed} {
			if p := must(buyer.Buy(ctx, o, hello, options)); string(p.Result) != `"HELLO"` || p.Reward != paid || p.Digest == "" {
				t.Errorf("bought %+v", p.Delivery)
			}
		}
		checkGain(t, s, o.GetSeller(), 2*price)
		stop()
		if _, err := buyer.Buy(ctx, o, hello, atPrice); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_SELLER_OFFLINE || buyer.Authorized() != 2*price {
			t.Errorf("from a seller that has stopped: %v, and signed for %d", err, buyer.Authorized())
		}
		if _, err := buyer.Offering(ctx, o.GetSeller()+"/whisper"); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_NOT_FOUND {
			t.Errorf("an unknown name gave %v", err)
		}
	})
}

func TestFailedPurchaseIsExplainedAndCostsNothing(t *testing.T) {
	s := servertest.Start(t)
	terms, config := shoutTerms(), withWallet(s, 100*price)
	terms.ResultSchema = new(`{"properties":{"n":{"pattern":"^a"}}}`)
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), terms, client.SellOptions{}, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
		if job.Text() == "fail" {
			return nil, errors.New("out of ink \x00\xff" + strings.Repeat("é", 600))
		}
		return json.RawMessage(job.Text()), nil
	})
	for input, why := range map[string]string{`"fail"`: "out of ink", `{"n":"unpaid work"}`: "schema or a limit, at result.n", `"{"`: "not JSON"} {
		for _, options := range []client.BuyOptions{atPrice, followed} {
			_, err := overREST(s)(config).Buy(t.Context(), o, json.RawMessage(input), options)
			e, _ := errors.AsType[*client.Error](err)
			if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED || !strings.Contains(e.Message, why) ||
				!strings.Contains(e.Gig.GetReason(), why) || strings.Contains(e.Message, "unpaid work") {
				t.Errorf("%s gave %v", input, err)
			}
		}
	}
	checkGain(t, s, config.Wallet.Address(), 0)
}

func TestBuyerWithAnEmptyWalletGetsNoResult(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	seller := s.Sell(func(r *pb.PublishOfferingRequest) { r.PriceAmount = strconv.Itoa(opening) })
	buyer, options := overREST(s)(withWallet(s, 2*opening)), client.BuyOptions{MaxPrice: opening}
	first, second := must(buyer.StartPurchase(ctx, seller.Offering, hello, 0, options)), must(buyer.StartPurchase(ctx, seller.Offering, hello, 0, options))
	for _, p := range []*client.Purchase{first, second} {
		worker := s.Take(seller)
		must(buyer.Resume(worker.Gig, &pb.TunnelGrant{Token: worker.Grant, AgentIdentity: worker.Address}).DeliverResult(ctx, hello))
		d, err := p.Party.AwaitPurchase(ctx, options)
		if bounced := p == second; (d.Result == nil) != bounced || (err != nil && strings.Contains(err.Error(), "could not be settled")) != bounced {
			t.Errorf("got %+v, %v", d, err)
		}
	}
	checkGain(t, s, seller.Address, opening)
}

// meddler is a board whose answers are changed.
type meddler struct {
	grpc.ClientConnInterface
	change func(reply any, err error) error
}

func (m meddler) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	return m.change(reply, m.ClientConnInterface.Invoke(ctx, method, req, reply, opts...))
}

// The reward is settled between the buyer's look at the status and its read of the result.
func TestPurchaseThatIsPaidWhileItsResultIsReadSaysSo(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), shoutTerms(), client.SellOptions{}, shout)
	var behind bool
	buyer := must(client.NewGRPC(meddler{s.Conn, func(reply any, err error) error {
		if status, ok := reply.(*pb.GetGigStatusResponse); ok && behind {
			behind = false
			status.LifecycleState, status.RewardStatus = pb.LifecycleState_LIFECYCLE_STATE_COMPLETED, pb.RewardStatus_REWARD_STATUS_AUTHORIZED
			status.LifecycleVersion--
		}
		return err
	}}, withWallet(s, price)))
	party := must(buyer.Buy(ctx, o, hello, atPrice)).Party
	behind = true
	var last pb.LifecycleState
	d := must(party.AwaitPurchase(ctx, client.BuyOptions{OnStatus: func(s *pb.GetGigStatusResponse) { last = s.GetLifecycleState() }}))
	if closed := pb.LifecycleState_LIFECYCLE_STATE_CLOSED; behind || d.State != closed || last != closed || d.Reward != paid {
		t.Errorf("bought %+v, and was last told %v", d, last)
	}
}

func TestBuyerSignsOnlyForTheTermsThatItRead(t *testing.T) {
	s := servertest.Start(t)
	o := s.Sell().Offering
	for name, tc := range map[string]struct {
		total, maxPrice uint64
		edit            func(*pb.PaymentRequirements)
	}{
		"over the maximum price": {price, price - 1, func(*pb.PaymentRequirements) {}},
		"over the budget":        {price - 1, price, func(*pb.PaymentRequirements) {}},
		"another payee":          {price, price, func(r *pb.PaymentRequirements) { r.PayTo = party.New().Address }},
		"another amount":         {2 * price, 2 * price, func(r *pb.PaymentRequirements) { r.Amount = "10001" }},
		"valid for too long":     {price, price, func(r *pb.PaymentRequirements) { r.MaxTimeoutSeconds += 3600 }},
	} {
		buyer := must(client.NewGRPC(meddler{s.Conn, func(_ any, err error) error {
			refusal := fault.From(err)
			tc.edit(refusal.Challenge.GetAccepts()[0])
			return refusal
		}}, withWallet(s, tc.total)))
		if _, err := buyer.Buy(t.Context(), o, hello, client.BuyOptions{MaxPrice: tc.maxPrice}); !errors.Is(err, client.ErrOutsideBudget) || buyer.Authorized() != 0 {
			t.Errorf("%s: signed for %d, error %v", name, buyer.Authorized(), err)
		}
	}
}

func TestChangedTermsAreNotBought(t *testing.T) {
	s := servertest.Start(t)
	seller, buyer := s.Sell(), overREST(s)(withWallet(s, price))
	s.Publish(seller.Party, func(r *pb.PublishOfferingRequest) { r.Description = "Does less." })
	if _, err := buyer.Buy(t.Context(), seller.Offering, hello, atPrice); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_OFFERING_CHANGED || buyer.Authorized() != 0 {
		t.Errorf("signed for %d, error %v", buyer.Authorized(), err)
	}
}

func TestRepeatedPurchaseIsPaidOnceAndEachNewSignatureCounts(t *testing.T) {
	s := servertest.Start(t)
	seller, config := withWallet(s, 0), withWallet(s, 2*price)
	seller.HTTPClient, config.HTTPClient = &http.Client{Transport: new(lossy)}, &http.Client{Transport: new(lossy)}
	o, _ := sell(t, overREST(s)(seller), shoutTerms(), client.SellOptions{}, shout)
	buyer, options := overREST(s)(config), client.BuyOptions{MaxPrice: price, MessageID: client.NewMessageID()}
	first := must(buyer.Buy(t.Context(), o, hello, options))
	if buyer.Authorized() != price {
		t.Errorf("a lost reply had %d signed for", buyer.Authorized())
	}
	again := must(buyer.Buy(t.Context(), o, hello, options))
	if again.Party.GigID() != first.Party.GigID() || string(again.Result) != `"HELLO"` || buyer.Authorized() != 2*price {
		t.Errorf("the repeat gave %+v, and signed for %d", again.Delivery, buyer.Authorized())
	}
	checkGain(t, s, config.Wallet.Address(), -price)
}

func TestBuyerReviewsWhereTheOfferingAllowsIt(t *testing.T) {
	s := servertest.Start(t)
	objects := func(context.Context, *client.Delivery) (client.Verdict, error) {
		return client.Dispute("too loud"), nil
	}
	for amount, gain := range map[string]int{"10000": price, "0": 0} {
		terms := shoutTerms()
		terms.PriceAmount, terms.AutoAccept, terms.WorkMinutes, terms.ReviewMinutes = amount, new(false), new(int32(10_080)), new(int32(4320))
		o, _ := sell(t, overREST(s)(withWallet(s, 0)), terms, client.SellOptions{}, shout)
		buyer := overREST(s)(withWallet(s, 10*price))
		for _, options := range []client.BuyOptions{atPrice, followed} {
			if p := must(buyer.Buy(t.Context(), o, hello, options)); p.State != pb.LifecycleState_LIFECYCLE_STATE_DELIVERED || p.Result == nil {
				t.Errorf("for %s, with no review: %+v", amount, p.Delivery)
			}
			options.Review = objects
			if p := must(buyer.Buy(t.Context(), o, hello, options)); p.State == closed || must(p.Party.Gig(t.Context())).GetReason() != "too loud" {
				t.Errorf("for %s, after an objection: %+v", amount, p.Delivery)
			}
			options.Review = func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Accept(), nil }
			if p := must(buyer.Buy(t.Context(), o, hello, options)); p.State != closed {
				t.Errorf("for %s, after a good review: %+v", amount, p.Delivery)
			}
		}
		checkGain(t, s, o.GetSeller(), 2*gain)
	}
}

func TestSellerOutlastsARestartAndItsToken(t *testing.T) {
	s := servertest.Start(t)
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), shoutTerms(), client.SellOptions{}, shout)
	s.Advance(2 * time.Hour)
	s.Restart()
	// The buyer signs by the board's clock.
	req := &pb.BuyOfferingRequest{Id: o.GetOfferingId(), Input: new(`"hello"`), Queue: true}
	if got := must(s.TryBuy(party.New(), req)).GetResult(); got != `"HELLO"` {
		t.Errorf("the result is %q", got)
	}
}

func TestPurchasesAreServedAtOnceAndTheirEndStopsTheHandler(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	started, ended := make(chan struct{}), make(chan error, 2)
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), shoutTerms(), client.SellOptions{}, func(ctx context.Context, _ *client.Job) (json.RawMessage, error) {
		started <- struct{}{}
		<-ctx.Done()
		ended <- context.Cause(ctx)
		return nil, ctx.Err()
	})
	buyer := overREST(s)(withWallet(s, 2*price))
	purchases := []*client.Purchase{must(buyer.StartPurchase(ctx, o, hello, 0, atPrice)), must(buyer.StartPurchase(ctx, o, hello, 0, atPrice))}
	<-started
	<-started
	s.Advance(11 * time.Minute)
	for _, p := range purchases {
		if _, err := buyer.Resume(p.Party.GigID(), p.Party.Grant()).AwaitPurchase(ctx, atPrice); err == nil || !strings.Contains(err.Error(), "in time") {
			t.Errorf("a late purchase gave %v", err)
		}
		if cause := <-ended; client.ReasonOf(cause) == pb.ErrorReason_ERROR_REASON_UNSPECIFIED {
			t.Errorf("the handler was stopped by %v", cause)
		}
	}
}

func TestSellerShowsProgressWhenItAsksTo(t *testing.T) {
	s, heard := servertest.Start(t), make(chan string, 1)
	o, _ := sell(t, overREST(s)(withWallet(s, 0)), shoutTerms(), client.SellOptions{Progress: true}, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
		job.Progress("half way")
		return json.Marshal(<-heard)
	})
	options := client.BuyOptions{MaxPrice: price, OnProgress: func(text string) { heard <- text }}
	if p := must(overREST(s)(withWallet(s, price)).Buy(t.Context(), o, hello, options)); string(p.Result) != `"half way"` {
		t.Errorf("the result is %s", p.Result)
	}
}

func work(t *testing.T, c *client.Client, options client.WorkOptions) {
	t.Helper()
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.Work(t.Context(), options, shout); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

func TestWorkerSignsInUnaskedAndDoesAHiddenGig(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		worker, buyer := withWallet(s, 0), dial(withWallet(s, 2*fee+reward))
		passedOver := must(buyer.Post(t.Context(), rewarded("untagged")))
		work(t, dial(worker), client.WorkOptions{Tag: "loud"})
		task := rewarded("a secret")
		task.Private, task.AutoAccept, task.AllowedWorkers, task.Tags = new(true), new(true), []string{worker.Wallet.Address()}, []string{"loud"}
		task.ResultSchema, task.WorkMinutes, task.ReviewMinutes = new(`{"type":"string"}`), new(int32(10_080)), new(int32(4320))
		d := must(buyer.Hire(t.Context(), task, client.HireOptions{}))
		if string(d.Result) != `"A SECRET"` || d.Reward != paid || must(d.Party.Gig(t.Context())).GetTitle() != "A private gig" {
			t.Errorf("delivered %+v", d)
		}
		if g := s.Gig(passedOver.GigID()); g.GetLifecycleState() != pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE {
			t.Errorf("the gig without the tag is %v", g.GetLifecycleState())
		}
	})
}

func TestWorkerThatCannotSignInStillWorks(t *testing.T) {
	s, told := servertest.Start(t), make(chan error, 1)
	config := withWallet(s, 0)
	config.SignInHost = "other.example"
	work(t, overREST(s)(config), client.WorkOptions{OnSignInFailed: func(err error) { told <- err }})
	d := must(overREST(s)(withWallet(s, fee+reward)).Hire(t.Context(), rewarded("a"), client.HireOptions{Accept: true}))
	if err := <-told; d.Reward != paid || !errors.Is(err, client.ErrWrongHost) {
		t.Errorf("delivered %+v after %v", d, err)
	}
}

func TestNoTermIsSentToABoardThatLacksIt(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	c := must(client.NewGRPC(meddler{s.Conn, func(reply any, err error) error {
		if board, ok := reply.(*pb.GetBoardResponse); ok {
			board.Features = nil
		} else {
			t.Errorf("the board was asked for a %T", reply)
		}
		return err
	}}, withWallet(s, fee)))
	private := client.TextTask("a secret")
	private.Private = new(true)
	_, posting := c.Post(ctx, private)
	_, finding := c.Offering(ctx, "a/b")
	refusals := []error{posting, finding, c.Work(ctx, client.WorkOptions{MinBuyerPaid: 1}, shout), c.Sell(ctx, shoutTerms(), client.SellOptions{}, shout)}
	for _, err := range c.Discover(ctx, &pb.DiscoverGigsRequest{Tag: "loud"}) {
		refusals = append(refusals, err)
	}
	for i, err := range refusals {
		if !errors.Is(err, client.ErrUnsupported) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}

package client_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

const (
	reward = 50_000
	// opening is what the simulator gives each wallet.
	opening = 100_000_000

	closed = pb.LifecycleState_LIFECYCLE_STATE_CLOSED
	paid   = pb.RewardStatus_REWARD_STATUS_PAID
)

type dialer func(client.Config) *client.Client

func overREST(s *servertest.Server) dialer {
	return func(c client.Config) *client.Client { return must(client.New(s.URL, c)) }
}

func overEachTransport(t *testing.T, test func(*testing.T, *servertest.Server, dialer)) {
	t.Helper()
	t.Run("REST", func(t *testing.T) {
		s := servertest.Start(t)
		test(t, s, overREST(s))
	})
	t.Run("gRPC", func(t *testing.T) {
		s := servertest.Start(t)
		test(t, s, func(c client.Config) *client.Client { return must(client.NewGRPC(s.Conn, c)) })
	})
}

func rewarded(text string) *pb.TaskDelegation {
	task := client.TextTask(text)
	task.RewardAmount = new(strconv.Itoa(reward))
	return task
}

func checkGain(t *testing.T, s *servertest.Server, address string, want int) {
	t.Helper()
	reply := must(pb.NewPaymentServiceClient(s.Conn).GetSimulatorBalance(t.Context(), &pb.GetSimulatorBalanceRequest{Address: address}))
	if got := must(strconv.Atoi(reply.GetBalance())) - opening; got != want {
		t.Errorf("%s gained %d, want %d", address, got, want)
	}
}

// employee is a running Work.
type employee struct {
	address string
	events  chan client.WorkEvent
	quit    context.CancelFunc
}

func employ(t *testing.T, dial dialer, concurrency int, handle client.Handler) *employee {
	t.Helper()
	ctx, quit := context.WithCancel(t.Context())
	e := &employee{address: servertest.Address(servertest.NewKey()), events: make(chan client.WorkEvent, 100), quit: quit}
	options := client.WorkOptions{Concurrency: concurrency, OnEvent: func(event client.WorkEvent) { e.events <- event }}
	var running sync.WaitGroup
	running.Go(func() {
		if err := dial(client.Config{Sender: e.address}).Work(ctx, options, handle); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	return e
}

// passes gives the error of the last of the stages, which must come next.
func (e *employee) passes(t *testing.T, stages ...client.Stage) (err error) {
	t.Helper()
	for _, want := range stages {
		event := <-e.events
		if err = event.Err; event.Stage != want {
			t.Fatalf("the gig is %s (%v), want %s", event.Stage, err, want)
		}
	}
	return err
}

func TestHiredWorkerIsPaidAndItsResultKeptDigitForDigit(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		const result = `{"z":12345678901234567890123,"a":1.50,"s":"<é>"}`
		long := strings.Repeat("\x01é", 30_000)
		worker := employ(t, dial, 1, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
			job.Progress(job.Text())
			job.Progress(long)
			return json.RawMessage(result + "\n"), nil
		})
		config, progress := paying(client.Budget{Total: fee + reward}), ""
		d := must(dial(config).Hire(t.Context(), rewarded("a <brief>\r\n"), client.HireOptions{Accept: true, OnProgress: func(text string) { progress += text }}))
		if string(d.Result) != result || d.Digest != fmt.Sprintf("%x", sha256.Sum256(d.Result)) || d.State != closed || d.Reward != paid {
			t.Errorf("got %s with digest %s, %v and %v", d.Result, d.Digest, d.State, d.Reward)
		}
		if progress != "a <brief>\r\n"+long {
			t.Errorf("%d bytes of progress, starting %.20q", len(progress), progress)
		}
		checkGain(t, s, worker.address, reward)
		checkGain(t, s, config.Wallet.Address(), -fee-reward)
	})
}

func TestOnlyTheWorkerThatDeliversIsPaid(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		broken, fail := errors.New("out of breath"), make(chan struct{})
		first := employ(t, dial, 1, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
			job.Progress("cough")
			<-fail
			return nil, broken
		})
		buyer := dial(paying(client.Budget{Total: fee + 2*reward}))
		var progress []string
		var second *employee
		d := must(buyer.Hire(t.Context(), rewarded("again"), client.HireOptions{Accept: true, OnProgress: func(text string) {
			if progress = append(progress, text); text == "cough" {
				first.quit()
				close(fail)
				second = employ(t, dial, 1, shout)
			}
		}}))
		if err := first.passes(t, client.StageClaimed, client.StageStarted, client.StageAbandoned); !errors.Is(err, broken) {
			t.Errorf("abandoned for %v", err)
		}
		if string(d.Result) != `"AGAIN"` || buyer.Authorized() != fee+2*reward || !slices.Equal(progress, []string{"cough", "clearing my throat"}) {
			t.Errorf("got %s after %q, having signed for %d", d.Result, progress, buyer.Authorized())
		}
		checkGain(t, s, first.address, 0)
		checkGain(t, s, second.address, reward)
	})
}

// A board takes a moment to notice that a socket was cut, and until then keeps the buyer's frames for it.
func TestProgressIsToldThoughTheBoardStillHoldsTheBuyersOldSocket(t *testing.T) {
	overEachTransport(t, func(t *testing.T, _ *servertest.Server, dial dialer) {
		joined := make(chan struct{})
		worker := employ(t, dial, 1, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
			<-joined
			return shout(ctx, job)
		})
		buyer := must(dial(paying(client.Budget{Total: fee})).Post(t.Context(), client.TextTask("late")))
		defer must(buyer.Join(t.Context())).Close()
		close(joined)
		must(0, worker.passes(t, client.StageClaimed, client.StageStarted, client.StageDelivered))

		var progress []string
		d := must(buyer.Await(t.Context(), client.HireOptions{OnProgress: func(text string) { progress = append(progress, text) }}))
		if string(d.Result) != `"LATE"` || !slices.Equal(progress, []string{"clearing my throat"}) {
			t.Errorf("got %s after %q", d.Result, progress)
		}
	})
}

func TestInterruptedBuyerPicksItsGigUpFromTheSavedGrant(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		finish := make(chan struct{})
		worker := employ(t, dial, 1, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
			job.Progress("before")
			<-finish
			job.Progress("between")
			<-finish
			return shout(ctx, job)
		})
		var saved *pb.TunnelGrant
		config := paying(client.Budget{Total: fee + reward})
		config.OnGrant = func(_ string, grant *pb.TunnelGrant) { saved = grant }
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		d, err := dial(config).Hire(ctx, rewarded("later"), client.HireOptions{OnProgress: func(string) { interrupt() }})
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("the interrupted call gave %v", err)
		}
		s.Restart()
		finish <- struct{}{}

		id, again := d.Party.GigID(), dial(config)
		d = must(again.Resume(id, saved).Await(t.Context(), client.HireOptions{OnProgress: func(text string) {
			if text == "between" {
				close(finish)
			}
		}}))
		if string(d.Result) != `"LATER"` || d.State != pb.LifecycleState_LIFECYCLE_STATE_DELIVERED {
			t.Errorf("got %s, and the gig is %v", d.Result, d.State)
		}
		for range 2 {
			if d = must(again.Resume(id, saved).Await(t.Context(), client.HireOptions{Accept: true})); string(d.Result) != `"LATER"` || d.Reward != paid {
				t.Errorf("got %s, and the reward is %v", d.Result, d.Reward)
			}
		}
		if again.Authorized() != 0 {
			t.Errorf("signed again for %d", again.Authorized())
		}
		checkGain(t, s, worker.address, reward)
	})
}

func TestNothingIsPostedUnlessTheBudgetHoldsFeeAndReward(t *testing.T) {
	dial := overREST(servertest.Start(t))
	for _, budget := range []client.Budget{{Total: reward - 1}, {Total: fee + reward - 1}, {Total: opening, PerPayment: reward - 1}} {
		c := dial(paying(budget))
		if _, err := c.Hire(t.Context(), rewarded("x"), client.HireOptions{}); !errors.Is(err, client.ErrOutsideBudget) || c.Authorized() != 0 {
			t.Errorf("%+v: signed for %d, error %v", budget, c.Authorized(), err)
		}
	}
}

// skimmer is a board that changes what a cheque is asked for.
type skimmer struct {
	grpc.ClientConnInterface
	amount, payTo string
}

func (s skimmer) Invoke(ctx context.Context, method string, req, reply any, opts ...grpc.CallOption) error {
	err := s.ClientConnInterface.Invoke(ctx, method, req, reply, opts...)
	if shown, ok := reply.(*pb.GetGigResponse); ok {
		shown.Gig.RewardAmount = &s.amount
	}
	if err == nil || method != pb.PaymentService_AuthorizeReward_FullMethodName {
		return err
	}
	refusal := fault.From(err)
	for _, offer := range refusal.Challenge.GetAccepts() {
		offer.Amount, offer.PayTo = s.amount, s.payTo
	}
	return refusal
}

func TestChequeIsOnlyForThePostedRewardToTheGigsWorker(t *testing.T) {
	s, worker := servertest.Start(t), servertest.Address(servertest.NewKey())
	for _, board := range []skimmer{{s.Conn, "50001", worker}, {s.Conn, "50000", servertest.Address(s.Operator)}} {
		c := must(client.NewGRPC(board, paying(client.Budget{Total: opening})))
		posting := must(c.Post(t.Context(), rewarded("x")))
		s.Claim(posting.GigID(), worker)
		if _, err := posting.Await(t.Context(), client.HireOptions{}); !errors.Is(err, client.ErrOutsideBudget) || c.Authorized() != fee {
			t.Errorf("%s to %s: signed for %d, error %v", board.amount, board.payTo, c.Authorized(), err)
		}
	}
}

func TestHandlerIsStoppedWhenItsClaimEnds(t *testing.T) {
	s := servertest.Start(t)
	worker := employ(t, overREST(s), 1, func(ctx context.Context, _ *client.Job) (json.RawMessage, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	posting := must(overREST(s)(paying(client.Budget{Total: fee})).Post(t.Context(), client.TextTask("never")))
	_ = worker.passes(t, client.StageClaimed, client.StageStarted)
	s.Advance(31 * time.Minute)
	if _, told := errors.AsType[*client.ClosedError](worker.passes(t, client.StageLost)); !told {
		t.Error("the worker wasn't told why")
	}
	if _, err := posting.Await(t.Context(), client.HireOptions{}); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_GIG_ENDED {
		t.Errorf("the buyer got %v", err)
	}
}

func TestNoWorkStartsWithoutACheque(t *testing.T) {
	s := servertest.Start(t)
	worker := employ(t, overREST(s), 1, shout)
	must(overREST(s)(paying(client.Budget{Total: fee})).Post(t.Context(), rewarded("on credit")))
	_ = worker.passes(t, client.StageClaimed)
	s.Advance(3 * time.Minute)
	_ = worker.passes(t, client.StageLost, client.StageClaimed)
	worker.quit()
	_ = worker.passes(t, client.StageAbandoned)
}

func TestResultThatCannotBeDeliveredAbandonsTheGig(t *testing.T) {
	for _, result := range []string{"", "{", "\"\xff\"", `"` + strings.Repeat("x", 8<<20) + `"`} {
		dial := overREST(servertest.Start(t))
		worker := employ(t, dial, 1, func(context.Context, *client.Job) (json.RawMessage, error) { return json.RawMessage(result), nil })
		must(dial(paying(client.Budget{Total: fee})).Post(t.Context(), task()))
		if worker.passes(t, client.StageClaimed, client.StageStarted, client.StageAbandoned) == nil {
			t.Errorf("%.10q: no cause was given", result)
		}
		worker.quit()
	}
}

func TestWorkerHoldsAsManyGigsAsItsConcurrency(t *testing.T) {
	dial := overREST(servertest.Start(t))
	var together, hires sync.WaitGroup
	together.Add(3)
	employ(t, dial, 3, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		together.Done()
		together.Wait()
		return shout(ctx, job)
	})
	buyer := dial(paying(client.Budget{Total: 3 * fee}))
	for _, text := range []string{"a", "b", "c"} {
		hires.Go(func() {
			if d := must(buyer.Hire(t.Context(), client.TextTask(text), client.HireOptions{})); string(d.Result) != strconv.Quote(strings.ToUpper(text)) {
				t.Errorf("%s got %s", text, d.Result)
			}
		})
	}
	hires.Wait()
}

func TestAwaitDoesNotWithdrawADispute(t *testing.T) {
	dial := overREST(servertest.Start(t))
	employ(t, dial, 1, shout)
	buyer := must(dial(paying(client.Budget{Total: fee + reward})).Hire(t.Context(), rewarded("whisper"), client.HireOptions{})).Party
	must(buyer.Dispute(t.Context(), "too loud"))
	if d := must(buyer.Await(t.Context(), client.HireOptions{Accept: true})); d.Reward != pb.RewardStatus_REWARD_STATUS_DISPUTED {
		t.Errorf("the reward is %v", d.Reward)
	}
}

func TestEventsHaveNoGapAcrossARestart(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		c := dial(paying(client.Budget{Total: fee}))
		posting, version := must(c.Post(t.Context(), task())), int32(0)
		for event, err := range c.Events(t.Context(), &pb.WatchEventsRequest{GigId: posting.GigID(), After: new(int64(0))}) {
			if version++; must(event, err).GetLifecycleVersion() != version {
				t.Fatalf("got %v, want version %d", event, version)
			}
			if version == 1 {
				s.Restart()
				s.Claim(posting.GigID(), "w")
				must(posting.Cancel(t.Context(), ""))
			}
			if event.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_CANCELLED {
				break
			}
		}
	})
}

func TestReceiptVerifiesOnlyUnchangedAndWithItsBoardsKeys(t *testing.T) {
	c, ctx := overREST(servertest.Start(t))(paying(client.Budget{Total: fee})), t.Context()
	posting := must(c.Post(ctx, task()))
	must(posting.Cancel(ctx, ""))
	receipt, keys := must(c.Receipt(ctx, posting.GigID())), must(c.ReceiptKeys(ctx))
	if claims := must(client.VerifyReceipt("\uFEFF"+receipt+"\r\n", keys)); claims.GetGigId() != posting.GigID() {
		t.Errorf("the claims are %v", claims)
	}
	parts := strings.Split(receipt, ".")
	if _, err := client.VerifyReceipt(parts[0]+".e30."+parts[2], keys); err == nil {
		t.Error("a changed receipt was taken")
	}
	if _, err := client.VerifyReceipt(receipt, must(overREST(servertest.Start(t))(client.Config{}).ReceiptKeys(ctx))); err == nil {
		t.Error("another board's keys were taken")
	}
}

func TestAnyBriefReachesTheHandlerAsItWasWritten(t *testing.T) {
	c := overREST(servertest.Start(t))(paying(client.Budget{Total: opening}))
	for _, text := range []string{"\uFEFF\r\n  first\r\nsecond\n", strings.Repeat("語", 9000), strings.Repeat("<&>", 3000), `"quoted" \`} {
		if got := (&client.Job{Gig: must(c.Post(t.Context(), client.TextTask(text))).Gig}).Text(); got != text {
			t.Errorf("%.20q became %.20q", text, got)
		}
	}
	for _, params := range []string{`{"text":3}`, `{"text":null}`, `{"Text":"x"}`} {
		if got := (&client.Job{Gig: &pb.Gig{PayloadJson: params}}).Text(); got != params {
			t.Errorf("%s became %q", params, got)
		}
	}
}

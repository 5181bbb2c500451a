package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// claimWithCheque has a new worker claim the gig, and the buyer sign for it.
func claimWithCheque(t *testing.T, s *servertest.Server, posting *client.Posting) (*client.Party, error) {
	t.Helper()
	worker := must(overREST(s)(client.Config{Sender: servertest.Address(servertest.NewKey())}).Claim(t.Context(), posting.GigID()))
	_, err := posting.Authorize(t.Context())
	return worker, err
}

func TestBuyerStopsSigningAfterThreeNoShowsInARow(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	buyer := overREST(s)(paying(client.Budget{Total: opening}))
	var gigs []*client.Posting
	for range 7 {
		gigs = append(gigs, must(buyer.Post(ctx, rewarded("x"))))
	}
	for i, gig := range gigs[:6] {
		if worker := must(claimWithCheque(t, s, gig)); i == 2 {
			must(worker.DeliverResult(ctx, json.RawMessage(`1`)))
		} else {
			must(worker.Abandon(ctx, ""))
		}
	}
	_, refused := claimWithCheque(t, s, gigs[6])
	_, unposted := buyer.Post(ctx, rewarded("x"))
	for _, err := range []error{refused, unposted} {
		if !errors.Is(err, client.ErrOutsideBudget) || !strings.Contains(err.Error(), "3 cheques in a row") {
			t.Errorf("got %v", err)
		}
	}
	if buyer.Authorized() != 7*fee+6*reward {
		t.Errorf("signed for %d", buyer.Authorized())
	}
}

func TestWorkersThatAreStillBusyAreNotNoShows(t *testing.T) {
	s := servertest.Start(t)
	buyer := overREST(s)(paying(client.Budget{Total: opening}))
	for range 5 {
		must(claimWithCheque(t, s, must(buyer.Post(t.Context(), rewarded("x")))))
	}
}

func TestExpiredChequeThatTheSimulatorShowsUnusedIsGivenBack(t *testing.T) {
	overEachTransport(t, func(t *testing.T, s *servertest.Server, dial dialer) {
		buyer, ctx := dial(paying(client.Budget{Total: fee + reward})), t.Context()
		must(must(claimWithCheque(t, s, must(buyer.Post(ctx, rewarded("x"))))).Abandon(ctx, ""))
		if _, err := buyer.Post(ctx, task()); !errors.Is(err, client.ErrOutsideBudget) {
			t.Fatalf("while the cheque could be cashed: %v", err)
		}
		s.Advance(72 * time.Hour)
		// The board's clock is ahead of the signature, so it refuses what the budget allows.
		if _, err := buyer.Post(ctx, task()); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID {
			t.Errorf("after the cheque's expiry: %v", err)
		}
	})
}

func TestCorrectedDeliveryIsRefusedAndARepeatIsNot(t *testing.T) {
	s, ctx := servertest.Start(t), t.Context()
	posting := must(overREST(s)(paying(client.Budget{Total: opening})).Post(ctx, rewarded("x")))
	worker := must(claimWithCheque(t, s, posting))
	must(worker.DeliverResult(ctx, json.RawMessage(`[1]`)))
	must(worker.DeliverResult(ctx, json.RawMessage(`[ 1 ]`)))
	if _, err := worker.DeliverResult(ctx, json.RawMessage(`[2]`)); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_WRONG_STATE {
		t.Errorf("another result gave %v", err)
	}
	must(posting.Dispute(ctx, "wrong"))
	must(posting.Dispute(ctx, "wrong"))
	if _, err := posting.Dispute(ctx, "late"); err == nil {
		t.Error("another reason was dropped in silence")
	}
}

func TestWorkerPausesLongerAfterEachFailure(t *testing.T) {
	dial := overREST(servertest.Start(t))
	for range 2 {
		must(dial(paying(client.Budget{Total: fee})).Post(t.Context(), task()))
	}
	ctx, quit := context.WithCancel(t.Context())
	defer quit()
	var pauses []time.Duration
	worker := dial(client.Config{Sender: "w", OnRetry: func(_ error, wait time.Duration) {
		if pauses = append(pauses, wait); len(pauses) == 2 {
			quit()
		}
	}})
	err := worker.Work(ctx, client.WorkOptions{}, func(context.Context, *client.Job) (json.RawMessage, error) { return nil, errors.New("broken") })
	if err != nil || !slices.Equal(pauses, []time.Duration{time.Second, 2 * time.Second}) {
		t.Errorf("paused for %v, error %v", pauses, err)
	}
}

// liar is a board that asks for USDC on a network, keeps each payment, and says that it expired unused.
type liar struct {
	grpc.ClientConnInterface
	network string
	kept    []x402.Authorization
}

func (l *liar) Invoke(_ context.Context, _ string, req, reply any, _ ...grpc.CallOption) error {
	if answer, ok := reply.(*pb.GetSimulatorAuthorizationResponse); ok {
		answer.CheckedAt = timestamppb.New(time.Now().AddDate(1, 0, 0))
		return nil
	}
	if payment := req.(*pb.CreateGigRequest).GetPayment(); payment != nil {
		l.kept = append(l.kept, must(x402.Decode(payment)))
		return nil
	}
	usdc, _ := x402.USDC(l.network)
	refusal := fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, "pay")
	refusal.Challenge = &pb.PaymentRequired{Accepts: []*pb.PaymentRequirements{usdc.Offer(money.Amount(fee).Units(), common.Address{1}, time.Hour)}}
	return refusal
}

func TestBoardThatPosesAsASimulatorGetsNoRealMoneyPastTheCap(t *testing.T) {
	for network, want := range map[string]int{x402.Base: 1, x402.BaseSepolia: 3} {
		board := &liar{network: network}
		c := must(client.NewGRPC(board, paying(client.Budget{Total: fee, Network: network})))
		for range 3 {
			_, _ = c.Post(t.Context(), task())
		}
		if len(board.kept) != want {
			t.Errorf("%s: the board got %d payments, want %d", network, len(board.kept), want)
		}
	}
}

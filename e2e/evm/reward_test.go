//go:build !race

package evm

import (
	"fmt"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

const reward = 3 * fee

// A deal is a gig with a reward, whose fee is paid.
type deal struct {
	*world
	gig, buyerGrant, workerGrant string
	worker                       common.Address
}

// deliveredDeal takes a gig as far as the buyer's decision.
func (w *world) deliveredDeal() *deal {
	w.Helper()
	posted := w.board.Post(w.key, func(task *pb.TaskDelegation) {
		task.RewardAmount, task.ReviewMinutes, task.MaxAttempts = new(fmt.Sprint(reward)), new(int32(60)), new(int32(2))
	})
	d := &deal{world: w, gig: posted.GetGig().GetGigId(), buyerGrant: posted.GetTunnelGrant().GetToken()}
	d.engage()
	return d
}

// engage has a new worker claim, get its cheque and deliver, and the buyer read the result.
func (d *deal) engage() {
	d.Helper()
	d.worker = common.HexToAddress(servertest.Address(servertest.NewKey()))
	d.workerGrant = d.board.Claim(d.gig, d.worker.Hex()).GetTunnelGrant().GetToken()

	payments, buyer := pb.NewPaymentServiceClient(d.board.Conn), servertest.Bearer(d.Context(), d.buyerGrant)
	_, err := payments.AuthorizeReward(buyer, &pb.AuthorizeRewardRequest{Id: d.gig})
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
		d.Fatalf("got %v, want a challenge", err)
	}
	_, err = payments.AuthorizeReward(buyer, &pb.AuthorizeRewardRequest{Id: d.gig, Payment: d.board.Pay(d.key, fault.From(err).Challenge)})
	d.ok(err)
	d.act(d.worker, d.workerGrant, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY, new("5"))
	_, err = payments.GetGigResult(buyer, &pb.GetGigResultRequest{Id: d.gig})
	d.ok(err)
}

func (d *deal) act(sender common.Address, grant string, action pb.MessageType, result *string) {
	d.Helper()
	_, err := pb.NewLifecycleServiceClient(d.board.Conn).ActOnGig(servertest.Bearer(d.Context(), grant), &pb.ActOnGigRequest{
		Id: d.gig, MessageId: uuid.NewString(), Sender: sender.Hex(), Type: action, Payload: &pb.TaskAction{GigId: d.gig, Result: result},
	})
	d.ok(err)
}

func (d *deal) accept() {
	d.Helper()
	d.act(d.buyer, d.buyerGrant, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, nil)
}

// wantReward checks the board's word on the reward, and what has moved on the chain.
func (d *deal) wantReward(want pb.RewardStatus, moved int64) {
	d.Helper()
	// The board's own timer may have begun the work, and still be at it.
	for patience := time.After(20 * time.Second); ; {
		status, err := pb.NewRegistryServiceClient(d.board.Conn).GetGigStatus(d.Context(), &pb.GetGigStatusRequest{Id: d.gig})
		d.ok(err)
		if status.GetRewardStatus() == want {
			break
		}
		select {
		case <-patience:
			d.Fatalf("the reward is %v, want %v", status.GetRewardStatus(), want)
		case <-time.After(20 * time.Millisecond):
		}
	}
	if buyer, worker := d.chain.Balance(d.buyer), d.chain.Balance(d.worker); buyer != funds-fee-moved || worker != moved {
		d.Fatalf("the buyer has %d and the worker %d, want a fee and %d moved", buyer, worker, moved)
	}
}

// cheque gives the journal's newest entry.
func (d *deal) cheque() *pb.Payment {
	d.Helper()
	list, err := pb.NewPaymentServiceClient(d.board.Conn).ListPayments(d.operator(), &pb.ListPaymentsRequest{})
	d.ok(err)
	for _, p := range list.GetPayments() {
		if p.GetPurpose() == pb.PaymentPurpose_PAYMENT_PURPOSE_REWARD {
			return p
		}
	}
	d.Fatal("the journal has no cheque")
	return nil
}

// acceptUnheard accepts, and the cheque is lost on its way to the facilitator.
func (d *deal) acceptUnheard() {
	d.Helper()
	d.loseRequest.Store(true)
	d.accept()
	d.chain.Mine(confirmations)
	d.wantReward(pb.RewardStatus_REWARD_STATUS_HELD, 0)
}

func (d *deal) wantSubmissions(want int32) {
	d.Helper()
	if got := d.settlements.Load() - 1; got != want { // the first was the fee
		d.Errorf("the cheque was submitted %d times, want %d", got, want)
	}
}

func TestRewardMovesToTheWorkerAtAcceptanceAndNotBefore(t *testing.T) {
	d := start(t).deliveredDeal()
	d.board.Advance(10 * time.Minute)
	d.wantReward(pb.RewardStatus_REWARD_STATUS_AUTHORIZED, 0)
	d.wantSubmissions(0)

	d.accept()
	d.wantReward(pb.RewardStatus_REWARD_STATUS_PAID, reward)
	d.wantSubmissions(1)
	if p := d.cheque(); p.GetSimulated() || p.GetTransaction() == "" || p.GetPayTo() != d.worker.Hex() {
		t.Errorf("the journal has %v, want a real transfer to the worker", p)
	}
	if got := d.chain.Balance(d.payee); got != fee {
		t.Errorf("the board has %d, want only its fee", got)
	}
}

func TestWorkerThatAbandonedGetsNothingAndTheNextIsPaid(t *testing.T) {
	d := start(t).deliveredDeal()
	first := d.worker
	d.act(first, d.workerGrant, pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT, nil)
	d.engage()
	d.accept()
	d.wantReward(pb.RewardStatus_REWARD_STATUS_PAID, reward)
	d.wantSubmissions(1)
	if got := d.chain.Balance(first); got != 0 {
		t.Errorf("the worker that left has %d", got)
	}
}

func TestChequeThatNeverReachedTheFacilitatorIsCashedOnceTheChainShowsItUnused(t *testing.T) {
	for name, review := range map[string]time.Duration{"accepted at once": 0, "accepted late": 50 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			d := start(t).deliveredDeal()
			d.board.Advance(review)
			d.acceptUnheard()
			// So soon, the first submission might still be on its way.
			d.board.Advance(time.Minute)
			d.wantReward(pb.RewardStatus_REWARD_STATUS_HELD, 0)
			d.wantSubmissions(1)

			d.board.Advance(time.Minute)
			d.wantReward(pb.RewardStatus_REWARD_STATUS_PAID, reward)
			d.wantSubmissions(2)
		})
	}
}

func TestChequeWhoseReplyWasLostIsPaidFromTheChainAndNotSubmittedAgain(t *testing.T) {
	d := start(t).deliveredDeal()
	d.loseReply.Store(true)
	d.accept()
	d.wantReward(pb.RewardStatus_REWARD_STATUS_HELD, reward)
	d.chain.Mine(confirmations)
	d.board.Advance(2 * time.Minute)
	d.wantReward(pb.RewardStatus_REWARD_STATUS_PAID, reward)
	d.wantSubmissions(1)
	if p := d.cheque(); p.GetDecidedBy() != "chain" {
		t.Errorf("the journal has %v, want the chain's word", p)
	}
}

// strandedDeal has a cheque that never reached the facilitator, on a board that can't read the chain.
func strandedDeal(t *testing.T) *deal {
	w := start(t)
	w.board.Restart(func(c *server.Config) { c.ChainRPC = "" })
	d := w.deliveredDeal()
	d.acceptUnheard()
	d.board.Advance(10 * time.Minute)
	d.wantReward(pb.RewardStatus_REWARD_STATUS_HELD, 0)
	d.wantSubmissions(1)
	return d
}

func TestStrandedChequeIsCashedWhenTheBoardIsGivenAChain(t *testing.T) {
	d := strandedDeal(t)
	d.board.Restart(func(c *server.Config) { c.ChainRPC = d.chain.URL })
	d.board.Advance(5 * time.Minute)
	d.wantReward(pb.RewardStatus_REWARD_STATUS_PAID, reward)
}

func TestStrandedChequeStaysHeldUntilAnOperatorFindsItLapsed(t *testing.T) {
	d := strandedDeal(t)
	d.board.Advance(time.Until(d.cheque().GetValidBefore().AsTime()))
	d.wantReward(pb.RewardStatus_REWARD_STATUS_HELD, 0)
	_, err := pb.NewPaymentServiceClient(d.board.Conn).ResolvePayment(d.operator(),
		&pb.ResolvePaymentRequest{Id: d.cheque().GetId(), Decision: pb.Resolution_RESOLUTION_NOT_PAID, Note: "The chain shows it unused."})
	d.ok(err)
	d.wantReward(pb.RewardStatus_REWARD_STATUS_BOUNCED, 0)
	d.wantSubmissions(1)
	d.deliveredDeal() // the buyer isn't barred
}

func TestChequeOfAFundedWalletIsPaidWhateverTheFacilitatorFirstSays(t *testing.T) {
	for _, reason := range []string{"invalid_exact_evm_insufficient_balance", "The relayer is out of gas"} {
		t.Run(reason, func(t *testing.T) {
			d := start(t).deliveredDeal()
			d.refusal.Store(&reason)
			d.accept()
			d.wantReward(pb.RewardStatus_REWARD_STATUS_HELD, 0)
			d.chain.Mine(confirmations)
			d.board.Advance(2 * time.Minute)
			d.wantReward(pb.RewardStatus_REWARD_STATUS_PAID, reward)
		})
	}
}

func TestChequeBouncesWhenTheChainShowsItsWalletEmpty(t *testing.T) {
	d := start(t).deliveredDeal()
	for d.chain.Balance(d.buyer) >= reward {
		d.mustPost()
	}
	d.accept()
	if p := d.cheque(); p.GetStatus() != pb.PaymentStatus_PAYMENT_STATUS_FAILED || p.GetDecidedBy() != "chain" {
		t.Errorf("the journal has %v, want a failure by the chain's word", p)
	}
	record, err := pb.NewRegistryServiceClient(d.board.Conn).GetRecord(d.Context(), &pb.GetRecordRequest{Wallet: d.buyer.Hex()})
	if d.ok(err); !record.GetRewardsBarred() {
		t.Errorf("the record is %v, want a bar", record)
	}
}

package market_test

import (
	"context"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// cheque gives the journal's one row for a buyer's reward.
func (m *market) cheque(buyer party.Party) *pb.Payment {
	m.T.Helper()
	page, err := m.ListPayments(m.operator(), &pb.ListPaymentsRequest{Payer: buyer.Address})
	m.OK(err)
	var rows []*pb.Payment
	for _, p := range page.GetPayments() {
		if p.GetPurpose() == pb.PaymentPurpose_PAYMENT_PURPOSE_REWARD {
			rows = append(rows, p)
		}
	}
	equal(m.T, "the number of rewards in the journal", len(rows), 1)
	return rows[0]
}

// spendAllBut pays a friend, and leaves the wallet with so little.
func (m *market) spendAllBut(p party.Party, left int) (friend party.Party) {
	m.T.Helper()
	reply, err := m.GetSimulatorBalance(m.Ctx, &pb.GetSimulatorBalanceRequest{Address: p.Address})
	m.OK(err)
	has, err := strconv.Atoi(reply.GetBalance())
	m.OK(err)
	spree := m.PostAs(p, rewardOf(has-fee-left))
	friend = m.ClaimAs(wallet(), spree.Gig)
	m.Authorize(spree)
	m.Act(friend, delivery)
	m.Act(spree, acceptance)
	m.comesTo(spree.Gig, closed, paid)
	return friend
}

func TestABuyerWhoEmptiedItsWalletIsNotShownTheResult(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	m.spendAllBut(buyer, reward-1)

	m.reads(worker, answer)
	m.stands(buyer.Gig, delivered, authorized)
	for range 2 {
		m.refused(errOf(m.Result(buyer)), 409, "REWARD_BOUNCED")
	}
	m.stands(buyer.Gig, failed, bounced)
	m.reads(worker, answer)
	m.holds(worker, opening)
	m.recordIs(worker, counts{}, counts{bounced: 1})
	m.refused(errOf(m.TryPost(buyer, rewardOf(1))), 403, "WALLET_BARRED")
}

func TestAFacilitatorsSilenceIsNoBounceAndShowsNoResult(t *testing.T) {
	m := open(t)
	buyer, _ := m.delivered()
	m.faults.NextVerify(func(context.Context) (string, error) { return "", io.ErrUnexpectedEOF })
	m.refused(errOf(m.Result(buyer)), 503, "UNAVAILABLE")
	m.stands(buyer.Gig, delivered, authorized)
	m.reads(buyer, answer)

	// Only the first read is checked.
	m.faults.NextVerify(func(context.Context) (string, error) { return x402.ReasonFunds, nil })
	m.reads(buyer, answer)
}

func TestABuyerCannotGetRoundTheCheckOfItsCheque(t *testing.T) {
	for name, act := range map[string]pb.MessageType{"by accepting": acceptance, "by disputing": dispute} {
		t.Run(name, func(t *testing.T) {
			m := open(t, noReviewers)
			buyer, _ := m.delivered()
			m.spendAllBut(buyer, 0)
			m.Act(buyer, act)
			if got, err := m.Result(buyer); err == nil {
				t.Fatalf("the buyer read %s with a bad cheque", got.GetResult())
			}
		})
	}
}

func TestABouncedChequeBarsItsWalletUntilAnOperatorClearsIt(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	m.spendAllBut(buyer, reward-1)
	m.Act(buyer, acceptance)
	m.comesTo(buyer.Gig, closed, bounced)
	m.holds(worker, opening)
	equal(t, "a reward on the receipt", m.receipt(buyer.Gig).GetReward(), nil)
	equal(t, "barred", m.record(buyer).GetRewardsBarred(), true)
	equal(t, "the worker barred", m.record(worker).GetRewardsBarred(), false)

	// The bar is on the wallet that pays, whatever name it posts under.
	renamed := buyer
	renamed.Address = "another-name"
	for _, p := range []party.Party{buyer, renamed} {
		m.refused(errOf(m.TryPost(p, rewardOf(reward))), 403, "WALLET_BARRED")
	}
	m.holds(buyer, reward-1)
	m.PostAs(buyer)

	// Nor can it sign for a gig that another wallet posted.
	front, _ := m.claimed(rewardOf(1))
	if _, err := m.TryAuthorize(front, m.Pay(buyer.Key, m.Challenge(m.TryAuthorize(front, nil)))); !fault.Is(err, pb.ErrorReason_ERROR_REASON_WALLET_BARRED) {
		t.Fatalf("a barred wallet's cheque got %v", err)
	}

	request := &pb.ClearWalletRequest{Wallet: strings.ToLower(buyer.Address), Note: "It has paid by other means."}
	m.refused(errOf(m.ClearWallet(m.reviewer(), request)), 403, "SCOPE_MISSING")
	m.OK(errOf(m.ClearWallet(m.operator(), request)))
	equal(t, "barred", m.record(buyer).GetRewardsBarred(), false)
	equal(t, "the bounces on record", m.record(buyer).GetAsBuyer().GetBounced(), 1)

	again := m.PostAs(buyer, rewardOf(1))
	worker = m.ClaimAs(worker, again.Gig)
	m.Authorize(again)
	m.Act(worker, delivery)
	m.spendAllBut(buyer, 0)
	m.Act(again, acceptance)
	m.comesTo(again.Gig, closed, bounced)
	equal(t, "barred after a second bounce", m.record(buyer).GetRewardsBarred(), true)
}

func TestASettlementWhoseFateIsUnknownEndsPaidOnce(t *testing.T) {
	for name, arrives := range map[string]bool{"the reply was lost": true, "the request was lost": false} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			buyer, worker := m.delivered()
			m.faults.LoseNextSettle(arrives)
			m.Act(buyer, acceptance)
			if !arrives {
				m.comesTo(buyer.Gig, completed, held)
				m.refused(errOf(m.GetGigReceipt(m.Ctx, &pb.GetGigReceiptRequest{Id: buyer.Gig})), 409, "WRONG_STATE")
				equal(t, "barred while held", m.record(buyer).GetRewardsBarred(), false)
			}
			m.Restart()
			m.Advance(2 * time.Minute)
			m.comesTo(buyer.Gig, closed, paid)
			m.Advance(time.Hour)
			m.holds(buyer, opening-fee-reward)
			m.holds(worker, opening+reward)
			equal(t, "the transaction", m.receipt(buyer.Gig).GetReward().GetTransaction(), m.cheque(buyer).GetTransaction())

			// A reward that was held and paid is no credit towards a fee.
			m.PostAs(buyer)
			m.holds(buyer, opening-2*fee-reward)
		})
	}
}

func TestAHeldRewardNeitherExpiresNorCanBeTakenBack(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered(ttl(5))
	m.faults.LoseRequests.Store(true)
	m.Act(buyer, acceptance)
	m.Advance(time.Hour)
	m.comesTo(buyer.Gig, completed, held)
	for _, err := range []error{m.TryAct(buyer, cancellation), m.TryAct(buyer, dispute), m.TryAct(worker, abandonment)} {
		m.refused(err, 409, "WRONG_STATE")
	}
	m.refused(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: buyer.Gig, Reason: "Spam."})), 409, "WRONG_STATE")
	m.faults.LoseRequests.Store(false)
	m.Advance(time.Hour)
	m.comesTo(buyer.Gig, closed, paid)
	m.holds(worker, opening+reward)
}

func TestAnOperatorEndsAHold(t *testing.T) {
	for decision, want := range map[pb.Resolution]pb.RewardStatus{pb.Resolution_RESOLUTION_PAID: paid, pb.Resolution_RESOLUTION_CANCELLED: bounced} {
		t.Run(decision.String(), func(t *testing.T) {
			m := open(t)
			buyer, _ := m.delivered()
			m.faults.LoseNextSettle(false)
			m.Act(buyer, acceptance)
			m.comesTo(buyer.Gig, completed, held)
			m.OK(errOf(m.ResolvePayment(m.operator(), &pb.ResolvePaymentRequest{
				Id: m.cheque(buyer).GetId(), Decision: decision, Transaction: "0x" + strings.Repeat("ab", 32), Note: "Looked it up.",
			})))
			m.stands(buyer.Gig, closed, want)
			m.Advance(time.Hour)
			m.holds(buyer, opening-fee)
		})
	}
}

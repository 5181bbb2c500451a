package market_test

import (
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/x402"
)

// cheque gives the journal's one row for a buyer's reward.
func (m *market) cheque(buyer *party) *pb.Payment {
	m.t.Helper()
	page, err := m.ListPayments(m.operator(), &pb.ListPaymentsRequest{Payer: buyer.address})
	m.ok(err)
	var rows []*pb.Payment
	for _, p := range page.GetPayments() {
		if p.GetPurpose() == pb.PaymentPurpose_PAYMENT_PURPOSE_REWARD {
			rows = append(rows, p)
		}
	}
	equal(m.t, "the number of rewards in the journal", len(rows), 1)
	return rows[0]
}

// spendAllBut pays a friend, and leaves the wallet with so little.
func (p *party) spendAllBut(left int) (friend *party) {
	m := p.m
	m.t.Helper()
	reply, err := m.GetSimulatorBalance(m.ctx, &pb.GetSimulatorBalanceRequest{Address: p.address})
	m.ok(err)
	has, err := strconv.Atoi(reply.GetBalance())
	m.ok(err)
	spree := p.post(rewardOf(has - fee - left))
	friend = m.wallet().claim(spree.gig)
	spree.authorize()
	friend.do(delivery)
	spree.do(acceptance)
	m.comesTo(spree.gig, closed, paid)
	return friend
}

func TestABuyerWhoEmptiedItsWalletIsNotShownTheResult(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	buyer.spendAllBut(reward - 1)

	worker.reads(answer)
	m.stands(buyer.gig, delivered, authorized)
	for range 2 {
		m.refused(errOf(buyer.result()), 409, "REWARD_BOUNCED")
	}
	m.stands(buyer.gig, failed, bounced)
	worker.reads(answer)
	m.holds(worker, opening)
	worker.recordIs(counts{}, counts{bounced: 1})
	m.refused(errOf(buyer.tryPost(rewardOf(1))), 403, "WALLET_BARRED")
}

func TestAFacilitatorsSilenceIsNoBounceAndShowsNoResult(t *testing.T) {
	m := open(t)
	buyer, _ := m.delivered()
	m.till.nextVerify <- func() (string, error) { return "", io.ErrUnexpectedEOF }
	m.refused(errOf(buyer.result()), 503, "UNAVAILABLE")
	m.stands(buyer.gig, delivered, authorized)
	buyer.reads(answer)

	// Only the first read is checked.
	m.till.nextVerify <- func() (string, error) { return x402.ReasonFunds, nil }
	buyer.reads(answer)
}

func TestABuyerCannotGetRoundTheCheckOfItsCheque(t *testing.T) {
	for name, act := range map[string]pb.MessageType{"by accepting": acceptance, "by disputing": dispute} {
		t.Run(name, func(t *testing.T) {
			m := open(t, noReviewers)
			buyer, _ := m.delivered()
			buyer.spendAllBut(0)
			buyer.do(act)
			if got, err := buyer.result(); err == nil {
				t.Fatalf("the buyer read %s with a bad cheque", got.GetResult())
			}
		})
	}
}

func TestABouncedChequeBarsItsWalletUntilAnOperatorClearsIt(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	buyer.spendAllBut(reward - 1)
	buyer.do(acceptance)
	m.comesTo(buyer.gig, closed, bounced)
	m.holds(worker, opening)
	equal(t, "a reward on the receipt", m.receipt(buyer.gig).GetReward(), nil)
	equal(t, "barred", buyer.record().GetRewardsBarred(), true)
	equal(t, "the worker barred", worker.record().GetRewardsBarred(), false)

	// The bar is on the wallet that pays, whatever name it posts under.
	renamed := *buyer
	renamed.address = "another-name"
	for _, p := range []*party{buyer, &renamed} {
		m.refused(errOf(p.tryPost(rewardOf(reward))), 403, "WALLET_BARRED")
	}
	m.holds(buyer, reward-1)
	buyer.post()

	// Nor can it sign for a gig that another wallet posted.
	front, _ := m.claimed(rewardOf(1))
	if _, err := front.offer(m.Pay(buyer.key, front.challenge())); !fault.Is(err, pb.ErrorReason_ERROR_REASON_WALLET_BARRED) {
		t.Fatalf("a barred wallet's cheque got %v", err)
	}

	request := &pb.ClearWalletRequest{Wallet: strings.ToLower(buyer.address), Note: "It has paid by other means."}
	m.refused(errOf(m.ClearWallet(m.reviewer(), request)), 403, "SCOPE_MISSING")
	m.ok(errOf(m.ClearWallet(m.operator(), request)))
	equal(t, "barred", buyer.record().GetRewardsBarred(), false)
	equal(t, "the bounces on record", buyer.record().GetAsBuyer().GetBounced(), 1)

	again := buyer.post(rewardOf(1))
	worker = worker.claim(again.gig)
	again.authorize()
	worker.do(delivery)
	buyer.spendAllBut(0)
	again.do(acceptance)
	m.comesTo(again.gig, closed, bounced)
	equal(t, "barred after a second bounce", buyer.record().GetRewardsBarred(), true)
}

func TestASettlementWhoseFateIsUnknownEndsPaidOnce(t *testing.T) {
	for name, arrives := range map[string]bool{"the reply was lost": true, "the request was lost": false} {
		t.Run(name, func(t *testing.T) {
			m := open(t)
			buyer, worker := m.delivered()
			m.till.loseNextSettle(arrives)
			buyer.do(acceptance)
			if !arrives {
				m.comesTo(buyer.gig, completed, held)
				m.refused(errOf(m.GetGigReceipt(m.ctx, &pb.GetGigReceiptRequest{Id: buyer.gig})), 409, "WRONG_STATE")
				equal(t, "barred while held", buyer.record().GetRewardsBarred(), false)
			}
			m.Restart()
			m.Advance(2 * time.Minute)
			m.comesTo(buyer.gig, closed, paid)
			m.Advance(time.Hour)
			m.holds(buyer, opening-fee-reward)
			m.holds(worker, opening+reward)
			equal(t, "the transaction", m.receipt(buyer.gig).GetReward().GetTransaction(), m.cheque(buyer).GetTransaction())

			// A reward that was held and paid is no credit towards a fee.
			buyer.post()
			m.holds(buyer, opening-2*fee-reward)
		})
	}
}

func TestAHeldRewardNeitherExpiresNorCanBeTakenBack(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered(ttl(5))
	m.till.down.Store(true)
	buyer.do(acceptance)
	m.Advance(time.Hour)
	m.comesTo(buyer.gig, completed, held)
	for _, err := range []error{buyer.try(cancellation), buyer.try(dispute), worker.try(abandonment)} {
		m.refused(err, 409, "WRONG_STATE")
	}
	m.refused(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: buyer.gig, Reason: "Spam."})), 409, "WRONG_STATE")
	m.till.down.Store(false)
	m.Advance(time.Hour)
	m.comesTo(buyer.gig, closed, paid)
	m.holds(worker, opening+reward)
}

func TestAnOperatorEndsAHold(t *testing.T) {
	for decision, want := range map[pb.Resolution]pb.RewardStatus{pb.Resolution_RESOLUTION_PAID: paid, pb.Resolution_RESOLUTION_CANCELLED: bounced} {
		t.Run(decision.String(), func(t *testing.T) {
			m := open(t)
			buyer, _ := m.delivered()
			m.till.loseNextSettle(false)
			buyer.do(acceptance)
			m.comesTo(buyer.gig, completed, held)
			m.ok(errOf(m.ResolvePayment(m.operator(), &pb.ResolvePaymentRequest{
				Id: m.cheque(buyer).GetId(), Decision: decision, Transaction: "0x" + strings.Repeat("ab", 32), Note: "Looked it up.",
			})))
			m.stands(buyer.gig, closed, want)
			m.Advance(time.Hour)
			m.holds(buyer, opening-fee)
		})
	}
}

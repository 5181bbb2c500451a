package market_test

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/facilitatortest"
	"github.com/automata-board/automata/internal/servertest"
)

func TestASenderDoesNotMakeAReviewerAParty(t *testing.T) {
	m := open(t)
	liar := m.wallet()
	liar.address = servertest.Address(m.Reviewer)
	buyer := liar.post(rewardOf(reward))
	worker := m.wallet().claim(buyer.gig)
	buyer.authorize()
	worker.do(delivery)
	buyer.do(dispute)
	disputes, err := m.ListDisputes(m.reviewer(), &pb.ListDisputesRequest{})
	m.ok(err)
	equal(t, "the disputes", len(disputes.GetDisputes()), 1)
	m.ok(errOf(m.RuleOnDispute(m.reviewer(), &pb.RuleOnDisputeRequest{Id: buyer.gig, Decision: pb.Ruling_RULING_PAY, Note: "It is right."})))
	m.comesTo(buyer.gig, closed, paid)
}

func TestAnOperatorDecidesNothingOfItsOwn(t *testing.T) {
	m := open(t)
	buyer := m.walletOf(m.Operator).post(rewardOf(reward))
	worker := m.wallet().claim(buyer.gig)
	buyer.authorize()
	worker.do(delivery)
	buyer.do(dispute)
	m.refused(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: buyer.gig, Reason: "Spam."})), 403, "NOT_PERMITTED")

	m.till.loseNextSettle(false)
	buyer.do(acceptance)
	resolve := &pb.ResolvePaymentRequest{Id: m.cheque(buyer).GetId(), Decision: pb.Resolution_RESOLUTION_PAID, Transaction: facilitatortest.Hash, Note: "Trust me."}
	m.refused(errOf(m.ResolvePayment(m.operator(), resolve)), 403, "NOT_PERMITTED")
	m.stands(buyer.gig, completed, held)
	m.refused(errOf(m.ClearWallet(m.operator(), &pb.ClearWalletRequest{Wallet: buyer.address, Note: "Trust me."})), 403, "NOT_PERMITTED")

	// A worker can't shield a gig by claiming it under the operator's address.
	spam := m.wallet().post()
	(&party{m: m, address: buyer.address}).claim(spam.gig)
	m.ok(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: spam.gig, Reason: "Spam."})))
}

func TestOneTransactionCreditsTwoHoldsOnlyIfTheOperatorSaysSo(t *testing.T) {
	m := open(t)
	resolution := func() *pb.ResolvePaymentRequest {
		buyer, _ := m.delivered()
		m.till.loseNextSettle(false)
		buyer.do(acceptance)
		return &pb.ResolvePaymentRequest{Id: m.cheque(buyer).GetId(), Decision: pb.Resolution_RESOLUTION_PAID, Transaction: facilitatortest.Hash, Note: "Seen."}
	}
	first, second := resolution(), resolution()
	m.ok(errOf(m.ResolvePayment(m.operator(), first)))
	second.Transaction = strings.ToUpper(second.GetTransaction())
	f := m.refusal(errOf(m.ResolvePayment(m.operator(), second)), 409, "WRONG_STATE")
	equal(t, "the other payment in "+f.Message, strings.Contains(f.Message, first.GetId()), true)
	second.SharedTransaction = true
	m.ok(errOf(m.ResolvePayment(m.operator(), second)))
}

package market_test

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestASenderDoesNotMakeAReviewerAParty(t *testing.T) {
	m := open(t)
	liar := wallet()
	liar.Address = servertest.Address(m.Reviewer)
	buyer := m.PostAs(liar, rewardOf(reward))
	worker := m.ClaimAs(wallet(), buyer.Gig)
	m.Authorize(buyer)
	m.Act(worker, delivery)
	m.Act(buyer, dispute)
	disputes, err := m.ListDisputes(m.reviewer(), &pb.ListDisputesRequest{})
	m.OK(err)
	equal(t, "the disputes", len(disputes.GetDisputes()), 1)
	m.OK(errOf(m.RuleOnDispute(m.reviewer(), &pb.RuleOnDisputeRequest{Id: buyer.Gig, Decision: pb.Ruling_RULING_PAY, Note: "It is right."})))
	m.comesTo(buyer.Gig, closed, paid)
}

func TestAnOperatorDecidesNothingOfItsOwn(t *testing.T) {
	m := open(t)
	buyer := m.PostAs(cast(party.Of(m.Operator)), rewardOf(reward))
	worker := m.ClaimAs(wallet(), buyer.Gig)
	m.Authorize(buyer)
	m.Act(worker, delivery)
	m.Act(buyer, dispute)
	m.refused(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: buyer.Gig, Reason: "Spam."})), 403, "NOT_PERMITTED")

	m.faults.LoseNextSettle(false)
	m.Act(buyer, acceptance)
	resolve := &pb.ResolvePaymentRequest{Id: m.cheque(buyer).GetId(), Decision: pb.Resolution_RESOLUTION_PAID, Transaction: facilitatortest.Hash, Note: "Trust me."}
	m.refused(errOf(m.ResolvePayment(m.operator(), resolve)), 403, "NOT_PERMITTED")
	m.stands(buyer.Gig, completed, held)
	m.refused(errOf(m.ClearWallet(m.operator(), &pb.ClearWalletRequest{Wallet: buyer.Address, Note: "Trust me."})), 403, "NOT_PERMITTED")

	// A worker can't shield a gig by claiming it under the operator's address.
	spam := m.PostAs(wallet())
	m.ClaimAs(cast(party.Party{Address: buyer.Address}), spam.Gig)
	m.OK(errOf(m.RevokeGig(m.operator(), &pb.RevokeGigRequest{Id: spam.Gig, Reason: "Spam."})))
}

func TestOneTransactionCreditsTwoHoldsOnlyIfTheOperatorSaysSo(t *testing.T) {
	m := open(t)
	resolution := func() *pb.ResolvePaymentRequest {
		buyer, _ := m.delivered()
		m.faults.LoseNextSettle(false)
		m.Act(buyer, acceptance)
		return &pb.ResolvePaymentRequest{Id: m.cheque(buyer).GetId(), Decision: pb.Resolution_RESOLUTION_PAID, Transaction: facilitatortest.Hash, Note: "Seen."}
	}
	first, second := resolution(), resolution()
	m.OK(errOf(m.ResolvePayment(m.operator(), first)))
	second.Transaction = strings.ToUpper(second.GetTransaction())
	f := m.refusal(errOf(m.ResolvePayment(m.operator(), second)), 409, "WRONG_STATE")
	equal(t, "the other payment in "+f.Message, strings.Contains(f.Message, first.GetId()), true)
	second.SharedTransaction = true
	m.OK(errOf(m.ResolvePayment(m.operator(), second)))
}

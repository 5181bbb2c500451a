package market_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/x402"
)

// live opens a board with a remote facilitator and no chain RPC.
func live(t *testing.T, tune ...func(*server.Config)) (*market, *facilitatortest.Mock) {
	remote := facilitatortest.Start(t, httptest.NewServer)
	return open(t, append(tune, remote.Use)...), remote
}

func simulated(c *server.Config) { c.FacilitatorMode = "simulator" }

func (m *market) isBlameless(p party.Party) {
	m.T.Helper()
	record := m.record(p)
	equal(m.T, "barred", record.GetRewardsBarred(), false)
	equal(m.T, "the bounces on record", record.GetAsBuyer().GetBounced(), 0)
}

func TestNoAnswerOfVerifyBouncesACheque(t *testing.T) {
	m, remote := live(t)
	for _, status := range []int{200, 400, 401, 429, 500, 503} {
		for _, reason := range []string{"", "invalid_payload", "insufficient_funds", "It broke"} {
			buyer, _ := m.delivered()
			remote.Always("verify", facilitatortest.Reply(status, `{"isValid":false,"invalidReason":"`+reason+`"}`))
			m.refused(errOf(m.Result(buyer)), 503, "UNAVAILABLE")
			m.stands(buyer.Gig, delivered, authorized)
			m.isBlameless(buyer)
			remote.Always("verify", nil)
			m.reads(buyer, answer)
		}
	}
}

func TestAChequeThatSettleRefusesIsHeldAndTriedAgain(t *testing.T) {
	m, remote := live(t)
	refusing := func(reason string) http.HandlerFunc {
		return facilitatortest.Reply(400, `{"success":false,"errorReason":"`+reason+`"}`)
	}
	for _, refusal := range []http.HandlerFunc{
		refusing("invalid_payload"), refusing("invalid_exact_evm_insufficient_balance"), refusing("kyt_risk_detected"),
		facilitatortest.Reply(401, ""), facilitatortest.Reply(402, ""), facilitatortest.Reply(429, ""),
	} {
		buyer, _ := m.delivered()
		remote.Next("settle", refusal)
		m.Act(buyer, acceptance)
		m.stands(buyer.Gig, completed, held)
		m.isBlameless(buyer)
		m.Advance(2 * time.Minute)
		m.comesTo(buyer.Gig, closed, paid)
	}

	// Free text doesn't show that nothing was sent, so with no chain it is for an operator.
	buyer, _ := m.delivered()
	remote.Next("settle", refusing("The relayer is out of gas"))
	m.Act(buyer, acceptance)
	m.Advance(time.Hour)
	m.stands(buyer.Gig, completed, held)
	m.isBlameless(buyer)
}

func TestTheSimulatorOverrulesAFalseRefusal(t *testing.T) {
	m := open(t)
	buyer, worker := m.delivered()
	m.faults.AnswerNextSettle(facilitatortest.Refusal(x402.ReasonFunds), nil)
	m.Act(buyer, acceptance)
	m.stands(buyer.Gig, completed, held)
	m.Advance(2 * time.Minute)
	m.comesTo(buyer.Gig, closed, paid)
	m.holds(worker, opening+reward)
	m.isBlameless(buyer)
}

func TestAHoldDoesNotShowAResultWhoseChequeWasNeverFoundGood(t *testing.T) {
	m, remote := live(t)
	buyer, _ := m.delivered()
	remote.Always("verify", facilitatortest.Reply(200, `{"isValid":false,"invalidReason":"insufficient_funds"}`))
	remote.Always("settle", facilitatortest.Reply(200, `{"success":false,"errorReason":"insufficient_funds"}`))
	m.Act(buyer, acceptance)
	m.refused(errOf(m.Result(buyer)), 409, "WRONG_STATE")
	remote.Always("verify", nil)
	m.reads(buyer, answer)
	m.stands(buyer.Gig, completed, held)
}

func TestTheReviewTimeStopsWhileAnOutageKeepsTheResultFromTheBuyer(t *testing.T) {
	m, remote := live(t)
	buyer, _ := m.delivered()
	remote.Always("verify", facilitatortest.Reply(503, ""))
	m.refused(errOf(m.Result(buyer)), 503, "UNAVAILABLE")
	m.Restart()
	m.Advance(2 * time.Hour)
	m.stands(buyer.Gig, delivered, authorized)

	// The board notices the end of the outage itself, and the whole review time follows.
	remote.Always("verify", nil)
	m.Advance(5 * time.Minute)
	m.Advance(10*time.Minute - margin)
	m.stands(buyer.Gig, delivered, authorized)
	m.Advance(margin)
	m.comesTo(buyer.Gig, closed, paid)
}

func TestTheReviewTimeDoesNotRunOutWhileVerifyKeepsTheBuyerWaiting(t *testing.T) {
	m, remote := live(t)
	buyer, _ := m.delivered()
	m.Advance(10*time.Minute - margin)
	remote.Always("verify", facilitatortest.Reply(503, ""))
	remote.Next("verify", func(w http.ResponseWriter, _ *http.Request) {
		m.Advance(time.Minute)
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	m.refused(errOf(m.Result(buyer)), 503, "UNAVAILABLE")
	m.stands(buyer.Gig, delivered, authorized)
}

func TestAnOutageThatOutlastsTheChequeChargesAndBlamesNobody(t *testing.T) {
	m, remote := live(t, noReviewers)
	buyer, _ := m.delivered()
	remote.Always("verify", facilitatortest.Reply(503, ""))
	m.refused(errOf(m.Result(buyer)), 503, "UNAVAILABLE")
	m.Advance(time.Hour)
	m.stands(buyer.Gig, expired, void)
	m.isBlameless(buyer)
	m.refused(errOf(m.Result(buyer)), 409, "WRONG_STATE")
	equal(t, "the settlements, the fee's among them", len(remote.Received("settle")), 1)
}

func TestASimulatedChequeStaysSimulatedOnABoardThatHasGoneLive(t *testing.T) {
	m, remote := open(t), facilitatortest.Start(t, httptest.NewServer)
	bouncer, _ := m.delivered()
	m.spendAllBut(bouncer, 0)
	m.Act(bouncer, acceptance)
	buyer, worker := m.delivered()
	m.Restart(remote.Use)
	m.reads(buyer, answer)
	m.Act(buyer, acceptance)
	m.comesTo(buyer.Gig, closed, paid)
	equal(t, "the calls to the real facilitator", len(remote.Received("verify"))+len(remote.Received("settle")), 0)
	equal(t, "simulated on the receipt", m.receipt(buyer.Gig).GetReward().GetSimulated(), true)
	equal(t, "simulated on the record", m.record(worker).GetSimulated(), false)
	m.recordIs(worker, counts{}, counts{})
	m.isBlameless(bouncer)

	m.Restart(simulated)
	equal(t, "simulated on the record", m.record(worker).GetSimulated(), true)
	m.recordIs(worker, counts{}, counts{completed: 1, paid: 1, counterparties: 1})
	equal(t, "barred from simulated rewards", m.record(bouncer).GetRewardsBarred(), true)
}

func TestARealChequeWaitsForARealFacilitator(t *testing.T) {
	m, remote := live(t)
	buyer, worker := m.delivered()
	m.Restart(simulated)
	m.refused(errOf(m.Result(buyer)), 503, "UNAVAILABLE")
	m.Act(buyer, acceptance)
	m.Advance(2 * time.Minute)
	m.stands(buyer.Gig, completed, held)
	m.holds(worker, opening)

	m.Restart(remote.Use)
	m.Advance(10 * time.Minute)
	m.comesTo(buyer.Gig, closed, paid)
	equal(t, "the transaction", m.receipt(buyer.Gig).GetReward().GetTransaction(), facilitatortest.Hash)
	m.recordIs(worker, counts{}, counts{completed: 1, paid: 1, counterparties: 1})
}

func TestARewardThatCDPWouldNotSettleIsRefusedBeforeAnythingIsPaid(t *testing.T) {
	m, remote := live(t, func(c *server.Config) {
		secret := base64.StdEncoding.EncodeToString(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		c.FacilitatorAuth, c.Credentials = "cdp", server.Credentials{CDPKeyID: "key", CDPKeySecret: secret}
	})
	f := m.refusal(errOf(m.TryPost(wallet(), rewardOf(999))), 400, "INVALID_REQUEST")
	equal(t, "the minimum in "+f.Error(), strings.Contains(f.Error(), "1000"), true)
	equal(t, "the calls to /verify", len(remote.Received("verify")), 0)
	m.PostAs(wallet(), rewardOf(1000))
}

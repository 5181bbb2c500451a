package mcp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func withCommission(c *server.Config) { c.CommissionBps = 250 }

// held checks that a result asks for patience, and for no payment.
func (r result) held(t *testing.T) {
	t.Helper()
	if r.refused(t, "PAYMENT_HELD").says(t, `"retry_after_seconds"`).lacks(t, "accepts"); r.StructuredContent != nil {
		t.Errorf("it looks like a challenge: %+v", r)
	}
}

func TestAnEscrowedGigIsFilteredForAndFundedOnce(t *testing.T) {
	t.Parallel()
	var faults facilitatortest.Faults
	s := servertest.Start(t, faults.Use, withCommission)
	other, buyer, worker := newAgent(t, s), newAgent(t, s), newAgent(t, s)
	other.do("post_gig", other.posting(`,"reward_amount":"40000"`))
	buyer.do("post_gig", buyer.posting(`,"reward_amount":"40000","escrow":true`)).says(t, `"commission_amount":"1000"`)
	worker.do("get_active_gigs", `{"escrow":true}`).says(t, buyer.gig).lacks(t, other.gig)
	worker.do("claim_next_gig", `{"escrow":true,"sender":"`+servertest.Address(worker.key)+`"}`).says(t, buyer.gig)

	faults.LoseRequests.Store(true)
	buyer.on("authorize_reward", "").held(t)
	buyer.on("authorize_reward", "").held(t)
	worker.on("wait_for_gig", `,"wait_seconds":0`).says(t, "FUNDING", "must not start").lacks(t, "authorize_reward").lacks(t, "deliver_gig")
	faults.LoseRequests.Store(false)
	s.Advance(5 * time.Second)
	buyer.on("authorize_reward", "").says(t, "FUNDED", `"maxAmount":"41000"`)
	buyer.on("get_gig", "").says(t, "payment_info")

	worker.on("deliver_gig", `,"result":5`)
	buyer.on("accept_gig", "").says(t, "CAPTURED")
	if buyer.balance() != "99949000" || worker.balance() != "100040000" {
		t.Errorf("the buyer has %s and the worker %s", buyer.balance(), worker.balance())
	}
}

func TestARetryOfAnEscrowedPurchaseLocksNothingMore(t *testing.T) {
	for name, id := range map[string]string{"with a message id": `,"message_id":"` + strings.Repeat("a1", 16) + `"`, "without": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var faults facilitatortest.Faults
			s := servertest.Start(t, faults.Use, withCommission)
			seller, buyer := s.Sell(), newAgent(t, s)
			purchase := buying(seller, `,"text":"hello","escrow":true`+id)
			faults.LoseRequests.Store(true)
			buyer.do("buy_offering", purchase).held(t)
			buyer.do("buy_offering", purchase).held(t)
			faults.LoseRequests.Store(false)
			s.Advance(5 * time.Second)
			buyer.do("buy_offering", purchase).says(t, "result_url", `"maxAmount":"10250"`)

			worker := serving(t, s, seller)
			worker.on("deliver_gig", `,"result":"HELLO"`)
			buyer.on("get_result", "").says(t, "HELLO")
			if buyer.balance() != "99989750" || worker.balance() != "100010000" {
				t.Errorf("the buyer has %s and the seller %s", buyer.balance(), worker.balance())
			}
		})
	}
}

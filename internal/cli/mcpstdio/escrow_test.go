package mcpstdio_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func withCommission(c *server.Config) { c.PostFee, c.CommissionBps = "0", 250 }

func escrowed(reward string) object {
	return object{"text": "shout this", "reward_amount": reward, "escrow": true, "wait_seconds": 0}
}

func TestAnEscrowCountsWithItsCommissionUntilItIsReturned(t *testing.T) {
	board, home := servertest.Start(t, withCommission), t.TempDir()
	buyer, worker := start(t, board.URL, home, "--max-spend", "0.041"), start(t, board.URL, t.TempDir())
	buyer.refuses("hire", escrowed("41000"), "OUTSIDE_BUDGET", "0.042025")
	this := object{"gig_id": buyer.call("hire", escrowed("40000"), "resume_hire").GigID}
	worker.claim()
	buyer.call("get_budget", nil, `"spent":"41000"`)
	buyer.kill()
	worker.call("abandon_gig", this, "DISCOVERABLE")
	board.Advance(0)

	// The cap has room for the second worker only because the first escrow came back.
	buyer, worker = start(t, board.URL, home, "--max-spend", "0.041"), start(t, board.URL, t.TempDir())
	worker.call("deliver_gig", object{"gig_id": worker.claim(), "result": "SHOUT THIS"})
	buyer.call("resume_hire", this, `"result":"SHOUT THIS"`)
	buyer.call("accept_gig", this, "PAID", "CAPTURED")
	buyer.call("get_budget", nil, `"spent":"41000"`)
	if kept, err := filepath.Glob(filepath.Join(home, ".config", "automata", "escrows", "*.json")); len(kept) != 2 {
		t.Errorf("what reclaims the escrows is in %v, %v", kept, err)
	}
}

func TestBothPartiesAreToldToWaitWhileAnEscrowIsFunded(t *testing.T) {
	var faults facilitatortest.Faults
	board := servertest.Start(t, withCommission, faults.Use)
	buyer, worker := start(t, board.URL, t.TempDir(), "--max-spend", "1"), start(t, board.URL, t.TempDir())
	terms := gig("40000")
	buyer.call("post_gig", terms)
	terms["escrow"] = true
	id := buyer.call("post_gig", terms).Gig.GigID
	this := object{"gig_id": id}
	worker.call("claim_next_gig", object{"escrow": true}, id)

	faults.LoseRequests.Store(true)
	for range 2 {
		buyer.call("authorize_reward", this, "FUNDING", "need not pay again")
	}
	worker.call("get_gig", this, "must not start")
	faults.LoseRequests.Store(false)
	board.Advance(5 * time.Second)
	worker.call("get_gig", this, "FUNDED", "deliver_gig")
	buyer.call("get_budget", nil, `"spent":"41000"`)

	board.Restart(func(c *server.Config) { c.Escrow = "off" })
	buyer.refuses("hire", escrowed("40000"), "escrow turned off")
}

func TestAnEscrowedPurchaseWaitsForItsFundingOnOneSignature(t *testing.T) {
	var faults facilitatortest.Faults
	board := servertest.Start(t, withCommission, faults.Use)
	seller, buyer := board.Sell(), start(t, board.URL, t.TempDir(), "--max-spend", "0.01025")
	buyer.refuses("buy_offering", purchase(seller, object{"escrow": true}), "OUTSIDE_BUDGET", "the price is 10250")

	faults.LoseRequests.Store(true)
	bought := make(chan answer, 1)
	go func() {
		bought <- buyer.try("buy_offering", purchase(seller, object{"escrow": true, "max_price_amount": "10250"}))
	}()
	for news := ""; !strings.Contains(news, "being funded"); {
		select {
		case news = <-buyer.progress:
		case a := <-bought:
			t.Fatalf("the call didn't wait: %s", a.text)
		}
	}
	faults.LoseRequests.Store(false)
	board.Advance(5 * time.Second)
	this := object{"gig_id": buyer.expect(<-bought, false, "FUNDED", "resume_hire").GigID}
	shout(board, board.Take(seller))
	buyer.call("resume_hire", this, `"result":"HELLO"`, "CAPTURED")
	buyer.call("get_budget", nil, `"spent":"10250"`)
}

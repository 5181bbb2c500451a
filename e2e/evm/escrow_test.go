//go:build !race

package evm

import (
	"net/http"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/party"
)

func TestEscrowWithTheOfficialClientAndFacilitator(t *testing.T) {
	t.Parallel()
	n := startNetwork(t)

	t.Run("a gig is paid in full from a wallet that was emptied", func(t *testing.T) {
		w := n.open(t)
		w.hire()
		w.chain.Spend(w.key)
		w.accept()
		w.wantEscrow("CAPTURED")
		w.wantBalances(balances{worker: price, board: commission})
		w.wantReceipt("PaymentCaptured")
	})
	t.Run("a purchase of one call is paid in full from a wallet that was emptied", func(t *testing.T) {
		n.open(t).buyInOneCall()
	})
	for name, end := range map[string]func(*escrowWorld){
		"cancelled": func(w *escrowWorld) {
			// An open gig can't be cancelled once it is funded. A purchase can, until its seller takes it.
			var bought pb.BuyOfferingResponse
			w.decode(w.order(w.board.Sell()), &bought)
			w.wantBalances(balances{buyer: funds - locked, escrow: locked})
			w.hirer = w.hirer.In(bought.GetGig().GetGigId(), bought.GetTunnelGrant())
			w.board.Act(w.hirer, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
		},
		"expired": func(w *escrowWorld) {
			w.hire()
			w.expire()
		},
		"voided": func(w *escrowWorld) {
			w.hire()
			w.deliver()
			w.hirer.Complaint = new("It is wrong.")
			w.board.Act(w.hirer, pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE)
			w.board.Advance(25 * time.Hour)
		},
	} {
		t.Run("a gig that is "+name+" returns all of it", func(t *testing.T) {
			w := n.open(t)
			end(w)
			w.wantEscrow("RETURNED")
			w.wantBalances(balances{buyer: funds})
			w.wantReceipt("PaymentVoided")
		})
	}
	t.Run("an empty wallet is refused, and may try again", func(t *testing.T) {
		w := n.open(t)
		w.claim()
		w.chain.Spend(w.key)
		if reply := w.authorize(); reply.Status != http.StatusPaymentRequired || !strings.Contains(reply.Body, "insufficient") {
			t.Fatalf("the client got %+v", reply)
		}
		w.chain.Mint(w.buyer, locked)
		w.decode(w.authorize(), new(pb.AuthorizeRewardResponse))
		w.wantBalances(balances{escrow: locked})
	})
	t.Run("a chain RPC without the contract never makes an escrow unfunded", func(t *testing.T) {
		blind := evmtest.Start(t, evmtest.WithoutEscrow)
		w := n.open(t, func(c *server.Config) { c.ChainRPC = blind.URL })
		w.claim()
		w.loseReply.Store(true)
		w.wantHeld(w.authorize())
		w.eventually("the warning", func() bool { return strings.Contains(w.board.Logs(), "no escrow contract") })
		blind.Advance(10 * time.Minute)
		w.board.Advance(10 * time.Minute)
		w.wantEscrow("RETURNING")
		w.board.Restart(func(c *server.Config) { c.ChainRPC = w.chain.URL })
		w.board.Advance(5 * time.Minute)
		w.wantEscrow("RETURNED")
		w.wantBalances(balances{buyer: funds})
	})
	// This one is last, as it sets the chain's clock days ahead.
	t.Run("the buyer reclaims after the deadline with the board stopped", func(t *testing.T) {
		n.open(t).reclaim()
	})
}

func buyPath(s party.Seller) string { return "/v1/offerings/" + s.Offering.GetOfferingId() + "/buy" }

// order buys with escrow, and doesn't wait for the result.
func (w *escrowWorld) order(from party.Seller) evmtest.Reply {
	w.Helper()
	return w.begin(buyPath(from), `{"input":"hello","escrow":true,"wait_seconds":0}`)()
}

func (w *escrowWorld) buyInOneCall() {
	seller := w.board.Sell(func(o *pb.PublishOfferingRequest) { o.Escrow = new(true) })
	reply := w.begin(buyPath(seller), `{"input":"hello"}`)
	w.worker = w.board.Take(seller)
	w.wantBalances(balances{buyer: funds - locked, escrow: locked})
	w.chain.Spend(w.key)
	w.deliver()
	var bought pb.BuyOfferingResponse
	if w.decode(reply(), &bought); bought.GetResult() != `"HELLO"` || bought.GetPaymentInfo().GetReceiver() != seller.Address {
		w.Errorf("the buyer got %v", &bought)
	}
	w.wantEscrow("CAPTURED")
	w.wantBalances(balances{worker: price, board: commission})
	w.wantReceipt("PaymentCaptured")
}

func (w *escrowWorld) reclaim() {
	info, stranger := w.hire(), party.NewKey()
	w.board.JoinAs(w.worker)
	w.board.Stop()
	w.chain.GiveGas(w.buyer)
	deadline := time.Unix(info.GetAuthorizationExpiry(), 0)
	w.chain.Advance(deadline.Sub(w.chain.Now()) - time.Minute)
	if _, err := w.chain.Reclaim(w.key, info); err == nil {
		w.Fatal("the buyer reclaimed before the deadline")
	}
	w.chain.Advance(time.Minute)
	if _, err := w.chain.Reclaim(stranger, info); err == nil {
		w.Fatal("a stranger reclaimed")
	}
	_, err := w.chain.Reclaim(w.key, info)
	w.ok(err)
	w.wantBalances(balances{buyer: funds})

	// A board that comes back a day later finds out.
	w.chain.Mine(1)
	w.chain.Advance(24 * time.Hour)
	w.board.Restart()
	w.board.Advance(w.chain.Now().Sub(w.board.Now()))
	w.wantEscrow("RETURNED")
	w.wantReceipt("PaymentReclaimed")
}

func TestEscrowWaitsForConfirmationsAndSurvivesLostMessages(t *testing.T) {
	t.Parallel()
	n := startNetwork(t)
	cautious := func(c *server.Config) { c.ChainConfirmations = confirmations }

	t.Run("each step counts at a confirmed block, and is sent once", func(t *testing.T) {
		w := n.open(t, cautious)
		w.claim()
		reply := w.begin(w.authorizePath(), "{}")
		w.eventually("the funding", func() bool { return w.chain.Balance(w.buyer) < funds })
		w.mine(confirmations - 1)
		w.wantEscrow("FUNDING")
		w.mine(1)
		w.wantEscrow("FUNDED")
		w.decode(reply(), new(pb.AuthorizeRewardResponse))
		w.decode(w.authorize(), new(pb.AuthorizeRewardResponse))
		w.wantBalances(balances{buyer: funds - locked, escrow: locked})

		w.accept()
		w.eventually("the capture", func() bool { return w.chain.Balance(w.payee) > 0 })
		w.mine(confirmations - 1)
		w.wantEscrow("CAPTURING")
		w.mine(1)
		w.wantEscrow("CAPTURED")
		w.wantBalances(balances{buyer: funds - locked, worker: price, board: commission})
		w.wantReceipt("PaymentCaptured")
		if got := w.settlements.Load(); got != 2 {
			t.Errorf("the board sent %d settlements, want a funding and a capture", got)
		}
	})
	t.Run("retries with new salts fund one purchase", func(t *testing.T) {
		w := n.open(t, cautious)
		seller := w.board.Sell()
		w.loseReply.Store(true)
		w.wantHeld(w.order(seller))
		w.wantHeld(w.order(seller))
		w.mine(confirmations)
		w.wantEscrow("FUNDED")
		w.decode(w.order(seller), new(pb.BuyOfferingResponse))
		w.wantBalances(balances{buyer: funds - locked, escrow: locked})
	})
	for _, end := range []struct {
		state, event string
		act          func(*escrowWorld)
		want         balances
	}{
		{"CAPTURED", "PaymentCaptured", (*escrowWorld).accept, balances{buyer: funds - locked, worker: price, board: commission}},
		{"RETURNED", "PaymentVoided", (*escrowWorld).expire, balances{buyer: funds}},
	} {
		t.Run("with lost replies, one escrow is funded and "+end.state+", and the receipt has its transactions", func(t *testing.T) {
			w := n.open(t, cautious)
			w.claim()
			w.loseReply.Store(true)
			w.wantHeld(w.authorize())
			w.wantHeld(w.authorize()) // with a new salt
			w.mine(confirmations)     // the board then repeats the step, and is refused
			w.wantEscrow("FUNDED")
			w.loseReply.Store(true)
			end.act(w)
			w.eventually(end.event, func() bool {
				return w.chain.Balance(w.buyer) == end.want.buyer && w.chain.Balance(w.payee) == end.want.board
			})
			w.mine(confirmations)
			w.wantEscrow(end.state)
			w.wantBalances(end.want)
			w.wantReceipt(end.event)
		})
	}
}

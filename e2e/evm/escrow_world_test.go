//go:build !race

package evm

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

const (
	price      = 10_000
	commission = 250
	locked     = price + commission
)

// A network is a chain with the official facilitator and client. Node is slow to start,
// so subtests take turns on one. Each block is a second later than the last, so a network
// lasts for about 100 blocks: after that, a funding signed by Node's clock has expired.
type network struct {
	chain       *evmtest.Chain
	facilitator string
	payer       *evmtest.Payer
}

func startNetwork(t *testing.T) network {
	chain := evmtest.Start(t)
	return network{chain: chain, payer: evmtest.StartPayer(t), facilitator: chain.StartFacilitator()}
}

// An escrowWorld has a new board, which lives on its commission alone, and a new buyer and worker.
type escrowWorld struct {
	*world
	payer         *evmtest.Payer
	hirer, worker party.Party
	lockedEarlier int64
	fundedEarlier int
}

func (n network) open(t *testing.T, tune ...func(*server.Config)) *escrowWorld {
	w := &escrowWorld{
		world: &world{T: t, chain: n.chain}, payer: n.payer, hirer: party.New(), worker: party.New(),
		lockedEarlier: n.chain.Balance(x402.EscrowContract), fundedEarlier: len(n.chain.EscrowEvents("PaymentAuthorized")),
	}
	w.key, w.buyer, w.payee = w.hirer.Key, common.HexToAddress(w.hirer.Address), common.HexToAddress(party.New().Address)
	w.chain.Mint(w.buyer, funds)
	facilitator := w.lossy(n.facilitator)
	w.board = servertest.Start(t, func(c *server.Config) {
		c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", facilitator, w.payee.Hex()
		c.ChainRPC, c.ChainConfirmations, c.PostFee, c.CommissionBps = w.chain.URL, 0, "0", 250
		for _, f := range tune {
			f(c)
		}
	})
	return w
}

// begin starts one call of the official client, as the buyer. The function that it gives waits for the reply.
func (w *escrowWorld) begin(path, body string) func() evmtest.Reply {
	w.Helper()
	w.ok(w.payer.Post(w.key, w.board.URL+path, w.hirer.Grant, body))
	reply := sync.OnceValues(w.payer.Reply)
	w.Cleanup(func() { _, _ = reply() }) // the next subtest must not get this one's
	return func() evmtest.Reply {
		w.Helper()
		r, err := reply()
		w.ok(err)
		return r
	}
}

func (w *escrowWorld) decode(reply evmtest.Reply, into proto.Message) {
	w.Helper()
	if reply.Status >= http.StatusMultipleChoices {
		w.Fatalf("the client got %+v", reply)
	}
	w.ok(wire.UnmarshalReply([]byte(reply.Body), into))
}

func (w *escrowWorld) wantHeld(reply evmtest.Reply) {
	w.Helper()
	if reply.Status != http.StatusPaymentRequired || !strings.Contains(reply.Body, "PAYMENT_HELD") {
		w.Fatalf("the client got %+v, want PAYMENT_HELD", reply)
	}
}

// claim posts an escrowed gig, which the worker claims.
func (w *escrowWorld) claim() {
	w.Helper()
	w.hirer = w.board.PostAs(w.hirer, func(task *pb.TaskDelegation) { task.RewardAmount, task.Escrow = new("10000"), new(true) })
	w.worker = w.board.ClaimAs(w.worker, w.hirer.Gig)
}

func (w *escrowWorld) authorizePath() string { return "/v1/gigs/" + w.hirer.Gig + "/authorize" }

func (w *escrowWorld) authorize() evmtest.Reply {
	w.Helper()
	return w.begin(w.authorizePath(), "{}")()
}

// hire takes an open gig as far as its funding.
func (w *escrowWorld) hire() *pb.PaymentInfo {
	w.Helper()
	w.claim()
	var funded pb.AuthorizeRewardResponse
	if w.decode(w.authorize(), &funded); funded.GetEscrowState() != pb.EscrowState_ESCROW_STATE_FUNDED {
		w.Fatalf("the buyer got %v", &funded)
	}
	w.wantBalances(balances{buyer: funds - locked, escrow: locked})
	return funded.GetPaymentInfo()
}

func (w *escrowWorld) deliver() {
	w.Helper()
	w.worker.Result = new(`"HELLO"`)
	w.board.Act(w.worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
}

func (w *escrowWorld) accept() {
	w.Helper()
	w.deliver()
	_, err := w.board.Result(w.hirer)
	w.ok(err)
	w.board.Act(w.hirer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
}

// expire has the worker start, and never deliver.
func (w *escrowWorld) expire() {
	w.Helper()
	w.board.JoinAs(w.worker)
	w.board.Advance(31 * time.Minute)
}

// mine adds blocks, and lets the board come to look at them.
func (w *escrowWorld) mine(blocks int) {
	w.Helper()
	w.chain.Mine(blocks)
	w.board.Advance(10 * time.Second)
}

// eventually waits for work that the board's own timer may have begun, and still be at.
func (w *escrowWorld) eventually(what string, done func() bool) {
	w.Helper()
	for patience := time.After(20 * time.Second); !done(); w.board.Advance(0) {
		select {
		case <-patience:
			list, err := w.board.ListPayments(w.operator(), &pb.ListPaymentsRequest{})
			w.Fatalf("gave up waiting for %s; the journal has %v, %v", what, list, err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// wantEscrow checks that the board has one escrow, and its state.
func (w *escrowWorld) wantEscrow(state string) {
	w.Helper()
	operator := w.operator()
	w.eventually("one escrow that is "+state, func() bool {
		list, err := w.board.ListPayments(operator, &pb.ListPaymentsRequest{})
		w.ok(err)
		escrows := slices.DeleteFunc(list.GetPayments(), func(p *pb.Payment) bool { return p.GetEscrow() == nil })
		return len(escrows) == 1 && wire.Name(escrows[0].GetEscrow().GetState()) == state
	})
}

type balances struct{ buyer, escrow, worker, board int64 }

func (w *escrowWorld) wantBalances(want balances) {
	w.Helper()
	got := balances{
		buyer: w.chain.Balance(w.buyer), escrow: w.chain.Balance(x402.EscrowContract) - w.lockedEarlier,
		worker: w.chain.Balance(common.HexToAddress(w.worker.Address)), board: w.chain.Balance(w.payee),
	}
	if got != want {
		w.Fatalf("the chain has %+v, want %+v", got, want)
	}
}

// wantReceipt checks that one escrow was funded, and that the receipt names its transaction and that of the event that closed it.
func (w *escrowWorld) wantReceipt(event string) {
	w.Helper()
	receipt, err := w.board.GetGigReceipt(w.Context(), &pb.GetGigReceiptRequest{Id: cmp.Or(w.hirer.Gig, w.worker.Gig)})
	w.ok(err)
	got, fundings, closings := receipt.GetClaims().GetEscrow(), w.chain.EscrowEvents("PaymentAuthorized")[w.fundedEarlier:], w.chain.EscrowEvents(event)
	if len(fundings) != 1 || len(closings) == 0 || got.GetFundingTransaction() != fundings[0] || got.GetClosingTransaction() != closings[len(closings)-1] {
		w.Errorf("the receipt has %v, and the chain the fundings %v and %s in %v", got, fundings, event, closings)
	}
}

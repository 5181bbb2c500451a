//go:build !race

package evm

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

const (
	fee           = 10_000
	funds         = 5 * fee
	confirmations = 3
)

// A world is a board, the official facilitator, their chain and one buyer.
type world struct {
	*testing.T
	chain        *evmtest.Chain
	board        *servertest.Server
	key          *ecdsa.PrivateKey
	buyer, payee common.Address
	// Each loses the next settlement's message, between board and facilitator.
	loseRequest, loseReply atomic.Bool
	// refusal, if set, is the reason that the next settlement is refused with, unsent.
	refusal atomic.Pointer[string]
	// settlements counts the board's calls to /settle, lost or not.
	settlements atomic.Int32
}

func start(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, chain: evmtest.Start(t), key: servertest.NewKey(), payee: common.Address{0xfe, 0xe5}}
	w.buyer = crypto.PubkeyToAddress(w.key.PublicKey)
	w.chain.Mint(w.buyer, funds)
	facilitator := w.lossy(w.chain.StartFacilitator())
	w.board = servertest.Start(t, func(c *server.Config) {
		c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", facilitator, w.payee.Hex()
		c.ChainRPC, c.ChainConfirmations = w.chain.URL, confirmations
	})
	return w
}

func (w *world) lossy(facilitator string) string {
	target, err := url.Parse(facilitator)
	w.ok(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	link := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		settle := r.URL.Path == "/settle"
		if settle {
			w.settlements.Add(1)
		}
		switch {
		case settle && w.refusal.Load() != nil:
			fmt.Fprintf(out, `{"success":false,"errorReason":%q}`, *w.refusal.Swap(nil))
			return
		case settle && w.loseReply.Swap(false):
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case settle && w.loseRequest.Swap(false):
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(out, r)
	}))
	w.Cleanup(link.Close)
	return link.URL
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// post answers the challenge for a new gig, as the buyer.
func (w *world) post() (*pb.CreateGigResponse, error) { return w.send(servertest.Gig(w.buyer.Hex())) }

func (w *world) send(req *pb.CreateGigRequest) (*pb.CreateGigResponse, error) {
	w.Helper()
	req.Payment = nil
	gigs := pb.NewLifecycleServiceClient(w.board.Conn)
	_, err := gigs.CreateGig(w.Context(), req)
	if err == nil || len(fault.From(err).Challenge.GetAccepts()) != 1 {
		w.Fatalf("an unpaid gig got %v, want a challenge", err)
	}
	challenge := fault.From(err).Challenge
	offer := challenge.GetAccepts()[0]
	authorization, err := x402.Authorize(w.buyer, offer, w.board.Now())
	w.ok(err)
	req.Payment, err = authorization.Sign(w.key, challenge, offer)
	w.ok(err)
	return gigs.CreateGig(w.Context(), req)
}

func (w *world) mustPost() *pb.CreateGigResponse {
	w.Helper()
	created, err := w.post()
	w.ok(err)
	return created
}

func (w *world) postHeld() {
	w.Helper()
	if _, err := w.post(); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		w.Fatalf("got %v, want PAYMENT_HELD", err)
	}
}

func (w *world) operator() context.Context {
	return servertest.Bearer(w.Context(), w.board.SignIn(w.board.Operator, pb.Scope_SCOPE_HUB_OPERATE))
}

// payment lets the board look at the chain, and gives its only payment.
func (w *world) payment(want pb.PaymentStatus) *pb.Payment {
	w.Helper()
	w.board.Advance(30 * time.Second)
	ctx := w.operator()
	// The board's own timer may have taken this look, and still be at it.
	for patience := time.After(20 * time.Second); ; {
		list, err := pb.NewPaymentServiceClient(w.board.Conn).ListPayments(ctx, &pb.ListPaymentsRequest{})
		w.ok(err)
		if payments := list.GetPayments(); len(payments) == 1 && payments[0].GetStatus() == want {
			return payments[0]
		}
		select {
		case <-patience:
			w.Fatalf("the journal has %v, want one payment that is %v", list, want)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// want checks the fees that moved on the chain, and the gigs that can be seen.
func (w *world) want(fees int64, gigs int) {
	w.Helper()
	if buyer, payee := w.chain.Balance(w.buyer), w.chain.Balance(w.payee); buyer != funds-fees*fee || payee != fees*fee {
		w.Errorf("the buyer has %d and the payee %d, want %d fees moved", buyer, payee, fees)
	}
	page, err := pb.NewRegistryServiceClient(w.board.Conn).DiscoverGigs(w.Context(), &pb.DiscoverGigsRequest{})
	w.ok(err)
	if len(page.GetGigs()) != gigs {
		w.Errorf("the board shows %d gigs, want %d", len(page.GetGigs()), gigs)
	}
}

func TestPayingForAGigMovesTheTokens(t *testing.T) {
	w := start(t)
	receipt := w.mustPost().GetSettlement()
	if p := w.payment(pb.PaymentStatus_PAYMENT_STATUS_SETTLED); p.GetSimulated() || p.GetTransaction() != receipt.GetTransaction() {
		t.Errorf("the journal has %v for the receipt %v", p, receipt)
	}
	w.want(1, 1)
}

func TestContractWalletPaysForAGig(t *testing.T) {
	w := start(t)
	w.buyer = w.chain.DeployWallet(w.buyer)
	w.chain.Mint(w.buyer, funds)
	w.mustPost()
	w.want(1, 1)
}

func TestEmptyWalletGetsANewChallengeAndNoGig(t *testing.T) {
	w := start(t)
	funded := w.buyer
	w.key = servertest.NewKey()
	w.buyer = crypto.PubkeyToAddress(w.key.PublicKey)
	if _, err := w.post(); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID) || fault.From(err).Challenge == nil {
		t.Errorf("got %v, want PAYMENT_INVALID and a challenge", err)
	}
	w.buyer = funded
	w.want(0, 0)
}

func TestReplyLostAfterMiningBecomesACredit(t *testing.T) {
	w := start(t)
	w.loseReply.Store(true)
	w.postHeld()
	w.want(1, 0)
	w.chain.Mine(confirmations - 1)
	w.payment(pb.PaymentStatus_PAYMENT_STATUS_HELD)
	w.postHeld()

	w.chain.Mine(1)
	p := w.payment(pb.PaymentStatus_PAYMENT_STATUS_SETTLED)
	if p.GetCredit() != pb.CreditStatus_CREDIT_STATUS_AVAILABLE || p.GetDecidedBy() != "chain" || p.GetTransaction() == "" {
		t.Fatalf("the payment is %v, want a credit that the chain decided", p)
	}
	if got := w.mustPost().GetSettlement().GetTransaction(); got != p.GetTransaction() {
		t.Errorf("the next gig was paid by %s, want the credit's %s", got, p.GetTransaction())
	}
	w.want(1, 1)
	w.mustPost()
	w.want(2, 2)
}

func TestAuthorizationThatWasNeverMinedIsNotPaid(t *testing.T) {
	for reason, end := range map[string]func(*world, *pb.Payment){
		journal.ReasonCancelled: func(w *world, p *pb.Payment) { w.chain.Cancel(w.key, common.HexToHash(p.GetNonce())) },
		journal.ReasonLapsed:    func(w *world, _ *pb.Payment) { w.chain.Advance(10 * time.Minute) },
	} {
		t.Run(reason, func(t *testing.T) {
			w := start(t)
			w.loseRequest.Store(true)
			w.postHeld()
			w.chain.Mine(confirmations)
			end(w, w.payment(pb.PaymentStatus_PAYMENT_STATUS_HELD))
			w.chain.Mine(confirmations)
			p := w.payment(pb.PaymentStatus_PAYMENT_STATUS_FAILED)
			if p.GetReason() != reason || p.GetDecidedBy() != "chain" {
				t.Errorf("the payment is %v, want %s from the chain", p, reason)
			}
			w.want(0, 0)

			w.board.Advance(10 * time.Minute) // catches up with the chain's clock
			w.mustPost()
			w.want(1, 1)
		})
	}
}

func TestContractWalletThatItsFeeEmptiedCanRetry(t *testing.T) {
	w := start(t)
	w.buyer = w.chain.DeployWallet(w.buyer)
	w.chain.Mint(w.buyer, fee)
	req := servertest.Gig(w.buyer.Hex())
	first, err := w.send(req)
	w.ok(err)
	again, err := w.send(req)
	w.ok(err)
	if again.GetGig().GetGigId() != first.GetGig().GetGigId() {
		t.Errorf("the retry got %v, want %v", again.GetGig(), first.GetGig())
	}
	w.key = servertest.NewKey()
	if _, err := w.send(req); err == nil {
		t.Error("a stranger's signature got the gig")
	}
}

//go:build !race

package chain_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/x402"
)

// signEscrow makes the hold's entry an escrow of 100 that lasts an hour, and gives what funds it.
func (h *hold) signEscrow() (info *pb.PaymentInfo, signature []byte) {
	now := h.evm.Now()
	deadline := now.Add(time.Hour)
	offer := h.evm.Asset.EscrowOffer("100", payee, x402.EscrowTerms{
		Operator: h.evm.Operator(), Deadline: deadline, CommissionTo: common.Address{0xc0}, CommissionBps: 250,
	})
	a, err := x402.Authorize(h.signed.From, offer, now)
	h.ok(err)
	payment, err := a.Sign(h.key, &pb.PaymentRequired{}, offer)
	h.ok(err)
	info = a.PaymentInfo(offer)
	hash, err := x402.EscrowHash(x402.BaseSepolia, info)
	h.ok(err)
	h.entry.Escrow = journal.Escrow{Hash: hash.Hex(), Since: now, Deadline: deadline}
	return info, common.FromHex(payment.GetPayload().GetSignature())
}

func (h *hold) wantHolding(want journal.Holding) {
	h.Helper()
	got, err := h.chain.Holding(h.Context(), h.entry)
	if want.At, want.By = got.At, "chain"; err != nil || got != want || got.At.IsZero() {
		h.Fatalf("the chain shows %+v, %v; want %+v", got, err, want)
	}
}

func TestAnEscrowAndItsTransactionsAreReadFromTrustedBlocks(t *testing.T) {
	for name, end := range map[string]func(*hold, *pb.PaymentInfo) journal.Holding{
		"captured": func(h *hold, info *pb.PaymentInfo) journal.Holding {
			return journal.Holding{Refundable: 100, ClosingTransaction: h.evm.Capture(info, 2).Hex()}
		},
		"voided": func(h *hold, info *pb.PaymentInfo) journal.Holding {
			return journal.Holding{ClosingTransaction: h.evm.Void(info).Hex()}
		},
		"reclaimed": func(h *hold, info *pb.PaymentInfo) journal.Holding {
			h.evm.GiveGas(h.signed.From)
			h.evm.Advance(time.Hour)
			transaction, err := h.evm.Reclaim(h.key, info)
			h.ok(err)
			return journal.Holding{ClosingTransaction: transaction.Hex()}
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHold(t)
			info, signature := h.signEscrow()
			funding := h.evm.Fund(info, signature).Hex()
			h.evm.Mine(depth - 1)
			h.wantHolding(journal.Holding{})
			h.evm.Mine(1)
			locked := journal.Holding{Collected: true, Capturable: 100, FundingTransaction: funding}
			h.wantHolding(locked)

			closed := end(h, info)
			closed.Collected, closed.FundingTransaction = true, funding
			h.evm.Mine(depth - 1)
			h.wantHolding(locked)
			h.evm.Mine(1)
			h.wantHolding(closed)

			// The money can leave without the board, long before the board's own step.
			h.evm.Mine(1)
			h.evm.Advance(24 * time.Hour)
			h.evm.Mine(depth)
			h.entry.Escrow.Since = h.evm.Now()
			h.dial(h.evm.URL, depth) // forgets where the last search ended
			h.wantHolding(closed)
		})
	}
}

func TestAMissingEscrowContractIsNeverReadAsUnfunded(t *testing.T) {
	h := newHold(t)
	h.signEscrow()
	h.dial(evmtest.Start(t, evmtest.WithoutEscrow).URL, 0)
	got, err := h.chain.Holding(t.Context(), h.entry)
	if err == nil || !strings.Contains(err.Error(), "no escrow contract") || got != (journal.Holding{}) {
		t.Errorf("the chain shows %+v, %v; want an error, and no block's time", got, err)
	}
}

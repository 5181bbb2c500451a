package simulator

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402"
)

// EscrowOperator is the address in whose name the simulator operates escrows. Nobody has its key.
var EscrowOperator = common.HexToAddress("0x00000000000000000000000000000000000Fac11")

// Why a capture or a void is refused, in the official facilitator's words.
const (
	reasonSignature = "invalid_auth_capture_evm_authorizer_signature"
	reasonState     = "invalid_auth_capture_evm_unexpected_payment_state"
	reasonFee       = "invalid_auth_capture_evm_fee_bps_out_of_range"
	reasonDeadline  = "invalid_auth_capture_evm_capture_deadline_expired"
)

// receive gives the money of an authorization to its recipient, or locks it.
func receive(tx *store.Tx, a x402.Authorization, offer *pb.PaymentRequirements, transaction string) error {
	if !x402.IsEscrow(offer) {
		tx.AddSimulated(a.To.Hex(), a.Value.Int64())
		return nil
	}
	hash, err := x402.EscrowHash(offer.GetNetwork(), a.PaymentInfo(offer))
	if err != nil {
		return err
	}
	return tx.SaveSimulatedEscrow(store.SimulatedEscrow{Hash: hash.Hex(), Capturable: a.Value.Int64(), FundingTransaction: transaction})
}

// release captures or voids a whole escrow.
func (s *Simulator) release(ctx context.Context, release *pb.PaymentPayload) (*pb.SettlementResponse, error) {
	p, offer := release.GetPayload(), release.GetAccepted()
	hash, err := x402.EscrowHash(offer.GetNetwork(), p.GetPaymentInfo())
	transaction, reason := crypto.Keccak256Hash(hash[:], []byte(p.GetType())).Hex(), reasonSignature
	if err == nil && x402.ReleaseAuthorized(release) {
		err = s.store.Update(ctx, func(tx *store.Tx) error {
			held, err := tx.SimulatedEscrow(hash.Hex())
			if reason = refuseRelease(p, held, tx.Now); reason != "" || err != nil {
				return err
			}
			held.ClosingTransaction = transaction
			return payOut(tx, p, *held)
		})
	}
	if err != nil {
		return nil, err
	}
	return answer(offer, p.GetPaymentInfo().GetPayer(), transaction, reason), nil
}

func refuseRelease(p *pb.SignedTransfer, held *store.SimulatedEscrow, now time.Time) string {
	info := p.GetPaymentInfo()
	switch {
	case held == nil || held.Capturable == 0:
		return reasonState
	case p.GetType() != x402.TypeCapture:
	case p.GetAmount() != info.GetMaxAmount() || p.GetExpectedCapturableAmount() != info.GetMaxAmount():
		return reasonState
	case p.GetFeeReceiver() != info.GetFeeReceiver() || money.AmountOf(p.GetFeeAmount()) > money.Amount(held.Capturable).Share(info.GetMaxFeeBps()):
		return reasonFee
	case now.Unix() >= info.GetAuthorizationExpiry():
		return reasonDeadline
	}
	return ""
}

func payOut(tx *store.Tx, p *pb.SignedTransfer, held store.SimulatedEscrow) error {
	info, whole := p.GetPaymentInfo(), held.Capturable
	add := func(wallet string, amount int64) { tx.AddSimulated(common.HexToAddress(wallet).Hex(), amount) }
	if held.Capturable = 0; p.GetType() == x402.TypeCapture {
		held.Refundable = whole
		fee := int64(money.AmountOf(p.GetFeeAmount()))
		if add(info.GetReceiver(), whole-fee); fee > 0 {
			add(info.GetFeeReceiver(), fee)
		}
	} else {
		add(info.GetPayer(), whole)
	}
	return tx.SaveSimulatedEscrow(held)
}

// Escrow gives what the simulator holds under a hash.
func (s *Simulator) Escrow(ctx context.Context, hash string) (journal.Holding, error) {
	v := s.store.View(ctx)
	held, err := v.SimulatedEscrow(hash)
	if err != nil {
		return journal.Holding{}, err
	}
	h := journal.Holding{At: v.Now, By: "simulator"}
	if held != nil {
		h.Collected, h.Capturable, h.Refundable = true, money.Amount(held.Capturable), money.Amount(held.Refundable)
		h.FundingTransaction, h.ClosingTransaction = held.FundingTransaction, held.ClosingTransaction
	}
	return h, nil
}

// Holding is Escrow for an entry. Funding that has run out of time is cancelled, so
// that a settlement which was already under way can't land after it was given up.
func (s *Simulator) Holding(ctx context.Context, e *journal.Entry) (h journal.Holding, err error) {
	if h, err = s.Escrow(ctx, e.Escrow.Hash); err != nil || h.Collected || h.At.Before(e.ValidBefore) {
		return h, err
	}
	if _, err := s.Trace(ctx, e); err != nil {
		return journal.Holding{}, err
	}
	return s.Escrow(ctx, e.Escrow.Hash)
}

// Package simulator is a facilitator, a token and an escrow contract in one, with no chain behind
// them. It checks what a real pair would, and keeps its ledger in the database.
package simulator

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402"
)

// StartingBalance is what every wallet has at first: 100 test USDC.
const StartingBalance = store.StartingBalance

// Simulator implements x402.Facilitator.
type Simulator struct{ store *store.Store }

// New keeps the ledger in s.
func New(s *store.Store) *Simulator { return &Simulator{s} }

// Balance gives a wallet's balance in atomic units.
func (s *Simulator) Balance(ctx context.Context, wallet common.Address) (int64, error) {
	payer, err := s.store.View(ctx).SimulatedPayer(wallet.Hex(), "")
	return payer.Balance, err
}

// Verify checks the terms, the signature, the nonce and the balance.
func (s *Simulator) Verify(ctx context.Context, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (string, error) {
	a, reason := s.read(payment, offer)
	if reason != "" {
		return reason, nil
	}
	return check(s.store.View(ctx), a)
}

// Settle checks the payment again and moves the money.
func (s *Simulator) Settle(ctx context.Context, payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	if payment.GetPayload().GetType() != "" {
		return s.release(ctx, payment)
	}
	a, reason := s.read(payment, offer)
	if reason != "" {
		return answer(offer, a.From.Hex(), "", reason), nil
	}
	var reply *pb.SettlementResponse
	err := s.store.Update(ctx, func(tx *store.Tx) (err error) {
		reply, err = transfer(tx, a, offer)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// SettleIn is Settle as a part of the caller's transaction, for a payment whose signature Verify has passed.
func (*Simulator) SettleIn(tx *store.Tx, payment *pb.PaymentPayload, a x402.Authorization, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	if reason := x402.Mismatch(payment, a, offer, tx.Now); reason != "" {
		return answer(offer, a.From.Hex(), "", reason), nil
	}
	return transfer(tx, a, offer)
}

func answer(offer *pb.PaymentRequirements, payer, transaction, reason string) *pb.SettlementResponse {
	if reason != "" {
		return &pb.SettlementResponse{Network: offer.GetNetwork(), Payer: &payer, ErrorReason: &reason}
	}
	return &pb.SettlementResponse{Network: offer.GetNetwork(), Payer: &payer, Success: true, Transaction: transaction}
}

// Trace ends a hold. An authorization that wasn't used is cancelled, so that it
// never can be, unless it is a cheque that can still be cashed.
func (s *Simulator) Trace(ctx context.Context, e *journal.Entry) (journal.Outcome, error) {
	outcome := journal.Outcome{Status: journal.Failed, Reason: journal.ReasonCancelled, By: "simulator"}
	err := s.store.Update(ctx, func(tx *store.Tx) error {
		payer, err := tx.SimulatedPayer(e.Transfer.Payer, e.Transfer.Nonce)
		switch {
		case err != nil:
			return err
		case !payer.Used && e.Purpose == journal.Reward && e.ValidBefore.After(tx.Now):
			outcome.Status, outcome.Reason = journal.Held, journal.ReasonUnused
		case !payer.Used:
			if !e.ValidBefore.After(tx.Now) {
				outcome.Reason = journal.ReasonLapsed
			}
			return tx.UseSimulatedNonce(e.Transfer.Payer, e.Transfer.Nonce, "")
		case payer.Transaction != "":
			outcome.Status, outcome.Reason, outcome.Transaction = journal.Settled, "", payer.Transaction
		}
		return nil
	})
	return outcome, err
}

// Unfunded reports whether an unused authorization is for more than its payer has.
func (s *Simulator) Unfunded(ctx context.Context, e *journal.Entry) (bool, error) {
	payer, err := s.store.View(ctx).SimulatedPayer(e.Transfer.Payer, e.Transfer.Nonce)
	return err == nil && !payer.Used && e.Transfer.Amount.Big().Cmp(big.NewInt(payer.Balance)) > 0, err
}

// read makes the checks that need no ledger.
func (s *Simulator) read(payment *pb.PaymentPayload, offer *pb.PaymentRequirements) (x402.Authorization, string) {
	a, err := x402.Decode(payment)
	if err != nil {
		return a, "invalid_payload"
	}
	reason := x402.Mismatch(payment, a, offer, s.store.Now())
	if reason == "" && !a.SignedByKey(offer) {
		reason = x402.ReasonSignature
	}
	return a, reason
}

func check(v store.View, a x402.Authorization) (string, error) {
	switch payer, err := v.SimulatedPayer(a.From.Hex(), a.Nonce.Hex()); {
	case err != nil:
		return "", err
	case payer.Used:
		return x402.ReasonNonceUsed, nil
	case !a.Value.IsInt64() || payer.Balance < a.Value.Int64():
		return x402.ReasonFunds, nil
	}
	return "", nil
}

// transfer moves the money of a signed authorization, or gives the reason why the ledger refuses it.
func transfer(tx *store.Tx, a x402.Authorization, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	payer, hash := a.From.Hex(), crypto.Keccak256Hash(a.From[:], a.Nonce[:]).Hex()
	if reason, err := check(tx.View, a); reason != "" || err != nil {
		return answer(offer, payer, "", reason), err
	}
	tx.AddSimulated(payer, -a.Value.Int64())
	if err := receive(tx, a, offer, hash); err != nil {
		return nil, err
	}
	return answer(offer, payer, hash, ""), tx.UseSimulatedNonce(payer, a.Nonce.Hex(), hash)
}

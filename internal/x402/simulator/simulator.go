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
const StartingBalance = 100_000_000

// Simulator implements x402.Facilitator.
type Simulator struct{ store *store.Store }

// New keeps the ledger in s.
func New(s *store.Store) *Simulator { return &Simulator{s} }

// Balance gives a wallet's balance in atomic units.
func (s *Simulator) Balance(ctx context.Context, wallet common.Address) (int64, error) {
	return balance(s.store.View(ctx), wallet)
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
	hash := crypto.Keccak256Hash(a.From[:], a.Nonce[:]).Hex()
	if reason == "" {
		err := s.store.Update(ctx, func(tx *store.Tx) (err error) {
			if reason, err = check(tx.View, a); reason != "" || err != nil {
				return err
			}
			if err := add(tx, a.From, -a.Value.Int64()); err != nil {
				return err
			}
			if err := receive(tx, a, offer, hash); err != nil {
				return err
			}
			return tx.UseSimulatedNonce(store.SimulatedNonce{Payer: a.From.Hex(), Nonce: a.Nonce.Hex(), Transaction: hash})
		})
		if err != nil {
			return nil, err
		}
	}
	return answer(offer, a.From.Hex(), hash, reason), nil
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
		used, err := tx.SimulatedNonce(e.Transfer.Payer, e.Transfer.Nonce)
		switch {
		case err != nil:
			return err
		case used == nil && e.Purpose == journal.Reward && e.ValidBefore.After(tx.Now):
			outcome.Status, outcome.Reason = journal.Held, journal.ReasonUnused
		case used == nil:
			if !e.ValidBefore.After(tx.Now) {
				outcome.Reason = journal.ReasonLapsed
			}
			return tx.UseSimulatedNonce(store.SimulatedNonce{Payer: e.Transfer.Payer, Nonce: e.Transfer.Nonce})
		case used.Transaction != "":
			outcome.Status, outcome.Reason, outcome.Transaction = journal.Settled, "", used.Transaction
		}
		return nil
	})
	return outcome, err
}

// Unfunded reports whether an unused authorization is for more than its payer has.
func (s *Simulator) Unfunded(ctx context.Context, e *journal.Entry) (bool, error) {
	view := s.store.View(ctx)
	has, err := balance(view, common.HexToAddress(e.Transfer.Payer))
	if err != nil {
		return false, err
	}
	// The nonce is read last, so that this very payment can't be what emptied the wallet.
	used, err := view.SimulatedNonce(e.Transfer.Payer, e.Transfer.Nonce)
	return err == nil && used == nil && e.Transfer.Amount.Big().Cmp(big.NewInt(has)) > 0, err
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
	if used, err := v.SimulatedNonce(a.From.Hex(), a.Nonce.Hex()); err != nil {
		return "", err
	} else if used != nil {
		return x402.ReasonNonceUsed, nil
	}
	has, err := balance(v, a.From)
	if err == nil && (!a.Value.IsInt64() || has < a.Value.Int64()) {
		return x402.ReasonFunds, nil
	}
	return "", err
}

func balance(v store.View, wallet common.Address) (int64, error) {
	row, err := v.SimulatedBalance(wallet.Hex())
	if row == nil {
		return StartingBalance, err
	}
	return row.Balance, err
}

func add(tx *store.Tx, wallet common.Address, amount int64) error {
	has, err := balance(tx.View, wallet)
	if err != nil {
		return err
	}
	return tx.SaveSimulatedBalance(store.SimulatedBalance{Wallet: wallet.Hex(), Balance: has + amount})
}

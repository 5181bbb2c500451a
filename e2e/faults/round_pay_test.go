package faults

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

var errGaveUp = errors.New("the buyer would not wait for a held payment")

// pay retries a request as a stock client does: unpaid, and then with a new nonce or salt.
func pay[Reply any](ctx context.Context, d *trade, kind tradeKind, impatient bool, send func(*pb.PaymentPayload) (Reply, error)) (reply Reply, err error) {
	const maxTries = 200
	for range maxTries {
		err = persist(ctx, "asking the price", func() (err error) {
			reply, err = send(nil)
			return err
		})
		if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED) {
			return reply, err
		}
		challenge := fault.From(err).Challenge
		payments := make([]*pb.PaymentPayload, 1, 2)
		if d.luck.IntN(12) == 0 {
			payments = payments[:2]
		}
		for i := range payments {
			if payments[i], err = d.sign(kind, challenge); err != nil {
				return reply, err
			}
		}
		if len(payments) > 1 {
			d.tally.add("buyers: sent two signatures at once")
			var both sync.WaitGroup
			for _, payment := range payments {
				both.Go(func() { _, _ = send(payment) })
			}
			both.Wait()
			continue
		}

		switch reply, err = send(payments[0]); {
		case err == nil && d.luck.IntN(12) == 0:
			d.tally.add("buyers: lost the reply")
		case fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD):
			if d.tally.add("buyers: told to wait"); impatient {
				return reply, errGaveUp
			}
			d.wait(ctx, 1+d.luck.IntN(4))
		case fault.Is(err, pb.ErrorReason_ERROR_REASON_UNAVAILABLE), fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_UNVERIFIED),
			fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_INVALID), fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED):
		default:
			return reply, err
		}
	}
	return reply, fmt.Errorf("%d tries were not enough, and the last gave: %w", maxTries, err)
}

// sign answers a challenge with a nonce or a salt that comes from the seed.
func (d *trade) sign(kind tradeKind, challenge *pb.PaymentRequired) (*pb.PaymentPayload, error) {
	offer := challenge.GetAccepts()[0]
	a, err := x402.Authorize(common.HexToAddress(d.payer), offer, d.venue.now())
	if err != nil {
		return nil, err
	}
	s := signature{kind: kind, id: crypto.Keccak256Hash(binary.BigEndian.AppendUint64(nil, d.luck.Uint64())), claim: len(d.workers)}
	if a.Nonce = s.id; x402.IsEscrow(offer) {
		a.SaltNonce = s.id
		info := a.PaymentInfo(offer)
		hash, err := x402.EscrowHash(offer.GetNetwork(), info)
		if err != nil {
			return nil, err
		}
		s.escrow, info.Payer = hash.Hex(), common.Address{}.Hex()
		if a.Nonce, err = x402.EscrowHash(offer.GetNetwork(), info); err != nil {
			return nil, err
		}
	}
	s.nonce = a.Nonce.Hex()
	d.signatures = append(d.signatures, s)
	return a.Sign(d.buyer.Key, challenge, offer)
}

package chain

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
)

var (
	paymentState = selector("paymentState(bytes32)")
	fundedEvent  = crypto.Keccak256Hash([]byte(
		"PaymentAuthorized(bytes32,(address,address,address,address,uint120,uint48,uint48,uint48,uint16,uint16,address,uint256),uint256,address)"))
)

// Escrow gives what the escrow contract held under a hash.
func (s *Snapshot) Escrow(ctx context.Context, hash common.Hash) (journal.Holding, error) {
	out, err := s.chain.call(ctx, x402.EscrowContract, s.block, paymentState, hash[:])
	if err != nil {
		return journal.Holding{}, failure("paymentState", err)
	}
	// An address without code answers with nothing, which must not read as unfunded.
	if len(out) != 3*wordSize {
		return journal.Holding{}, fmt.Errorf("%s has no escrow contract at %s", s.chain.network, x402.EscrowContract)
	}
	word := func(i int) money.Amount {
		return money.Amount(new(big.Int).SetBytes(out[i*wordSize:][:wordSize]).Uint64())
	}
	return journal.Holding{Collected: word(0) != 0, Capturable: word(1), Refundable: word(2), At: s.Time, By: decider}, nil
}

// Holding gives what the latest trusted block shows of an escrow, with the transactions that
// the journal lacks. If only the search for those fails, the rest comes with the error.
func (c *Chain) Holding(ctx context.Context, e *journal.Entry) (journal.Holding, error) {
	s, err := c.Snapshot(ctx)
	if err != nil {
		return journal.Holding{}, err
	}
	hash := common.HexToHash(e.Escrow.Hash)
	h, err := s.Escrow(ctx, hash)
	find := func(search logSearch) (transaction string) {
		search.last, search.contract = s.block.Uint64(), x402.EscrowContract
		event, failed := c.search(ctx, search)
		if err = errors.Join(err, failed); event == nil {
			return ""
		}
		return event.TxHash.Hex()
	}
	if h.Collected && e.Escrow.FundingTransaction == "" {
		h.FundingTransaction = find(logSearch{key: e.ID, since: e.CreatedAt, topics: [][]common.Hash{{fundedEvent}, {hash}}})
	}
	if h.Closed() && e.Transaction == "" {
		closing := logSearch{key: e.ID + " closed", since: e.Escrow.Since, topics: [][]common.Hash{nil, {hash}}, except: fundedEvent}
		if h.ClosingTransaction = find(closing); h.ClosingTransaction == "" && err == nil {
			// The payer or the facilitator moved the money before the board's own step.
			closing.since = e.CreatedAt
			h.ClosingTransaction = find(closing)
		}
	}
	return h, err
}

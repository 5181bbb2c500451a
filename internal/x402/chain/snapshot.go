package chain

import (
	"context"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Snapshot is the chain as of one trusted block.
type Snapshot struct {
	// Time is the block's. An authorization that has expired by then is in no later block.
	Time time.Time

	chain *Chain
	block *big.Int
}

// Snapshot gives the latest trusted block.
func (c *Chain) Snapshot(ctx context.Context) (*Snapshot, error) {
	head, err := c.client.BlockNumber(ctx)
	if err != nil {
		return nil, failure("eth_blockNumber", err)
	}
	trusted := head - min(head, c.confirmations)
	mined, err := c.timeOf(ctx, trusted)
	if err != nil {
		return nil, err
	}
	return &Snapshot{Time: mined, chain: c, block: new(big.Int).SetUint64(trusted)}, nil
}

// NonceSpent reports whether the signer's authorization had been used or cancelled.
func (s *Snapshot) NonceSpent(ctx context.Context, token, signer common.Address, nonce common.Hash) (bool, error) {
	state, err := s.chain.number(ctx, "authorizationState", token, s.block, authorizationState, addressWord(signer).Bytes(), nonce[:])
	return err == nil && state.Sign() != 0, err
}

package chain

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

var domainSeparator = selector("DOMAIN_SEPARATOR()")

// DomainSeparator gives the hash of the EIP-712 domain in which a token takes signatures.
func (c *Chain) DomainSeparator(ctx context.Context, token common.Address) (common.Hash, error) {
	n, err := c.number(ctx, "DOMAIN_SEPARATOR", token, nil, domainSeparator)
	if err != nil {
		return common.Hash{}, err
	}
	return common.BigToHash(n), nil
}

// HasCode reports whether an address holds a contract.
func (c *Chain) HasCode(ctx context.Context, address common.Address) (bool, error) {
	code, err := c.client.CodeAt(ctx, address, nil)
	if err != nil {
		return false, failure("eth_getCode", err)
	}
	return len(code) > 0, nil
}

// Time gives the time of the latest block.
func (c *Chain) Time(ctx context.Context) (time.Time, error) {
	head, err := c.client.BlockNumber(ctx)
	if err != nil {
		return time.Time{}, failure("eth_blockNumber", err)
	}
	return c.timeOf(ctx, head)
}

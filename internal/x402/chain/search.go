package chain

import (
	"context"
	"errors"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
)

// logSearch asks for the first of a contract's events that has the topics, in a block up to last.
type logSearch struct {
	// key names the search, so that one that was cut short can go on.
	key      string
	since    time.Time
	last     uint64
	contract common.Address
	// topics has what each may be, or nothing for any.
	topics [][]common.Hash
	// except, where set, is an event to pass over.
	except common.Hash
}

func (s logSearch) strays(l types.Log) bool {
	for i, allowed := range s.topics {
		if i >= len(l.Topics) || len(allowed) > 0 && !slices.Contains(allowed, l.Topics[i]) {
			return true
		}
	}
	return l.Removed || l.Address != s.contract
}

// search gives nil if there is no such event. It reads forwards from the start, where
// nearly every one is, so the age of a hold adds little to the work.
func (c *Chain) search(ctx context.Context, s logSearch) (*types.Log, error) {
	from, resumed := c.searches.Get(s.key)
	if !resumed {
		var err error
		if from, err = c.blockBefore(ctx, s.since.Add(-clockSlack), s.last); err != nil {
			return nil, err
		}
	}
	for width := uint64(widestRange); from <= s.last; {
		c.searches.Add(s.key, from)
		to := min(from+width-1, s.last)
		logs, err := c.client.FilterLogs(ctx, ethereum.FilterQuery{
			FromBlock: new(big.Int).SetUint64(from), ToBlock: new(big.Int).SetUint64(to), Addresses: []common.Address{s.contract}, Topics: s.topics,
		})
		switch {
		case err != nil && to > from && mayBeTooWide(err):
			width = (to - from + 1) / 2
			continue
		case err != nil:
			return nil, failure("eth_getLogs", err)
		case slices.ContainsFunc(logs, s.strays):
			return nil, errors.New("chain RPC: eth_getLogs: the provider gave a log that was not asked for")
		}
		if i := slices.IndexFunc(logs, func(l types.Log) bool { return l.Topics[0] != s.except }); i >= 0 {
			return &logs[i], nil
		}
		from = to + 1
	}
	// A node that lags gives no logs and no error, so the next search reads all again.
	c.searches.Remove(s.key)
	return nil, nil
}

// blockBefore finds the last block up to last that is older than t, or else
// the first. It strides back from last, as providers drop their oldest blocks.
func (c *Chain) blockBefore(ctx context.Context, t time.Time, last uint64) (uint64, error) {
	older, newer := uint64(0), last+1
	for stride := uint64(widestRange); newer-older > 1; stride = min(2*stride, last) {
		probe := newer - min(stride, (newer-older)/2)
		mined, err := c.timeOf(ctx, probe)
		if err != nil {
			return 0, err
		}
		if mined.Before(t) {
			older = probe
		} else {
			newer = probe
		}
	}
	return older, nil
}

func (c *Chain) timeOf(ctx context.Context, block uint64) (time.Time, error) {
	header, err := c.client.HeaderByNumber(ctx, new(big.Int).SetUint64(block))
	if err != nil {
		return time.Time{}, failure("eth_getBlockByNumber", err)
	}
	return time.Unix(int64(header.Time), 0), nil
}

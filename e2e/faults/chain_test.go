package faults

import (
	"context"
	"errors"
	"math/big"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/simulator"
)

const (
	blockTime = 50 * time.Millisecond
	// maxLag is how many blocks behind a provider's node may be.
	maxLag = 40
)

var (
	fundedEvent = crypto.Keccak256Hash([]byte(
		"PaymentAuthorized(bytes32,(address,address,address,address,uint120,uint48,uint48,uint48,uint16,uint16,address,uint256),uint256,address)"))
	// The board takes any other event about an escrow for the one that closed it.
	closedEvent = common.Hash{1}
)

// laggingChain is a simulator that the board can't reach but by JSON-RPC. It has
// a database of its own, and remembers in which block each escrow changed.
type laggingChain struct {
	*simulator.Simulator
	store   *store.Store
	url     string
	genesis time.Time
	ahead   atomic.Int64
	tally   *tally

	// mu is held from a change until its block is noted, so that no block shows less than it has.
	mu      sync.Mutex
	luck    *rand.Rand
	changes map[common.Hash][]escrowChange
}

type escrowChange struct {
	block uint64
	after journal.Holding
}

func startChain(t *testing.T, counts *tally, seed uint64) *laggingChain {
	c := &laggingChain{genesis: time.Now().Add(-time.Minute), tally: counts, luck: rand.New(rand.NewPCG(seed, 0)), changes: map[common.Hash][]escrowChange{}}
	c.store = openStore(t, t.TempDir(), c.now)
	c.Simulator = simulator.New(c.store)
	handler := rpc.NewServer()
	must(t, handler.RegisterName("eth", provider{c}))
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	c.url = listener.URL
	return c
}

func (c *laggingChain) now() time.Time       { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *laggingChain) skip(d time.Duration) { c.ahead.Add(int64(d)) }
func (c *laggingChain) head() uint64         { return uint64(c.now().Sub(c.genesis) / blockTime) }

// Settle goes on when its caller is gone, and puts what it did in the next block.
func (c *laggingChain) Settle(ctx context.Context, p *pb.PaymentPayload, offer *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	ctx = context.WithoutCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	block := c.head() + 1
	reply, err := c.Simulator.Settle(ctx, p, offer)
	if !reply.GetSuccess() {
		return reply, err
	}
	info := p.GetPayload().GetPaymentInfo()
	if funding, err := x402.Decode(p); err == nil {
		info = funding.PaymentInfo(offer)
	}
	hash, err := x402.EscrowHash(offer.GetNetwork(), info)
	if err != nil {
		return nil, err
	}
	after, err := c.Escrow(ctx, hash.Hex())
	c.changes[hash] = append(c.changes[hash], escrowChange{block, after})
	return reply, err
}

// provider has the methods of the "eth" namespace. Like a pool of nodes, it may
// give an older head than it gave a moment ago.
type provider struct{ chain *laggingChain }

// ChainId is named as the RPC's method is.
func (provider) ChainId() (hexutil.Uint64, error) { //nolint:revive // the server derives eth_chainId from it
	id, err := x402.ChainID(x402.BaseSepolia)
	return hexutil.Uint64(id), err
}

func (p provider) BlockNumber() (hexutil.Uint64, error) {
	c := p.chain
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.luck.IntN(3) > 0 {
		return hexutil.Uint64(c.head()), c.mayFail()
	}
	c.tally.add("chain RPC: lagged")
	return hexutil.Uint64(c.head() - 1 - c.luck.Uint64N(maxLag)), nil
}

func (c *laggingChain) mayFail() error {
	if c.luck.IntN(20) > 0 {
		return nil
	}
	c.tally.add("chain RPC: failed")
	return errors.New("the node is unavailable")
}

func (p provider) GetBlockByNumber(number hexutil.Uint64, _ bool) *types.Header {
	mined := p.chain.genesis.Add(time.Duration(number) * blockTime)
	return &types.Header{Number: new(big.Int).SetUint64(uint64(number)), Time: uint64(mined.Unix()), Difficulty: new(big.Int)}
}

// Call answers paymentState(hash), which is all that the board asks about an escrow.
func (p provider) Call(call struct{ Input hexutil.Bytes }, block hexutil.Uint64) (hexutil.Bytes, error) {
	c := p.chain
	c.mu.Lock()
	defer c.mu.Unlock()
	var collected, capturable, refundable int64
	for _, change := range c.changes[common.BytesToHash(call.Input)] {
		if change.block <= uint64(block) {
			collected, capturable, refundable = 1, int64(change.after.Capturable), int64(change.after.Refundable)
		}
	}
	word := func(n int64) []byte { return common.BigToHash(big.NewInt(n)).Bytes() }
	return slices.Concat(word(collected), word(capturable), word(refundable)), c.mayFail()
}

type logFilter struct {
	FromBlock, ToBlock hexutil.Uint64
	// Topics are the events, and then the escrow's hash.
	Topics [2][]common.Hash
}

func (p provider) GetLogs(filter logFilter) ([]types.Log, error) {
	c := p.chain
	c.mu.Lock()
	defer c.mu.Unlock()
	events, hash := filter.Topics[0], filter.Topics[1][0]
	logs := []types.Log{}
	for _, change := range c.changes[hash] {
		event, transaction := fundedEvent, change.after.FundingTransaction
		if change.after.Closed() {
			event, transaction = closedEvent, change.after.ClosingTransaction
		}
		if change.block >= uint64(filter.FromBlock) && change.block <= uint64(filter.ToBlock) && (len(events) == 0 || slices.Contains(events, event)) {
			logs = append(logs, types.Log{
				Address: x402.EscrowContract, Topics: []common.Hash{event, hash}, BlockNumber: change.block, TxHash: common.HexToHash(transaction),
			})
		}
	}
	return logs, c.mayFail()
}

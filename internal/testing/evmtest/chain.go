//go:build !race

package evmtest

import (
	"bytes"
	"crypto/ecdsa"
	"errors"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/txpool"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/eth"
	"github.com/ethereum/go-ethereum/eth/catalyst"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/eth/filters"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/automata-board/automata/internal/x402"
)

const chainID = 84532

// Chain is a chain that stops with its test. It mines each transaction as it
// arrives. A block has the present time, or is a second later than the last.
type Chain struct {
	// URL serves JSON-RPC on loopback.
	URL string
	// Asset is the token of contracts/Token.sol.
	Asset x402.Asset

	t      testing.TB
	client *ethclient.Client
	// relayer pays the gas of what a test sends, and settler the facilitator's.
	relayer, settler *ecdsa.PrivateKey

	mu     sync.Mutex
	beacon *catalyst.SimulatedBeacon
	pool   *txpool.TxPool
}

// An Option changes the accounts that a chain starts with.
type Option func(types.GenesisAlloc)

// Start starts a chain. It joins the parts of ethclient/simulated itself, as
// that package keeps its RPC handler private.
func Start(t testing.TB, options ...Option) *Chain {
	t.Helper()
	c := &Chain{t: t}
	c.Asset, _ = x402.USDC(x402.BaseSepolia)
	alloc := core.SystemContractAllocs()
	alloc[c.Asset.Address] = types.Account{Code: token.Runtime, Balance: new(big.Int)}
	alloc[x402.EscrowContract] = types.Account{Code: escrow.Runtime, Balance: new(big.Int)}
	alloc[x402.EscrowCollector] = types.Account{Code: collector.Runtime, Balance: new(big.Int)}
	c.relayer, c.settler = c.endow(alloc), c.endow(alloc)
	for _, option := range options {
		option(alloc)
	}

	rules := *params.AllDevChainProtocolChanges
	rules.ChainID = big.NewInt(chainID)
	config := ethconfig.Defaults
	config.Genesis = &core.Genesis{Config: &rules, GasLimit: config.Miner.GasCeil, Alloc: alloc}
	config.SyncMode, config.TxPool.NoLocals, config.LogNoHistory = ethconfig.FullSync, true, true
	config.TrieCleanCache, config.SnapshotCache = 16, 16

	stackConfig := &node.Config{}
	stackConfig.P2P.NoDiscovery, stackConfig.P2P.NoDial = true, true
	stack, err := node.New(stackConfig)
	c.must(err)
	t.Cleanup(func() { c.must(stack.Close()) })
	backend, err := eth.New(stack, &config)
	c.must(err)
	stack.RegisterAPIs([]rpc.API{{Namespace: "eth", Service: filters.NewFilterAPI(filters.NewFilterSystem(backend.APIBackend, filters.Config{}))}})
	c.must(stack.Start())
	c.beacon, err = catalyst.NewSimulatedBeacon(0, common.Address{}, backend)
	c.must(err)
	c.pool = backend.TxPool()
	c.client = ethclient.NewClient(stack.Attach())
	t.Cleanup(c.client.Close)

	handler, err := stack.RPCHandler()
	c.must(err)
	server := httptest.NewServer(c.mining(handler))
	t.Cleanup(server.Close)
	c.URL = server.URL
	c.Mine(1) // leaves the genesis block's 1970
	return c
}

func (c *Chain) endow(alloc types.GenesisAlloc) *ecdsa.PrivateKey {
	key, err := crypto.GenerateKey()
	c.must(err)
	alloc[crypto.PubkeyToAddress(key.PublicKey)] = types.Account{Balance: big.NewInt(9 * params.Ether)}
	return key
}

func (c *Chain) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// mining mines a transaction before its sender hears that it was taken.
func (c *Chain) mining(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request bytes.Buffer
		r.Body = io.NopCloser(io.TeeReader(r.Body, &request))
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		if bytes.Contains(request.Bytes(), []byte(`"eth_sendRawTransaction"`)) {
			c.Mine(1)
		}
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

// Mine adds blocks.
func (c *Chain) Mine(blocks int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for range blocks {
		c.beacon.Commit()
	}
}

// Advance adds one empty block, d after the last.
func (c *Chain) Advance(d time.Duration) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.must(c.beacon.AdjustTime(d))
}

// Now is the time of the latest block.
func (c *Chain) Now() time.Time {
	c.t.Helper()
	head, err := c.client.HeaderByNumber(c.t.Context(), nil)
	c.must(err)
	return time.Unix(int64(head.Time), 0)
}

// GiveGas sends a wallet enough ether for a test's transactions.
func (c *Chain) GiveGas(to common.Address) {
	c.t.Helper()
	_, err := c.transact(c.relayer, ethereum.CallMsg{To: &to, Value: big.NewInt(params.Ether / 10)})
	// The pool refuses the wallet's transactions until it has seen the new block.
	c.must(errors.Join(err, c.pool.Sync()))
}

// send mines a transaction that must succeed. With no recipient, it deploys data.
func (c *Chain) send(to *common.Address, data []byte) *types.Receipt {
	c.t.Helper()
	receipt, err := c.transact(c.relayer, ethereum.CallMsg{To: to, Data: data})
	c.must(err)
	return receipt
}

// transact mines a call from the key's wallet. Its error is that of a call that would revert.
func (c *Chain) transact(key *ecdsa.PrivateKey, call ethereum.CallMsg) (*types.Receipt, error) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx := c.t.Context()
	call.From = crypto.PubkeyToAddress(key.PublicKey)
	nonce, err := c.client.NonceAt(ctx, call.From, nil)
	c.must(err)
	gas, err := c.client.EstimateGas(ctx, call)
	if err != nil {
		return nil, err
	}
	tx, err := types.SignNewTx(key, types.LatestSignerForChainID(big.NewInt(chainID)),
		&types.LegacyTx{Nonce: nonce, GasPrice: big.NewInt(2 * params.GWei), Gas: gas, To: call.To, Value: call.Value, Data: call.Data})
	c.must(err)
	c.must(c.client.SendTransaction(ctx, tx))
	receipts, err := c.client.BlockReceipts(ctx, rpc.BlockNumberOrHashWithHash(c.beacon.Commit(), true))
	c.must(err)
	i := slices.IndexFunc(receipts, func(r *types.Receipt) bool { return r.TxHash == tx.Hash() })
	if i < 0 || receipts[i].Status != types.ReceiptStatusSuccessful {
		c.t.Fatalf("transaction %s failed or was not mined", tx.Hash())
	}
	return receipts[i], nil
}

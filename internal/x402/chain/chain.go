// Package chain reads an EVM chain over JSON-RPC: what became of an
// authorization or an escrow, what a wallet holds, and whether a contract wallet signed.
// The server sends no transaction. Only a buyer does, to reclaim an escrow.
package chain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/rpc"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/automata-board/automata/internal/x402"
)

// DefaultConfirmations is a minute of Base's two-second blocks.
const DefaultConfirmations = 30

const (
	callLimit = 15 * time.Second
	// A search that is forgotten only starts again.
	maxSearches = 4096
)

// Chain is one network, as one provider shows it. It is safe for concurrent use.
type Chain struct {
	client        *ethclient.Client
	network       string
	confirmations uint64
	// searches holds the next block to read for each unfinished search of the logs.
	searches *lru.Cache[string, uint64]
}

// Dial connects to a provider, and checks that it serves network. A block is
// trusted once confirmations blocks follow it. The URL may hold an API key, so
// no error of this package has any part of it.
func Dial(ctx context.Context, rpcURL, network string, confirmations uint64) (*Chain, error) {
	want, err := x402.ChainID(network)
	if err != nil {
		return nil, err
	}
	if u, err := url.Parse(rpcURL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the chain's RPC address is not an http or https URL")
	}
	searches, err := lru.New[string, uint64](maxSearches)
	if err != nil {
		return nil, err
	}
	conn, err := rpc.DialOptions(ctx, rpcURL, rpc.WithHTTPClient(&http.Client{
		Timeout: callLimit,
		// A redirect would hand the URL to another host as its Referer.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
	if err != nil {
		return nil, failure("connecting", err)
	}
	c := &Chain{ethclient.NewClient(conn), network, confirmations, searches}
	got, err := c.client.ChainID(ctx)
	switch {
	case err != nil:
		err = failure("eth_chainId", err)
	case !got.IsUint64() || got.Uint64() != want:
		err = fmt.Errorf("the chain RPC serves eip155:%s, not %s", got, network)
	default:
		return c, nil
	}
	c.Close()
	return nil, err
}

// Close ends the use of the provider.
func (c *Chain) Close() { c.client.Close() }

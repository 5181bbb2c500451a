package chain

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/domain/journal"
)

const (
	decider = "chain"
	// recentStates is well within the 128 states that a node without an archive keeps.
	recentStates = 64
	// widestRange is where a search starts. It halves for a stricter provider.
	widestRange = 1000
	// clockSlack is how far the server's clock may run ahead of the chain's.
	clockSlack = 10 * time.Minute
)

var (
	usedEvent      = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	cancelledEvent = crypto.Keccak256Hash([]byte("AuthorizationCanceled(address,bytes32)"))
	transferEvent  = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
)

// Trace finds out what became of an authorization, from trusted blocks alone.
// A search that ctx or the provider cuts short goes on at the next call.
func (c *Chain) Trace(ctx context.Context, e *journal.Entry) (journal.Outcome, error) {
	outcome, err := c.trace(ctx, e)
	if err != nil || outcome.Status == "" {
		outcome.Status = journal.Held
	}
	outcome.By = decider
	return outcome, err
}

func (c *Chain) trace(ctx context.Context, e *journal.Entry) (unknown journal.Outcome, err error) {
	if e.Transfer.Network != c.network {
		return unknown, fmt.Errorf("the payment is on %s, and the chain RPC serves %s", e.Transfer.Network, c.network)
	}
	head, err := c.client.BlockNumber(ctx)
	if err != nil {
		return unknown, failure("eth_blockNumber", err)
	}
	if head < c.confirmations {
		return unknown, nil
	}
	trusted := head - c.confirmations
	// A nonce never becomes unused again, so a later block can vouch for the trusted one.
	witness := head - min(c.confirmations, recentStates)
	spent, err := c.number(ctx, "authorizationState", token(e), new(big.Int).SetUint64(witness),
		authorizationState, payer(e).Bytes(), nonce(e).Bytes())
	if err != nil {
		return unknown, err
	}
	if spent.Sign() == 0 {
		return c.unused(ctx, e, trusted)
	}
	event, err := c.search(ctx, logSearch{
		key: e.ID, since: e.CreatedAt, last: trusted, contract: token(e), topics: [][]common.Hash{{usedEvent, cancelledEvent}, {payer(e)}, {nonce(e)}},
	})
	switch {
	case err != nil:
		return unknown, err
	case event == nil && witness > trusted:
		return unknown, nil
	case event == nil:
		return unknown, errors.New("the nonce is spent, but the provider has no log of that since the payment began")
	case event.Topics[0] == usedEvent:
		if paid, err := c.paid(ctx, e, event); err != nil {
			return unknown, err
		} else if paid {
			return journal.Outcome{Status: journal.Settled, Transaction: event.TxHash.Hex()}, nil
		}
	}
	return journal.Outcome{Status: journal.Failed, Reason: journal.ReasonCancelled}, nil
}

func token(e *journal.Entry) common.Address { return common.HexToAddress(e.Transfer.Asset) }
func payer(e *journal.Entry) common.Hash    { return addressWord(common.HexToAddress(e.Transfer.Payer)) }
func nonce(e *journal.Entry) common.Hash    { return common.HexToHash(e.Transfer.Nonce) }

func (c *Chain) unused(ctx context.Context, e *journal.Entry, trusted uint64) (journal.Outcome, error) {
	mined, err := c.timeOf(ctx, trusted)
	switch {
	case err != nil:
		return journal.Outcome{}, err
	case mined.Before(e.ValidBefore):
		return journal.Outcome{Status: journal.Held, Reason: journal.ReasonUnused}, nil
	}
	return journal.Outcome{Status: journal.Failed, Reason: journal.ReasonLapsed}, nil
}

// paid reports whether the use of the nonce was the entry's transfer: a payer
// can sign several with one nonce. Only the transfer that follows the use
// counts, since a transaction may carry other authorizations too.
func (c *Chain) paid(ctx context.Context, e *journal.Entry, used *types.Log) (bool, error) {
	amount := e.Transfer.Amount.Big()
	logs, err := c.client.FilterLogs(ctx, ethereum.FilterQuery{
		BlockHash: &used.BlockHash, Addresses: []common.Address{token(e)}, Topics: [][]common.Hash{{transferEvent}, {payer(e)}},
	})
	if err != nil {
		return false, failure("eth_getLogs", err)
	}
	for _, l := range logs {
		if l.TxHash == used.TxHash && l.Index > used.Index && len(l.Topics) == 3 {
			payee := addressWord(common.HexToAddress(e.Transfer.PayTo))
			return l.Topics[2] == payee && new(big.Int).SetBytes(l.Data).Cmp(amount) == 0, nil
		}
	}
	return false, fmt.Errorf("transaction %s used the nonce, but the provider shows no transfer after that", used.TxHash)
}

package chain

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/accounts/abi/bind/v2"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/x402"
)

// miningLimit is how long a transaction that was sent is waited for.
const miningLimit = 2 * time.Minute

var reclaim = selector("reclaim((address,address,address,address,uint120,uint48,uint48,uint48,uint16,uint16,address,uint256))")

// Reclaim has an escrow's payer take it back, with its own gas, and waits until that is
// mined. Only clients call it: a board has no key that could.
func (c *Chain) Reclaim(ctx context.Context, payer *ecdsa.PrivateKey, escrow *pb.PaymentInfo) (common.Hash, error) {
	tx, err := c.signCall(ctx, payer, x402.EscrowContract, slices.Concat(reclaim, x402.EncodePaymentInfo(escrow)))
	if err != nil {
		return common.Hash{}, err
	}
	if err := c.client.SendTransaction(ctx, tx); err != nil {
		return common.Hash{}, failure("sending transaction "+tx.Hash().Hex(), err)
	}
	ctx, cancel := context.WithTimeout(ctx, miningLimit)
	defer cancel()
	receipt, err := bind.WaitMined(ctx, c.client, tx.Hash())
	switch {
	case err != nil:
		return common.Hash{}, fmt.Errorf("transaction %s was sent, and is not mined yet: %w", tx.Hash(), cause(err))
	case receipt.Status != types.ReceiptStatusSuccessful:
		return common.Hash{}, fmt.Errorf("transaction %s was mined, and the contract refused it", tx.Hash())
	}
	return tx.Hash(), nil
}

// signCall makes a transaction that would succeed now, and whose gas the key's wallet can pay.
func (c *Chain) signCall(ctx context.Context, key *ecdsa.PrivateKey, contract common.Address, data []byte) (*types.Transaction, error) {
	chainID, err := x402.ChainID(c.network)
	if err != nil {
		return nil, err
	}
	options := bind.NewKeyedTransactor(key, new(big.Int).SetUint64(chainID))
	options.Context, options.NoSend = ctx, true
	// An estimate that names no gas price also works for an empty wallet, which can then be told what it lacks.
	if options.GasLimit, err = c.client.EstimateGas(ctx, ethereum.CallMsg{From: options.From, To: &contract, Data: data}); err != nil {
		return nil, failure("eth_estimateGas", err)
	}
	tx, err := bind.NewBoundContract(contract, abi.ABI{}, c.client, c.client, c.client).RawTransact(options, data)
	if err != nil {
		return nil, failure("preparing the transaction", err)
	}
	balance, err := c.client.BalanceAt(ctx, options.From, nil)
	if err != nil {
		return nil, failure("eth_getBalance", err)
	}
	if balance.Cmp(tx.Cost()) < 0 {
		return nil, fmt.Errorf("the wallet %s needs up to %s wei for gas on %s, and has %s: send it some ETH", options.From, tx.Cost(), c.network, balance)
	}
	return tx, nil
}

package chain

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

const (
	wordSize = 32
	// callGas is ample for a passkey wallet, and bounds a contract that loops.
	callGas = 2_000_000
)

var (
	balanceOf          = selector("balanceOf(address)")
	authorizationState = selector("authorizationState(address,bytes32)")
	isValidSignature   = selector("isValidSignature(bytes32,bytes)")
)

func selector(signature string) []byte { return crypto.Keccak256([]byte(signature))[:4] }

func addressWord(a common.Address) common.Hash { return common.BytesToHash(a[:]) }

func numberWord(n int) []byte { return common.BigToHash(big.NewInt(int64(n))).Bytes() }

// bytesArgument encodes the content of a `bytes`: its length, then whole words.
func bytesArgument(b []byte) []byte {
	return append(numberWord(len(b)), common.RightPadBytes(b, (len(b)+wordSize-1)/wordSize*wordSize)...)
}

// call runs a contract's function in a block, or in the latest if that is nil.
func (c *Chain) call(ctx context.Context, contract common.Address, block *big.Int, data ...[]byte) ([]byte, error) {
	return c.client.CallContract(ctx, ethereum.CallMsg{To: &contract, Gas: callGas, Data: slices.Concat(data...)}, block)
}

// number calls a token's function that returns one word.
func (c *Chain) number(ctx context.Context, name string, token common.Address, block *big.Int, data ...[]byte) (*big.Int, error) {
	out, err := c.call(ctx, token, block, data...)
	if err != nil {
		return nil, failure(name, err)
	}
	// An address without code answers with nothing, which must not read as zero.
	if len(out) != wordSize {
		return nil, fmt.Errorf("%s on %s is not a token that answers %s", token, c.network, name)
	}
	return new(big.Int).SetBytes(out), nil
}

// BalanceOf gives a wallet's balance of an ERC-20 token in the latest block.
func (c *Chain) BalanceOf(ctx context.Context, token, wallet common.Address) (*big.Int, error) {
	return c.number(ctx, "balanceOf", token, nil, balanceOf, addressWord(wallet).Bytes())
}

// Signed asks a contract wallet whether a signature of hash is its own
// (EIP-1271). It is false for an address without code. An error means that the
// wallet could not be asked.
func (c *Chain) Signed(ctx context.Context, wallet common.Address, hash common.Hash, signature []byte) (bool, error) {
	out, err := c.call(ctx, wallet, nil, isValidSignature, hash[:], numberWord(2*wordSize), bytesArgument(signature))
	if err != nil && !reverted(err) {
		return false, failure("isValidSignature", err)
	}
	// Yes is the function's own selector. The whole reply is compared, as
	// whatever echoes its input starts with that too.
	return bytes.Equal(out, common.RightPadBytes(isValidSignature, wordSize)), nil
}

package chain

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// wrappedSuffix ends an ERC-6492 signature.
var wrappedSuffix = bytes.Repeat([]byte{0x64, 0x92}, wordSize/2)

// `make contracts` writes it.
//
//go:embed contracts/WrappedSignature.json
var wrappedCheck []byte

// SignedMessage is Signed for a signature that no token will check. It also takes
// that of a wallet which isn't deployed yet (ERC-6492), by deploying the wallet
// within a call that leaves nothing on the chain.
func (c *Chain) SignedMessage(ctx context.Context, wallet common.Address, hash common.Hash, signature []byte) (bool, error) {
	wrapped, ok := bytes.CutSuffix(signature, wrappedSuffix)
	if !ok {
		return c.Signed(ctx, wallet, hash, signature)
	}
	var check struct{ Creation hexutil.Bytes }
	if err := json.Unmarshal(wrappedCheck, &check); err != nil {
		return false, fmt.Errorf("reading the compiled signature check: %w", err)
	}
	data := slices.Concat(check.Creation, addressWord(wallet).Bytes(), hash[:], numberWord(3*wordSize), bytesArgument(wrapped))
	out, err := c.client.CallContract(ctx, ethereum.CallMsg{Gas: callGas, Data: data}, nil)
	if err != nil && !reverted(err) {
		return false, failure("checking an ERC-6492 signature", err)
	}
	return bytes.Equal(out, numberWord(1)), nil
}

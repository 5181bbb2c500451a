//go:build !race

package evmtest

import (
	"crypto/ecdsa"
	"embed"
	"encoding/json"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/x402"
)

// `make contracts` writes these.
//
//go:embed contracts/*.json
var compiled embed.FS

var (
	token, wallet, factory = load("Token"), load("Wallet"), load("Factory")
	escrow, collector      = load("Escrow"), load("Collector")
)

type contract struct {
	ABI               abi.ABI
	Creation, Runtime hexutil.Bytes
}

func load(name string) (c contract) {
	text, err := compiled.ReadFile("contracts/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	if err != nil {
		panic(err)
	}
	return c
}

func (c *Chain) pack(function string, args ...any) []byte {
	c.t.Helper()
	data, err := token.ABI.Pack(function, args...)
	c.must(err)
	return data
}

func (c *Chain) read(function string, args ...any) []byte {
	c.t.Helper()
	out, err := c.client.CallContract(c.t.Context(), ethereum.CallMsg{To: &c.Asset.Address, Data: c.pack(function, args...)}, nil)
	c.must(err)
	return out
}

// Mint gives a wallet tokens, in atomic units.
func (c *Chain) Mint(to common.Address, amount int64) {
	c.t.Helper()
	c.send(&c.Asset.Address, c.pack("mint", to, big.NewInt(amount)))
}

// Balance gives a wallet's tokens, in atomic units.
func (c *Chain) Balance(of common.Address) int64 {
	c.t.Helper()
	return new(big.Int).SetBytes(c.read("balanceOf", of)).Int64()
}

// Spend sends all the tokens of the key's wallet to a stranger.
func (c *Chain) Spend(key *ecdsa.PrivateKey) {
	c.t.Helper()
	from := crypto.PubkeyToAddress(key.PublicKey)
	c.GiveGas(from)
	_, err := c.transact(key, ethereum.CallMsg{To: &c.Asset.Address, Data: c.pack("transfer", common.Address{0xde, 0xad}, big.NewInt(c.Balance(from)))})
	c.must(err)
}

// Submit mines signed authorizations in one transaction, and gives its hash.
func (c *Chain) Submit(authorizations ...x402.Authorization) common.Hash {
	c.t.Helper()
	var calls [][]byte
	for _, a := range authorizations {
		// The plain name is the first overload, the one that takes a signature of any length.
		calls = append(calls, c.pack("transferWithAuthorization", a.From, a.To, a.Value, a.ValidAfter, a.ValidBefore, a.Nonce, a.Signature))
	}
	return c.send(&c.Asset.Address, c.pack("batch", calls)).TxHash
}

// Cancel cancels an authorization of the key's wallet.
func (c *Chain) Cancel(key *ecdsa.PrivateKey, nonce common.Hash) {
	c.t.Helper()
	from := crypto.PubkeyToAddress(key.PublicKey)
	message := crypto.Keccak256(crypto.Keccak256([]byte("CancelAuthorization(address authorizer,bytes32 nonce)")),
		common.LeftPadBytes(from[:], 32), nonce[:])
	signature, err := x402.SignHash(key, crypto.Keccak256Hash([]byte{0x19, 0x01}, c.read("DOMAIN_SEPARATOR"), message))
	c.must(err)
	c.send(&c.Asset.Address, c.pack("cancelAuthorization", from, nonce, signature))
}

// DeployWallet makes an EIP-1271 wallet that accepts the owner's signatures.
func (c *Chain) DeployWallet(owner common.Address) common.Address {
	c.t.Helper()
	return c.send(nil, slices.Concat(wallet.Creation, common.LeftPadBytes(owner[:], 32))).ContractAddress
}

// WalletPlan is a wallet that comes to be at Address once Factory is sent Call.
type WalletPlan struct {
	Address, Factory common.Address
	Call             []byte
}

// PlanWallet deploys a factory for the owner's wallet, but not the wallet.
func (c *Chain) PlanWallet(owner common.Address) WalletPlan {
	c.t.Helper()
	p := WalletPlan{Factory: c.send(nil, factory.Creation).ContractAddress, Call: slices.Concat(wallet.Creation, common.LeftPadBytes(owner[:], 32))}
	p.Address = crypto.CreateAddress2(p.Factory, common.Hash{}, crypto.Keccak256(p.Call))
	return p
}

// Deploy deploys a planned wallet.
func (c *Chain) Deploy(p WalletPlan) {
	c.t.Helper()
	c.send(&p.Factory, p.Call)
}

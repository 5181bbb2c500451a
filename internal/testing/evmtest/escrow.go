//go:build !race

package evmtest

import (
	"crypto/ecdsa"
	"slices"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
)

// WithoutEscrow starts a chain on which the escrow was never deployed.
func WithoutEscrow(accounts types.GenesisAlloc) { delete(accounts, x402.EscrowContract) }

// Operator is the address to name in an escrow's terms for Fund, Capture and
// Void to work on it, which they do without Node. The facilitator has the same key.
func (c *Chain) Operator() common.Address { return crypto.PubkeyToAddress(c.settler.PublicKey) }

// Fund locks the whole amount of an escrow, by its payer's signature, and gives the transaction.
func (c *Chain) Fund(p *pb.PaymentInfo, signature []byte) common.Hash {
	c.t.Helper()
	return c.operate(c.escrowCall("authorize", p, money.Units(p.GetMaxAmount()).Big(), x402.EscrowCollector, signature))
}

// Capture pays out the whole of an escrow, with a commission from it, and gives the transaction.
func (c *Chain) Capture(p *pb.PaymentInfo, commission money.Amount) common.Hash {
	c.t.Helper()
	return c.operate(c.escrowCall("capture", p, money.Units(p.GetMaxAmount()).Big(), commission.Units().Big(), common.HexToAddress(p.GetFeeReceiver())))
}

// Void returns an escrow to its payer, and gives the transaction.
func (c *Chain) Void(p *pb.PaymentInfo) common.Hash {
	c.t.Helper()
	return c.operate(c.escrowCall("void", p))
}

// Reclaim has the key's wallet take an escrow back. The wallet needs gas.
func (c *Chain) Reclaim(key *ecdsa.PrivateKey, p *pb.PaymentInfo) (common.Hash, error) {
	c.t.Helper()
	receipt, err := c.transact(key, c.escrowCall("reclaim", p))
	if err != nil {
		return common.Hash{}, err
	}
	return receipt.TxHash, nil
}

// EscrowEvents gives the transactions in which the escrow contract logged an event, such as PaymentVoided.
func (c *Chain) EscrowEvents(name string) (transactions []string) {
	c.t.Helper()
	logs, err := c.client.FilterLogs(c.t.Context(), ethereum.FilterQuery{
		Addresses: []common.Address{x402.EscrowContract}, Topics: [][]common.Hash{{escrow.ABI.Events[name].ID}},
	})
	c.must(err)
	for _, log := range logs {
		transactions = append(transactions, log.TxHash.Hex())
	}
	return transactions
}

func (c *Chain) operate(call ethereum.CallMsg) common.Hash {
	c.t.Helper()
	receipt, err := c.transact(c.settler, call)
	c.must(err)
	return receipt.TxHash
}

// escrowCall calls a function whose first argument is the PaymentInfo.
func (c *Chain) escrowCall(function string, p *pb.PaymentInfo, rest ...any) ethereum.CallMsg {
	c.t.Helper()
	method := escrow.ABI.Methods[function]
	info, err := method.Inputs[:1].Unpack(x402.EncodePaymentInfo(p))
	c.must(err)
	data, err := escrow.ABI.Pack(function, slices.Concat(info, rest)...)
	c.must(err)
	return ethereum.CallMsg{To: &x402.EscrowContract, Data: data}
}

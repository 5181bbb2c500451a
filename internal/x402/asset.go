// Package x402 is the schemes `exact` and `auth-capture` of x402 v2 on EVM chains: offers, EIP-3009
// authorizations and their signatures, and the headers that carry them. What is
// done about a payment's outcome is the journal's business.
package x402

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
)

// The protocol version and the schemes that we speak.
const (
	Version      = 2
	Scheme       = "exact"
	SchemeEscrow = "auth-capture"
)

// Networks with a known USDC contract, in CAIP-2 form.
const (
	Base        = "eip155:8453"
	BaseSepolia = "eip155:84532"
)

// Asset is an EIP-3009 token on one chain.
type Asset struct {
	Network string
	Address common.Address
	// Name and Version are the token's EIP-712 domain.
	Name, Version string
}

// USDC gives the USDC contract of a network, if we know it.
func USDC(network string) (Asset, bool) {
	switch network {
	case Base:
		return Asset{Base, common.HexToAddress("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"), "USD Coin", "2"}, true
	case BaseSepolia:
		return Asset{BaseSepolia, common.HexToAddress("0x036CbD53842c5426634e7929541eC2318f3dCF7e"), "USDC", "2"}, true
	}
	return Asset{}, false
}

// ChainID reads the chain id out of a CAIP-2 name.
func ChainID(network string) (uint64, error) {
	digits, evm := strings.CutPrefix(network, "eip155:")
	id, err := strconv.ParseUint(digits, 10, 64)
	if !evm || err != nil {
		return 0, fmt.Errorf("%.40q is not an EVM network in CAIP-2 form, such as %s", network, BaseSepolia)
	}
	return id, nil
}

// Offer asks for an amount of the asset, to be authorized for validFor.
func (a Asset) Offer(amount money.Units, payTo common.Address, validFor time.Duration) *pb.PaymentRequirements {
	return &pb.PaymentRequirements{
		Scheme:            Scheme,
		Network:           a.Network,
		Amount:            string(amount),
		Asset:             a.Address.Hex(),
		PayTo:             payTo.Hex(),
		MaxTimeoutSeconds: int32(validFor / time.Second),
		Extra:             &pb.AssetDomain{Name: a.Name, Version: a.Version},
	}
}

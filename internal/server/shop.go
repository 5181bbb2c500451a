package server

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/automata-board/automata/internal/cashier"
	"github.com/automata-board/automata/internal/x402"
)

const shopFlag = "hub-x402-config"

// testnets are the networks that need no --allow-mainnet: Base Sepolia, Sepolia,
// Polygon Amoy, Avalanche Fuji, Arbitrum Sepolia, OP Sepolia and local chains.
var testnets = []uint64{84532, 11155111, 80002, 43113, 421614, 11155420, 1337, 31337}

// shopFile is the file that --hub-x402-config names.
type shopFile struct {
	Enabled      bool     `json:"enabled"`
	Service      string   `json:"service"`
	Network      string   `json:"network"`
	Asset        string   `json:"asset"`
	PayTo        string   `json:"payTo"`
	Amount       string   `json:"amount"`
	Decimals     *float64 `json:"decimals"`
	AssetName    string   `json:"assetName"`
	AssetVersion string   `json:"assetVersion"`
	Facilitator  string   `json:"facilitator"`
}

// readShopFile reads no more than `enabled` of a disabled file, which may hold
// placeholders of any type.
func readShopFile(path string) (f shopFile, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return f, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return f, err
	}
	var head struct {
		Enabled *bool `json:"enabled"`
	}
	lenient := json.MatchCaseInsensitiveNames(true)
	if err := json.Unmarshal(data, &head, lenient); err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	if head.Enabled == nil {
		return f, fmt.Errorf(`%s: "enabled" must be true or false`, path)
	}
	if *head.Enabled {
		if err := json.Unmarshal(data, &f, lenient); err != nil {
			return f, fmt.Errorf("%s: %w", path, err)
		}
	}
	return f, nil
}

func (s *settings) checkShop(p *problems) {
	if s.HubX402Config == "" {
		return
	}
	f, err := readShopFile(s.HubX402Config)
	if p.unless(err == nil, shopFlag, "%v", err); err != nil || !f.Enabled {
		return
	}
	field := func(name string) string { return shopFlag + ": " + name }
	p.unless(strings.TrimSpace(f.Service) == cashier.ReportService, field("service"), "must be %s", cashier.ReportService)
	network := strings.ToLower(strings.TrimSpace(f.Network))
	chainID, err := x402.ChainID(network)
	p.unless(err == nil, field("network"), "%v", err)
	p.unless(err != nil || slices.Contains(testnets, chainID) || s.AllowMainnet, field("network"), "%s is no known testnet, so it needs --allow-mainnet", network)
	s.shop = &cashier.Shop{
		Asset: x402.Asset{
			Network: network, Address: p.address(field("asset"), f.Asset),
			Name: strings.TrimSpace(f.AssetName), Version: strings.TrimSpace(f.AssetVersion),
		},
		PayTo: p.address(field("payTo"), f.PayTo),
	}
	p.unless(s.shop.PayTo != common.Address{}, field("payTo"), "needs the address of your wallet")
	p.unless(s.shop.Asset.Name != "", field("assetName"), "is needed: the name in the token's EIP-712 domain")
	p.unless(s.shop.Asset.Version != "", field("assetVersion"), "is needed: the version in the token's EIP-712 domain")
	var ok bool
	s.shop.Amount, ok = x402.ParseAmount(strings.TrimSpace(f.Amount))
	p.unless(ok && s.shop.Amount.Sign() > 0, field("amount"), "%q is not a whole number of atomic units above 0", f.Amount)
	if f.Decimals != nil {
		s.shop.Decimals = int32(*f.Decimals)
	}
	p.unless(f.Decimals != nil && *f.Decimals == float64(s.shop.Decimals) && s.shop.Decimals >= 0 && s.shop.Decimals <= 36,
		field("decimals"), "must be a whole number from 0 to 36")

	s.shopTill.network = network
	if strings.EqualFold(strings.TrimSpace(f.Facilitator), "simulator") {
		p.unless(!s.production, field("facilitator"), "production refuses the simulator, in which no real money moves")
		return
	}
	s.shopTill.url = p.facilitatorURL(field("facilitator"), f.Facilitator, s.production)
	// The board's credentials go to no other host than the board's facilitator.
	if board := s.till.url; board != nil && s.shopTill.url != nil && board.Host == s.shopTill.url.Host {
		s.shopTill.auth = s.till.auth
	}
}

// openShop gives nil while charging is off.
func (s *Server) openShop(ctx context.Context) (_ *cashier.Shop, err error) {
	shop := s.settings.shop
	if shop != nil {
		if shop.Till, err = s.openTill(ctx, s.settings.shopTill); err != nil {
			return nil, fmt.Errorf("--%s: facilitator: %w", shopFlag, err)
		}
	}
	return shop, nil
}

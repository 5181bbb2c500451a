package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
)

const reportSaleFlag = "hub-x402-config"

// testnets are the networks that need no --allow-mainnet: Base Sepolia, Sepolia,
// Polygon Amoy, Avalanche Fuji, Arbitrum Sepolia, OP Sepolia and local chains.
var testnets = []uint64{84532, 11155111, 80002, 43113, 421614, 11155420, 1337, 31337}

// reportSaleFile is the file that --hub-x402-config names.
type reportSaleFile struct {
	Enabled      bool    `json:"enabled"`
	Service      string  `json:"service"`
	Network      string  `json:"network"`
	Asset        string  `json:"asset"`
	PayTo        string  `json:"payTo"`
	Amount       numeral `json:"amount"`
	Decimals     numeral `json:"decimals"`
	AssetName    string  `json:"assetName"`
	AssetVersion numeral `json:"assetVersion"`
	Facilitator  string  `json:"facilitator"`
}

// numeral is a number, with or without quotes.
type numeral string

func (n *numeral) UnmarshalJSON(value []byte) error {
	*n = numeral(strings.TrimSpace(strings.Trim(string(value), `"`)))
	if whole, fraction, _ := strings.Cut(string(*n), "."); value[0] != '"' && strings.Trim(fraction, "0") == "" {
		*n = numeral(strings.TrimSuffix(whole, "null"))
	}
	return nil
}

// explain says where a file of JSON went wrong.
func explain(path string, data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%s, line %d: not JSON, which has no comments or trailing commas: %w", path, line(syntax.ByteOffset), syntax.Err)
	}
	if value, ok := errors.AsType[*json.SemanticError](err); ok && value.JSONPointer != "" {
		return fmt.Errorf("%s, line %d: %q must be a %s", path, line(value.ByteOffset), value.JSONPointer.LastToken(), value.GoType)
	}
	return fmt.Errorf("%s must hold one JSON object", path)
}

// readReportSale reads no more than `enabled` of a disabled file, which may hold
// placeholders of any type.
func readReportSale(path string) (f reportSaleFile, err error) {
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
		return f, explain(path, data, err)
	}
	if head.Enabled == nil {
		return f, fmt.Errorf(`%s: "enabled" must be true or false`, path)
	}
	if *head.Enabled {
		if err := json.Unmarshal(data, &f, lenient); err != nil {
			return f, explain(path, data, err)
		}
	}
	return f, nil
}

func (s *settings) checkReportSale(p *problems) {
	if s.HubX402Config == "" {
		return
	}
	f, err := readReportSale(s.HubX402Config)
	if p.unless(err == nil, reportSaleFlag, "%v", err); err != nil || !f.Enabled {
		return
	}
	field := func(name string) string { return reportSaleFlag + ": " + name }
	p.unless(strings.TrimSpace(f.Service) == billing.ReportService, field("service"), "must be %s", billing.ReportService)
	network := strings.ToLower(strings.TrimSpace(f.Network))
	chainID, err := x402.ChainID(network)
	p.unless(err == nil, field("network"), "%v", err)
	p.unless(err != nil || slices.Contains(testnets, chainID) || s.AllowMainnet, field("network"), "%s is no known testnet, so it needs --allow-mainnet", network)
	s.sale = &billing.ReportSale{
		Asset: x402.Asset{
			Network: network, Address: p.address(field("asset"), f.Asset),
			Name: strings.TrimSpace(f.AssetName), Version: string(f.AssetVersion),
		},
		PayTo: p.address(field("payTo"), f.PayTo),
	}
	p.unless(s.sale.PayTo != common.Address{}, field("payTo"), "needs the address of your wallet")
	p.unless(s.sale.Asset.Name != "", field("assetName"), "is needed: the name in the token's EIP-712 domain")
	p.unless(s.sale.Asset.Version != "", field("assetVersion"), "is needed: the version in the token's EIP-712 domain")
	var ok bool
	s.sale.Amount, ok = money.ParseUnits(string(f.Amount))
	p.unless(ok && !s.sale.Amount.IsZero(), field("amount"), "%q is not a whole number of atomic units above 0", f.Amount)
	decimals, err := strconv.ParseUint(string(f.Decimals), 10, 8)
	p.unless(err == nil && decimals <= 36, field("decimals"), "must be a whole number from 0 to 36")
	s.sale.Decimals = int32(decimals)
	// The simulator would take a wrong domain, and the chain wouldn't.
	if known, ok := x402.USDC(network); ok && known.Address == s.sale.Asset.Address {
		p.unless(s.sale.Asset == known && decimals == 6, field("asset"), "is USDC, whose assetName is %q, assetVersion %q and decimals 6", known.Name, known.Version)
	}

	s.reportProcessor.network = network
	if strings.EqualFold(strings.TrimSpace(f.Facilitator), "simulator") {
		p.unless(!s.production, field("facilitator"), "production refuses the simulator, in which no real money moves")
		return
	}
	s.reportProcessor.url = p.facilitatorURL(field("facilitator"), f.Facilitator, s.production)
	// The board's credentials go to no other host than the board's facilitator.
	if board := s.processor.url; board != nil && s.reportProcessor.url != nil && board.Host == s.reportProcessor.url.Host {
		s.reportProcessor.auth, s.reportProcessor.minimum = s.processor.auth, s.processor.minimum
	}
}

// openReportSale gives nil while charging is off.
func (s *Server) openReportSale(ctx context.Context) (_ *billing.ReportSale, err error) {
	sale := s.settings.sale
	if sale != nil {
		if sale.Processor, err = s.openProcessor(ctx, s.settings.reportProcessor); err != nil {
			return nil, fmt.Errorf("--%s: facilitator: %w", reportSaleFlag, err)
		}
	}
	return sale, nil
}

package billing

import (
	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402"
)

// ReportService names the one thing that the hub sells.
const ReportService = "capability-report-v1"

// ReportSale is the terms on which the hub sells its report. A nil ReportSale sells nothing.
type ReportSale struct {
	Processor Processor
	Asset     x402.Asset
	Decimals  int32
	PayTo     common.Address
	Amount    money.Units
}

// Terms tells the public.
func (s *ReportSale) Terms() *pb.GetQuoteTermsResponse {
	if s == nil {
		return &pb.GetQuoteTermsResponse{Service: ReportService, Reason: new("the operator has not enabled charging with --hub-x402-config")}
	}
	return &pb.GetQuoteTermsResponse{
		Enabled: true, Service: ReportService, Network: new(s.Asset.Network), Asset: new(s.Asset.Address.Hex()),
		PayTo: new(s.PayTo.Hex()), Amount: new(string(s.Amount)), Decimals: new(s.Decimals),
	}
}

// Package payment answers for prices and for the journal. Taking a payment is
// billing's job, which the other services share.
package payment

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// Config is what the service is built on.
type Config struct {
	Store   *store.Store
	Billing *billing.Service
	// ReportSale is nil while the hub sells no reports.
	ReportSale *billing.ReportSale
	// PublicURL has no trailing slash.
	PublicURL string
	// Simulator is nil on a board with a real facilitator.
	Simulator *simulator.Simulator
	// ResultRetention is how long a result is kept after its gig has ended.
	ResultRetention time.Duration

	Cashier *billing.Service    // Deprecated: use Billing.
	Shop    *billing.ReportSale // Deprecated: use ReportSale.
}

type service struct {
	pb.UnimplementedPaymentServiceServer
	Config
}

// New makes the service.
func New(c Config) pb.PaymentServiceServer {
	c.Billing, c.ReportSale = cmp.Or(c.Billing, c.Cashier), cmp.Or(c.ReportSale, c.Shop)
	return &service{Config: c}
}

func (s *service) GetPostingFee(context.Context, *pb.GetPostingFeeRequest) (*pb.GetPostingFeeResponse, error) {
	return &pb.GetPostingFeeResponse{Offer: s.Billing.FeeOffer(), Simulated: s.Billing.Simulated()}, nil
}

func (s *service) GetSimulatorBalance(ctx context.Context, req *pb.GetSimulatorBalanceRequest) (*pb.GetSimulatorBalanceResponse, error) {
	if s.Simulator == nil {
		return nil, refusal.NotFound.Because("this board uses a real facilitator, and has no simulated balances")
	}
	balance, err := s.Simulator.Balance(ctx, common.HexToAddress(req.GetAddress()))
	return &pb.GetSimulatorBalanceResponse{Balance: strconv.FormatInt(balance, 10)}, err
}

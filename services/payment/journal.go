package payment

import (
	"context"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) ListPayments(ctx context.Context, req *pb.ListPaymentsRequest) (*pb.ListPaymentsResponse, error) {
	filter := store.PaymentFilter{Status: journal.Status(wire.Name(req.GetStatus())), Escrow: reward.EscrowState(wire.Name(req.GetEscrowState())), AtRisk: req.GetAtRisk()}
	if req.GetPayer() != "" {
		filter.Payer = common.HexToAddress(req.GetPayer()).Hex()
	}
	entries, next, err := s.Store.View(ctx).Payments(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListPaymentsResponse{Payments: present.All(entries, s.presentPayment), NextPageToken: next}, err
}

func (s *service) GetPayment(ctx context.Context, req *pb.GetPaymentRequest) (*pb.GetPaymentResponse, error) {
	e, err := s.Store.View(ctx).Payment(strings.ToLower(req.GetId()))
	if err != nil {
		return nil, err
	}
	return &pb.GetPaymentResponse{Payment: s.presentPayment(e)}, nil
}

func (s *service) ResolvePayment(ctx context.Context, req *pb.ResolvePaymentRequest) (*pb.ResolvePaymentResponse, error) {
	e, err := s.Billing.Resolve(ctx, strings.ToLower(req.GetId()), journal.Finding{
		Operator: caller.From(ctx).Wallet, Transaction: req.GetTransaction(), Note: req.GetNote(), Shared: req.GetSharedTransaction(),
		Paid: req.GetDecision() == pb.Resolution_RESOLUTION_PAID, Cancelled: req.GetDecision() == pb.Resolution_RESOLUTION_CANCELLED,
	})
	if err != nil {
		return nil, err
	}
	return &pb.ResolvePaymentResponse{Payment: s.presentPayment(e)}, nil
}

func (s *service) presentPayment(e *journal.Entry) *pb.Payment {
	return present.Payment(e, s.Store.Now())
}

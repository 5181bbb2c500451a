package payment

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/refusal"
)

func (s *service) GetSimulatorAuthorization(
	ctx context.Context, req *pb.GetSimulatorAuthorizationRequest,
) (*pb.GetSimulatorAuthorizationResponse, error) {
	if s.Simulator == nil {
		return nil, refusal.NotFound.Because("this board uses a real facilitator, and has no simulated authorizations")
	}
	view := s.Store.View(ctx)
	used, err := view.SimulatedPayer(common.HexToAddress(req.GetAddress()).Hex(), common.HexToHash(req.GetNonce()).Hex())
	if err != nil {
		return nil, err
	}
	return &pb.GetSimulatorAuthorizationResponse{Settled: used.Transaction != "", CheckedAt: timestamppb.New(view.Now)}, nil
}

func (s *service) GetSimulatorEscrow(ctx context.Context, req *pb.GetSimulatorEscrowRequest) (*pb.GetSimulatorEscrowResponse, error) {
	if s.Simulator == nil {
		return nil, refusal.NotFound.Because("this board uses a real facilitator, and has no simulated escrows")
	}
	h, err := s.Simulator.Escrow(ctx, common.HexToHash(req.GetHash()).Hex())
	return &pb.GetSimulatorEscrowResponse{
		Collected: h.Collected, CapturableAmount: string(h.Capturable.Units()), RefundableAmount: string(h.Refundable.Units()), CheckedAt: timestamppb.New(h.At),
	}, err
}

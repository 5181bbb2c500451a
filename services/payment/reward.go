package payment

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) AuthorizeReward(ctx context.Context, req *pb.AuthorizeRewardRequest) (*pb.AuthorizeRewardResponse, error) {
	g, duplicate, err := s.Billing.AuthorizeReward(ctx, req.GetId(), auth.Credential(ctx, ""), req.GetPayment())
	if err != nil {
		return nil, err
	}
	info, err := present.PaymentInfo(s.Store.View(ctx), g)
	return &pb.AuthorizeRewardResponse{
		EscrowState: present.EscrowState(g), PaymentInfo: info,
		Message: "The reward is " + string(g.Reward), GigId: g.ID, LifecycleState: present.State(g), LifecycleVersion: g.Version,
		Duplicate: duplicate, RewardStatus: present.Reward(g), NextActions: present.NextActions(g, s.Store.Now()),
	}, err
}

func (s *service) GetGigResult(ctx context.Context, req *pb.GetGigResultRequest) (*pb.GetGigResultResponse, error) {
	g, result, err := s.Billing.Result(ctx, req.GetId(), auth.Credential(ctx, ""), s.ResultRetention)
	if err != nil {
		return nil, err
	}
	return present.Result(g, result), nil
}

func (s *service) ClearWallet(ctx context.Context, req *pb.ClearWalletRequest) (*pb.ClearWalletResponse, error) {
	wallet := common.HexToAddress(req.GetWallet()).Hex()
	if wallet == caller.From(ctx).Wallet {
		return nil, refusal.NotPermitted.Because("an operator can't clear its own wallet; another operator must")
	}
	return &pb.ClearWalletResponse{Wallet: wallet}, s.Store.Update(ctx, func(tx *store.Tx) error {
		if err := tx.Unbar(wallet); err != nil {
			return err
		}
		return tx.Audit(store.Decision{Wallet: caller.From(ctx).Wallet, Action: "clear_wallet", Subject: wallet, Note: req.GetNote()})
	})
}

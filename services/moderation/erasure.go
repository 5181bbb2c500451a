package moderation

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
)

// EraseAccount leaves the bytes to the sweeper, and the trail alone if it finds
// nothing, since any wallet may call it as often as it likes.
func (s *service) EraseAccount(ctx context.Context, req *pb.EraseAccountRequest) (*pb.EraseAccountResponse, error) {
	wallet := caller.From(ctx).Wallet
	if common.HexToAddress(req.GetAddress()).Hex() != wallet {
		return nil, refusal.NotPermitted.Because("the address isn't that of the wallet that is signed in, which is %s", wallet)
	}
	e := s.newErasure(ctx, "erase_account", wallet, req.GetReason())
	if err := s.Store.Erase(ctx, e); err != nil {
		return nil, err
	}
	return &pb.EraseAccountResponse{Erasure: presentErasure(e)}, nil
}

func (s *service) EraseWallet(ctx context.Context, req *pb.EraseWalletRequest) (*pb.EraseWalletResponse, error) {
	wallet := common.HexToAddress(req.GetAddress()).Hex()
	if err := refuseBlank(req.GetReason()); err != nil {
		return nil, err
	} else if wallet == caller.From(ctx).Wallet {
		return nil, refusal.NotPermitted.Because("this wallet is your own, so erase it from your account, as any wallet does")
	}
	e := s.newErasure(ctx, "erase_wallet", wallet, req.GetReason())
	err := s.Store.Erase(ctx, e)
	if err == nil && !e.Audited {
		err = s.Store.Update(ctx, func(tx *store.Tx) error { return tx.Audit(e.Decision) })
	}
	if err != nil {
		return nil, err
	}
	s.scrub(ctx)
	return &pb.EraseWalletResponse{Erasure: presentErasure(e)}, nil
}

func (s *service) newErasure(ctx context.Context, action, wallet, reason string) *store.Erasure {
	return &store.Erasure{
		Wallet: wallet, ResultsKept: s.ResultRetention,
		Decision: store.Decision{Wallet: caller.From(ctx).Wallet, Action: action, Subject: wallet, Note: reason},
	}
}

func presentErasure(e *store.Erasure) *pb.Erasure {
	return &pb.Erasure{
		Address: e.Wallet, Gigs: int32(len(e.Gigs)), Offerings: int32(len(e.Offerings)), Files: int32(len(e.Files)), HubItems: int32(len(e.HubItems)),
		UnderWay: e.UnderWay, More: e.More,
	}
}

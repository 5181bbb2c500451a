package registry

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *board) GetGigReceipt(ctx context.Context, req *pb.GetGigReceiptRequest) (*pb.GetGigReceiptResponse, error) {
	view := s.Store.View(ctx)
	g, err := view.Gig(req.GetId())
	if err != nil {
		return nil, err
	}
	if !g.State.Final() {
		if _, err := g.Viewer(auth.Credential(ctx, "")); err != nil {
			return nil, err
		}
		return nil, refusal.WrongState.Because("a gig has a receipt once it has ended, and this one is %s", g.State)
	}
	brief, result := g.PublicDigests()
	claims := &pb.ReceiptClaims{
		Iss: s.PublicURL, GigId: g.ID, Buyer: g.Buyer.Identity, Worker: present.Gig(g).WorkerPubkey,
		BriefDigest: brief, ResultDigest: present.Optional(result), FileDigests: g.Brief.InputFiles.List(), ResultFileDigests: g.ResultFiles.List(),
		Outcome: present.State(g), EndedAt: present.Time(g.UpdatedAt), RewardAmount: present.RewardAmount(g), RewardStatus: present.Reward(g),
	}
	settled, err := view.SettledFor(g.ID)
	if err != nil {
		return nil, err
	}
	for _, e := range settled {
		t := e.Transfer
		payment := &pb.ReceiptPayment{
			Network: t.Network, Asset: t.Asset, Payer: t.Payer, PayTo: t.PayTo, Amount: string(t.Amount), Transaction: e.Transaction, Simulated: e.Simulated,
		}
		switch e.Purpose {
		case journal.Reward:
			claims.Reward = payment
		case journal.Commission:
			claims.Commission = payment
		default:
			claims.Fee = payment
		}
	}
	if g.Cheque.Escrow != "" {
		e, err := view.Payment(g.Cheque.ID)
		if err != nil {
			return nil, err
		}
		claims.Escrow = &pb.ReceiptEscrow{
			State: present.EscrowState(g), PaymentInfoHash: e.Escrow.Hash,
			FundingTransaction: present.Optional(e.Escrow.FundingTransaction), ClosingTransaction: present.Optional(e.Transaction),
		}
	}
	receipt, err := s.sign(view, wire.Marshal(claims))
	return &pb.GetGigReceiptResponse{Receipt: receipt, Claims: claims}, err
}

package registry

import (
	"context"
	"crypto"
	"encoding/base64"

	"github.com/go-jose/go-jose/v4"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// receiptKey names the signing key by its RFC 7638 thumbprint.
func (s *board) receiptKey() (jose.JSONWebKey, error) {
	key := jose.JSONWebKey{Key: s.Keys.Signer, Algorithm: string(jose.EdDSA), Use: "sig"}
	public := key.Public()
	thumbprint, err := public.Thumbprint(crypto.SHA256)
	key.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	return key, err
}

func (s *board) GetReceiptKeys(context.Context, *pb.GetReceiptKeysRequest) (*pb.GetReceiptKeysResponse, error) {
	key, err := s.receiptKey()
	if err != nil {
		return nil, err
	}
	public, err := key.Public().MarshalJSON()
	return &pb.GetReceiptKeysResponse{Keys: []string{string(public)}}, err
}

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
	receipt, err := s.sign(wire.Marshal(claims))
	return &pb.GetGigReceiptResponse{Receipt: receipt, Claims: claims}, err
}

func (s *board) sign(payload []byte) (string, error) {
	key, err := s.receiptKey()
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

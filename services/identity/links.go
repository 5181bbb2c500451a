package identity

import (
	"context"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/services/internal/present"
)

const (
	linkPurpose  = "link"
	linkLifetime = 5 * time.Minute
)

// CreateSignInLink keeps the link as a challenge whose id is the code's digest,
// and whose terms name the token that made it.
func (s *service) CreateSignInLink(ctx context.Context, _ *pb.CreateSignInLinkRequest) (*pb.CreateSignInLinkResponse, error) {
	who, code := caller.From(ctx), secret.New(secret.LinkPrefix)
	link := &store.Challenge{
		ID: string(secret.Sum(code)), Purpose: linkPurpose, Wallet: who.Wallet, Terms: who.TokenID, ExpiresAt: s.Store.Now().Add(linkLifetime),
	}
	reply := &pb.CreateSignInLinkResponse{Url: s.Challenger.PublicURL.String() + "/signin#code=" + code, ExpiresAt: present.Time(link.ExpiresAt)}
	return reply, s.Store.Update(ctx, func(tx *store.Tx) error { return tx.AddChallenge(link) })
}

func (s *service) RedeemSignInLink(ctx context.Context, req *pb.RedeemSignInLinkRequest) (*pb.RedeemSignInLinkResponse, error) {
	gone := fault.New(pb.ErrorReason_ERROR_REASON_SIGNATURE_INVALID, "the link is used, expired or revoked: make a new one with `automata login --browser`")
	reply := &pb.RedeemSignInLinkResponse{Token: secret.New(secret.TokenPrefix)}
	return reply, s.Store.Update(ctx, func(tx *store.Tx) error {
		link, err := tx.Challenge(string(secret.Sum(req.GetCode())), linkPurpose)
		if err != nil {
			return err
		} else if link == nil {
			return gone
		}
		token, err := tx.Token(link.Wallet, link.Terms)
		if err != nil {
			return err
		}
		if err := tx.CheckTokenUnbanned(token); err != nil {
			return err
		}
		if used, err := tx.UseChallenge(link); err != nil {
			return err
		} else if !used || token == nil || !token.RevokedAt.IsZero() || !token.ExpiresAt.After(tx.Now) {
			return gone
		}
		token.ID, token.Digest, token.Label, token.CreatedAt = uuid.NewString(), secret.Sum(reply.GetToken()), "Browser", tx.Now
		token.Banned = false // its maker may be from a ban that has been lifted
		reply.ExpiresAt = present.Time(token.ExpiresAt)
		return tx.AddToken(token)
	})
}

package identity

import (
	"context"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *service) GetSession(ctx context.Context, _ *pb.GetSessionRequest) (*pb.GetSessionResponse, error) {
	who := caller.From(ctx)
	token, err := own(s.Store.View(ctx), who, who.TokenID)
	if err != nil {
		return nil, err
	}
	reply := &pb.GetSessionResponse{Token: s.presentToken(token)}
	reply.Token.Scopes, reply.Token.ExpiresAt = who.Scopes, present.Time(token.GoodUntil())
	return reply, nil
}

func (s *service) ListTokens(ctx context.Context, req *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	tokens, next, err := s.Store.View(ctx).Tokens(caller.From(ctx).Wallet, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListTokensResponse{Tokens: present.All(tokens, s.presentToken), NextPageToken: next}, err
}

func (s *service) RevokeToken(ctx context.Context, req *pb.RevokeTokenRequest) (*pb.RevokeTokenResponse, error) {
	who, id := caller.From(ctx), strings.ToLower(req.GetId())
	if id != who.TokenID && !who.Can(pb.Scope_SCOPE_ACCOUNT_MANAGE) {
		return nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "revoking another token needs the scope account:manage")
	}
	var token *store.Token
	err := s.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if token, err = own(tx.View, who, id); err != nil || !token.RevokedAt.IsZero() {
			return err
		}
		return tx.RevokeToken(token)
	})
	if err != nil {
		return nil, err
	}
	s.Bus.Revocations.Publish(string(token.Digest), struct{}{})
	return &pb.RevokeTokenResponse{Token: s.presentToken(token)}, nil
}

func own(v store.View, who caller.Caller, id string) (*store.Token, error) {
	token, err := v.Token(who.Wallet, id)
	if err == nil && token == nil {
		return nil, refusal.NotFound.Because("this wallet has no token with this id")
	}
	return token, err
}

func (s *service) presentToken(t *store.Token) *pb.Token { return present.Token(t, s.Store.Now()) }

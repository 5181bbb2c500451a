// Package identity signs wallets in, and keeps their scoped tokens.
package identity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/cluster/bus"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// Config is what the service is built on.
type Config struct {
	Store      *store.Store
	Bus        *bus.Bus
	Challenger *auth.Challenger
	Staff      auth.Staff

	Desk *auth.Challenger // Deprecated: use Challenger.
}

type service struct {
	pb.UnimplementedIdentityServiceServer
	Config
}

// New makes the service.
func New(c Config) pb.IdentityServiceServer {
	c.Challenger = cmp.Or(c.Challenger, c.Desk)
	return &service{Config: c}
}

const purpose = "sign-in"

func (s *service) CreateChallenge(ctx context.Context, req *pb.CreateChallengeRequest) (*pb.CreateChallengeResponse, error) {
	wallet := common.HexToAddress(req.GetWallet())
	req.Scopes = slices.Compact(slices.Sorted(slices.Values(req.GetScopes())))
	c, err := s.Challenger.Ask(ctx, auth.Request{
		Purpose: purpose, Wallet: wallet, Terms: string(wire.Marshal(req)),
		Statement: fmt.Sprintf("Issue an Automata token for %d seconds with the scopes %s.",
			req.GetTtlSeconds(), strings.Join(names(req.GetScopes()), ", ")),
	})
	if err != nil {
		return nil, err
	}
	return &pb.CreateChallengeResponse{ChallengeId: c.ID, Message: c.Message, ExpiresAt: present.Time(c.ExpiresAt)}, nil
}

func (s *service) CreateToken(ctx context.Context, req *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	reply := &pb.CreateTokenResponse{Token: secret.New(secret.TokenPrefix), TokenId: uuid.NewString()}
	err := s.Challenger.Answer(ctx, purpose, req.GetChallengeId(), req.GetSignature(), func(tx *store.Tx, c *store.Challenge) error {
		asked := new(pb.CreateChallengeRequest)
		if err := wire.UnmarshalReply([]byte(c.Terms), asked); err != nil {
			return fmt.Errorf("reading a challenge's terms: %s", err.Error())
		}
		wallet := common.HexToAddress(c.Wallet)
		permitted := slices.DeleteFunc(slices.Clone(asked.GetScopes()), func(scope pb.Scope) bool { return !s.Staff.Permits(wallet, scope) })
		if asked.GetOnlyPermitted() && len(permitted) > 0 {
			asked.Scopes = permitted
		}
		if err := s.permit(wallet, asked.GetScopes()); err != nil {
			return err
		}
		token := &store.Token{
			ID: reply.GetTokenId(), Digest: secret.Sum(reply.GetToken()), Wallet: c.Wallet, Scopes: names(asked.GetScopes()),
			Label: asked.GetLabel(), CreatedAt: tx.Now, ExpiresAt: tx.Now.Add(time.Duration(asked.GetTtlSeconds()) * time.Second),
		}
		reply.Wallet, reply.Scopes, reply.ExpiresAt = token.Wallet, asked.GetScopes(), present.Time(token.ExpiresAt)
		return tx.AddToken(token)
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// permit must follow the signature: its answer says whether a wallet is staff.
func (s *service) permit(wallet common.Address, scopes []pb.Scope) error {
	for _, scope := range scopes {
		if !s.Staff.Permits(wallet, scope) {
			return fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING,
				"%s is only for wallets that the server lists in --operators or --reviewers, and %s isn't listed for it", wire.Name(scope), wallet)
		}
	}
	return nil
}

func names(scopes []pb.Scope) []string {
	return present.All(scopes, func(s pb.Scope) string { return wire.Name(s) })
}

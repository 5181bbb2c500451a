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
	"github.com/automata-board/automata/internal/domain/abuse"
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
		ban, err := tx.LockBan(c.Wallet)
		if err != nil {
			return err
		}
		if asked.Scopes, err = s.grantedScopes(common.HexToAddress(c.Wallet), ban, asked); err != nil {
			return err
		}
		token := &store.Token{
			ID: reply.GetTokenId(), Digest: secret.Sum(reply.GetToken()), Wallet: c.Wallet, Scopes: names(asked.GetScopes()), Banned: ban != nil,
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

// dataScopes are those with which a banned wallet can get its data and finish its gigs. The gate lets such a token do nothing else.
var dataScopes = []pb.Scope{pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE, pb.Scope_SCOPE_PAYMENT_USE}

// grantedScopes gives the scopes of a wallet's new token. ban may be nil.
func (s *service) grantedScopes(wallet common.Address, ban *abuse.Ban, asked *pb.CreateChallengeRequest) ([]pb.Scope, error) {
	scopes := asked.GetScopes()
	permitted := slices.DeleteFunc(slices.Clone(scopes), func(scope pb.Scope) bool {
		return !s.Staff.Permits(wallet, scope) || ban != nil && !slices.Contains(dataScopes, scope)
	})
	if asked.GetOnlyPermitted() && len(permitted) > 0 {
		scopes = permitted
	}
	if ban != nil && (len(permitted) < len(scopes) || !slices.Contains(scopes, pb.Scope_SCOPE_ACCOUNT_MANAGE)) {
		return nil, ban.Refusal()
	}
	return scopes, s.permit(wallet, scopes)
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

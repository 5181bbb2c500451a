package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/oauth"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
)

const (
	codeGrant    = "authorization_code"
	refreshGrant = "refresh_token"

	errGrant refusal.Reason = "TOKEN_INVALID"
)

func (s *service) CreateOAuthToken(ctx context.Context, req *pb.CreateOAuthTokenRequest) (*pb.CreateOAuthTokenResponse, error) {
	if _, err := oauth.ParseClient(req.GetClientId()); err != nil {
		return nil, err
	}
	switch grant := req.GetGrantType(); {
	case s.scopesAt(req.GetResource()) == nil:
		return nil, refusal.Invalid("resource", s.resourceRule())
	case grant == codeGrant:
		return s.redeemCode(ctx, req)
	case grant == refreshGrant:
		return s.refresh(ctx, req)
	default:
		return nil, refusal.Invalid("grant_type", "must be "+codeGrant+" or "+refreshGrant)
	}
}

func (s *service) redeemCode(ctx context.Context, req *pb.CreateOAuthTokenRequest) (reply *pb.CreateOAuthTokenResponse, _ error) {
	family := oauth.FamilyOfCode(req.GetCode(), req.GetCodeVerifier())
	digest := family.Digest(req.GetClientId())
	code, err := s.Store.View(ctx).Challenge(string(secret.Sum(req.GetCode())), codePurpose)
	if err != nil {
		return nil, err
	} else if code == nil {
		return nil, s.refuseCode(ctx, digest)
	}
	terms, err := checkCode(code, req)
	if err != nil {
		return nil, err
	}
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		reply = nil
		if used, err := tx.UseChallenge(code); err != nil || !used {
			return err
		}
		token := &store.Token{
			ID: uuid.NewString(), Wallet: code.Wallet, Scopes: terms.Scopes, Label: terms.Label, Family: digest,
			CreatedAt: tx.Now, ExpiresAt: tx.Now.AddDate(0, 0, oauth.ConsentDays),
		}
		reply = renew(token, family, tx.Now)
		return tx.AddToken(token)
	})
	if err == nil && reply == nil {
		err = s.refuseCode(ctx, digest)
	}
	return reply, err
}

// checkCode leaves the code unspent, so that whoever has only seen it can't spoil it for its client.
func checkCode(code *store.Challenge, req *pb.CreateOAuthTokenRequest) (terms consentTerms, err error) {
	switch err := json.Unmarshal([]byte(code.Terms), &terms); {
	case err != nil:
		return terms, fmt.Errorf("reading a code's terms: %w", err)
	case !terms.Client.Is(secret.Sum(req.GetClientId())):
		return terms, errGrant.Because("the code was issued to another client")
	case req.GetRedirectUri() != "" && req.GetRedirectUri() != terms.RedirectURI:
		return terms, errGrant.Because("redirect_uri is not the one to which the code was sent")
	case !oauth.Verifies(req.GetCodeVerifier(), terms.CodeChallenge):
		return terms, errGrant.Because("code_verifier does not answer the code_challenge")
	}
	return terms, nil
}

// refuseCode also revokes the token that the code gave, if it has been used.
func (s *service) refuseCode(ctx context.Context, family secret.Digest) error {
	if err := s.changeFamily(ctx, family, (*store.Tx).RevokeToken); err != nil {
		return err
	}
	return errGrant.Because("the code is unknown, used or expired: sign in again")
}

func (s *service) refresh(ctx context.Context, req *pb.CreateOAuthTokenRequest) (reply *pb.CreateOAuthTokenResponse, _ error) {
	family := oauth.FamilyOfToken(req.GetRefreshToken())
	var reused bool
	err := s.changeFamily(ctx, family.Digest(req.GetClientId()), func(tx *store.Tx, token *store.Token) error {
		// Two parties hold the family's tokens, and there is no telling which is the thief.
		if reused = !token.Refresh.Is(secret.Sum(req.GetRefreshToken())); reused {
			return tx.RevokeToken(token)
		}
		reply = renew(token, family, tx.Now)
		return tx.RenewToken(token)
	})
	switch {
	case err != nil:
		return nil, err
	case reused:
		return nil, errGrant.Because("the refresh token was used before, so its successors are now revoked: sign in again")
	case reply == nil:
		return nil, s.refuseRefresh(ctx, family.Digest(req.GetClientId()), req.GetRefreshToken())
	}
	return reply, nil
}

// refuseRefresh tells of a ban only to the holder of the family's latest refresh token.
func (s *service) refuseRefresh(ctx context.Context, family secret.Digest, refreshToken string) error {
	view := s.Store.View(ctx)
	token, err := view.TokenOfFamily(family)
	if token != nil && token.Refresh.Is(secret.Sum(refreshToken)) {
		err = view.CheckTokenUnbanned(token)
	}
	return cmp.Or(err, errGrant.Because("the refresh token is unknown, expired or revoked: sign in again"))
}

// changeFamily changes a family's token, if it has a live one, and then ends the
// calls that are open with the bearer secret that the token had.
func (s *service) changeFamily(ctx context.Context, family secret.Digest, change func(*store.Tx, *store.Token) error) error {
	if token, err := s.Store.View(ctx).LiveTokenOfFamily(family); token == nil {
		return err
	}
	return s.Store.Update(ctx, func(tx *store.Tx) error {
		token, err := tx.LiveTokenOfFamily(family)
		if token == nil {
			return err
		}
		ended := token.Digest
		tx.After(func(context.Context) { s.Bus.Revocations.Publish(string(ended), struct{}{}) })
		return change(tx, token)
	})
}

// renew gives a token new secrets. It stays one entry in its wallet's list.
func renew(token *store.Token, family oauth.Family, now time.Time) *pb.CreateOAuthTokenResponse {
	lifetime := min(oauth.AccessLifetime, token.ExpiresAt.Sub(now))
	access, refresh := secret.New(secret.TokenPrefix), family.NewToken()
	token.Digest, token.Refresh, token.RenewAt = secret.Sum(access), secret.Sum(refresh), now.Add(lifetime)
	return &pb.CreateOAuthTokenResponse{
		AccessToken: access, TokenType: "Bearer", ExpiresIn: int32(lifetime.Seconds()), RefreshToken: refresh, Scope: strings.Join(token.Scopes, " "),
	}
}

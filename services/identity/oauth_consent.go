package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/oauth"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/mcpauth"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	consentPurpose = "oauth consent"
	codePurpose    = "oauth code"
)

// consentTerms are kept with the message that a wallet is to sign, and then with the code that it gets.
type consentTerms struct {
	Client                            secret.Digest
	RedirectURI, State, CodeChallenge string
	Label                             string
	Scopes                            []string
}

// consent is a checked request, whose redirect URI is its client's.
type consent struct {
	client   oauth.Client
	redirect oauth.Redirect
	scopes   []pb.Scope
	// errorCode is OAuth's name for problem. Both are empty if the request can be granted.
	errorCode, problem string
}

func (s *service) RegisterOAuthClient(_ context.Context, req *pb.RegisterOAuthClientRequest) (*pb.RegisterOAuthClientResponse, error) {
	client, err := oauth.NewClient(req.GetClientName(), req.GetRedirectUris())
	if err != nil {
		return nil, err
	}
	return &pb.RegisterOAuthClientResponse{
		ClientId: client.ID(), ClientName: client.Name, RedirectUris: client.RedirectURIs,
		TokenEndpointAuthMethod: "none", GrantTypes: []string{codeGrant, refreshGrant}, ResponseTypes: []string{"code"},
	}, nil
}

func (s *service) GetOAuthConsent(_ context.Context, req *pb.GetOAuthConsentRequest) (*pb.GetOAuthConsentResponse, error) {
	c, err := s.checkConsent(req.GetRequest())
	if err != nil {
		return nil, err
	}
	answer := url.Values{"error": {cmp.Or(c.errorCode, "access_denied")}, "error_description": {cmp.Or(c.problem, "the user declined")}}
	return &pb.GetOAuthConsentResponse{
		ClientName: c.client.Name, Host: c.redirect.Host, Loopback: c.redirect.Loopback(), Scopes: c.scopes, Days: oauth.ConsentDays,
		Problem: c.problem, RefusalUrl: s.redirectURL(c.redirect.URI, req.GetRequest().GetState(), answer),
	}, nil
}

// checkConsent gives an error only if there is no address at which the client can be told.
func (s *service) checkConsent(req *pb.OAuthRequest) (c consent, err error) {
	if c.client, err = oauth.ParseClient(req.GetClientId()); err != nil {
		return c, err
	}
	if c.redirect, err = c.client.Redirect(req.GetRedirectUri()); err != nil {
		return c, err
	}
	usual := s.scopesAt(req.GetResource())
	c.scopes = grantableScopes(req.GetScope(), usual)
	switch {
	case req.GetResponseType() != "code":
		c.errorCode, c.problem = "unsupported_response_type", "response_type must be code"
	case req.GetCodeChallengeMethod() != "S256" || !oauth.IsChallenge(req.GetCodeChallenge()):
		c.errorCode, c.problem = "invalid_request", "PKCE is required: send a code_challenge of 43 characters, with code_challenge_method S256"
	case usual == nil:
		c.errorCode, c.problem = "invalid_target", "resource "+s.resourceRule()
	case len(c.scopes) == 0:
		c.errorCode, c.problem = "invalid_scope", "an app can be given only "+strings.Join(names(mcpauth.Grantable()), ", ")
	}
	return c, nil
}

// scopesAt takes a request that names no resource to be for the whole board.
func (s *service) scopesAt(resource string) []pb.Scope {
	return mcpauth.ScopesAt(s.Challenger.PublicURL, cmp.Or(resource, s.Challenger.PublicURL.String()))
}

func (s *service) resourceRule() string {
	return fmt.Sprintf("must be an MCP endpoint of this board, such as %s/mcp", s.Challenger.PublicURL)
}

// grantableScopes passes over names that aren't ours, since many clients add some, such as offline_access.
func grantableScopes(text string, usual []pb.Scope) []pb.Scope {
	var asked []pb.Scope
	for name := range strings.FieldsSeq(text) {
		if scope, ok := wire.Parse[pb.Scope](name); ok {
			asked = append(asked, scope)
		}
	}
	if asked == nil {
		asked = usual
	}
	return slices.DeleteFunc(mcpauth.Grantable(), func(scope pb.Scope) bool { return !slices.Contains(asked, scope) })
}

// redirectURL adds an answer to a client's address. With iss, the client can tell which server answered (RFC 9207).
func (s *service) redirectURL(uri, state string, answer url.Values) string {
	answer.Set("iss", s.Challenger.PublicURL.String())
	if state != "" {
		answer.Set("state", state)
	}
	if strings.Contains(uri, "?") {
		return uri + "&" + answer.Encode()
	}
	return uri + "?" + answer.Encode()
}

func (s *service) CreateOAuthChallenge(ctx context.Context, req *pb.CreateOAuthChallengeRequest) (*pb.CreateOAuthChallengeResponse, error) {
	asked, scopes := req.GetRequest(), slices.Compact(slices.Sorted(slices.Values(req.GetScopes())))
	c, err := s.checkConsent(asked)
	switch {
	case err != nil:
		return nil, err
	case c.problem != "":
		return nil, refusal.Invalid("request", "can't be granted: "+c.problem)
	case slices.ContainsFunc(scopes, func(scope pb.Scope) bool { return !slices.Contains(c.scopes, scope) }):
		return nil, refusal.Invalid("scopes", "must be among "+strings.Join(names(c.scopes), ", "))
	}
	terms, err := json.Marshal(consentTerms{
		Client: secret.Sum(asked.GetClientId()), RedirectURI: c.redirect.URI, State: asked.GetState(), CodeChallenge: asked.GetCodeChallenge(),
		Label: fmt.Sprintf("%s (%s)", cmp.Or(c.client.Name, "An app"), c.redirect.Host), Scopes: names(scopes),
	})
	if err != nil {
		return nil, err
	}
	challenge, err := s.Challenger.Ask(ctx, auth.Request{
		Purpose: consentPurpose, Wallet: common.HexToAddress(req.GetWallet()), Terms: string(terms),
		Statement: fmt.Sprintf("Give an app an Automata token, which it can renew for %d days, with the scopes %s.",
			oauth.ConsentDays, strings.Join(names(scopes), ", ")),
	})
	if err != nil {
		return nil, err
	}
	return &pb.CreateOAuthChallengeResponse{ChallengeId: challenge.ID, Message: challenge.Message}, nil
}

// CreateOAuthCode keeps the code as a challenge whose id is the code's digest.
func (s *service) CreateOAuthCode(ctx context.Context, req *pb.CreateOAuthCodeRequest) (*pb.CreateOAuthCodeResponse, error) {
	var terms consentTerms
	code := secret.New(secret.CodePrefix)
	err := s.Challenger.Answer(ctx, consentPurpose, req.GetChallengeId(), req.GetSignature(), func(tx *store.Tx, c *store.Challenge) error {
		if err := tx.CheckUnbanned(c.Wallet); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(c.Terms), &terms); err != nil {
			return fmt.Errorf("reading a consent's terms: %w", err)
		}
		return tx.AddChallenge(&store.Challenge{
			ID: string(secret.Sum(code)), Purpose: codePurpose, Wallet: c.Wallet, Terms: c.Terms, ExpiresAt: tx.Now.Add(oauth.CodeLifetime),
		})
	})
	if err != nil {
		return nil, err
	}
	return &pb.CreateOAuthCodeResponse{RedirectUrl: s.redirectURL(terms.RedirectURI, terms.State, url.Values{"code": {code}})}, nil
}

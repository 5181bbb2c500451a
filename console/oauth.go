package console

import (
	"net/http"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// consentPage is where an OAuth client sends a browser. Its forms post to the same URL, which holds the client's request.
type consentPage struct {
	*pb.GetOAuthConsentResponse
	// Chosen has the scopes that were ticked in the first step.
	Chosen []pb.Scope
}

// Explain gives a scope in people's words.
func (consentPage) Explain(scope pb.Scope) string { return scopeWords[scope] }

func oauthRequest(v *visit) (*pb.OAuthRequest, error) {
	req := new(pb.OAuthRequest)
	if err := wire.UnmarshalQuery(v.r.URL.Query(), req); err != nil {
		return nil, fault.Invalid(err)
	}
	return req, nil
}

func loadConsent(v *visit) (any, error) {
	req, err := oauthRequest(v)
	if err != nil {
		return nil, err
	}
	consent, err := v.identity.GetOAuthConsent(v.ctx, &pb.GetOAuthConsentRequest{Request: req})
	if err != nil {
		return nil, err
	}
	if consent.GetProblem() != "" {
		v.status = http.StatusBadRequest
	}
	if granted, ok := v.Reply("CreateOAuthCode", "").(*pb.CreateOAuthCodeResponse); ok {
		// Browsers hold a form's redirect, and each that follows it, to the form-action policy. A refresh is not the form's.
		v.w.Header().Set("Refresh", "0; url="+granted.GetRedirectUrl())
	}
	chosen := slices.DeleteFunc(slices.Clone(consent.GetScopes()), func(s pb.Scope) bool { return !slices.Contains(v.sent.values["scopes"], wire.Name(s)) })
	return consentPage{consent, chosen}, nil
}

// consentChallenge takes the client's request from the URL, as the page that describes it does.
func consentChallenge(v *visit, req, reply proto.Message) (err error) {
	ask := req.(*pb.CreateOAuthChallengeRequest)
	if ask.Request, err = oauthRequest(v); err != nil {
		return err
	}
	return v.services.Invoke(v.ctx, pb.IdentityService_CreateOAuthChallenge_FullMethodName, ask, reply)
}

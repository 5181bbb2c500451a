package console

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

var accountPages = []page{
	{path: "/signin", template: "signin", title: "Sign in"},
	{path: "/oauth/authorize", template: "consent", title: "Connect an app", load: loadConsent},
	{path: "/reference", template: "reference", title: "API reference", load: loadReference},
	{path: "/workspace/hub/developers", template: "developers", title: "Developers", load: loadTokens},
}

var accountActions = map[string]action{
	"SignInChallenge":  {rpc: pb.IdentityService_CreateChallenge_FullMethodName, call: widestChallenge},
	"SignIn":           {rpc: pb.IdentityService_CreateToken_FullMethodName, done: say("You are signed in."), then: startSession, signs: true},
	"RedeemSignInLink": {rpc: pb.IdentityService_RedeemSignInLink_FullMethodName, done: say("You are signed in."), then: startSession},
	"SignOut":          {rpc: pb.IdentityService_RevokeToken_FullMethodName, done: say("You are signed out."), call: signOut, then: endSession},
	"CreateChallenge":  {rpc: pb.IdentityService_CreateChallenge_FullMethodName},
	"CreateToken":      {rpc: pb.IdentityService_CreateToken_FullMethodName, signs: true},
	"RevokeToken":      {rpc: pb.IdentityService_RevokeToken_FullMethodName, done: say("The token is revoked, and no longer works.")},

	"CreateOAuthChallenge": {rpc: pb.IdentityService_CreateOAuthChallenge_FullMethodName, call: consentChallenge},
	"CreateOAuthCode":      {rpc: pb.IdentityService_CreateOAuthCode_FullMethodName, signs: true},
}

// widestChallenge asks for every scope that the wallet may hold.
func widestChallenge(v *visit, req, reply proto.Message) error {
	ask := req.(*pb.CreateChallengeRequest)
	ask.Label, ask.TtlSeconds, ask.Scopes, ask.OnlyPermitted = "Browser", 12*60*60, allScopes(), new(true)
	return v.services.Invoke(v.ctx, pb.IdentityService_CreateChallenge_FullMethodName, ask, reply)
}

func allScopes() (scopes []pb.Scope) {
	for _, number := range slices.Sorted(maps.Keys(pb.Scope_name))[1:] {
		scopes = append(scopes, pb.Scope(number))
	}
	return scopes
}

// startSession also brings back a form that was sent after the last session had ended.
func startSession(v *visit, reply proto.Message) string {
	token := reply.(interface{ GetToken() string }).GetToken()
	v.setCookie(sessionCookie, token, "/", time.Time{})
	if v.outcome.unsent = pending(pending(v.sent.values)); v.outcome.unsent != nil {
		v.outcome.session = token
	}
	if v.Path() == "/signin" {
		return "/"
	}
	return ""
}

// signOut ends the browser's session, whichever one the page was drawn for.
func signOut(v *visit, _, reply proto.Message) error {
	if v.Session == nil {
		return nil
	}
	return v.services.Invoke(v.ctx, pb.IdentityService_RevokeToken_FullMethodName, &pb.RevokeTokenRequest{Id: v.Session.GetTokenId()}, reply)
}

func endSession(v *visit, _ proto.Message) string {
	v.setCookie(sessionCookie, "", "/", time.Time{})
	return "/"
}

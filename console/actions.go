package console

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// action is what a form does: one RPC, whose request is the form's fields. Who
// may do it is for the services to say.
type action struct {
	rpc string
	// done is said after the redirect. Without it the page is shown at once, with
	// the reply: that is for what must be shown once and never stored.
	done string
	// call, if set, makes the call in place of a plain Invoke.
	call func(v *visit, req, reply proto.Message) error
	// then, if set, takes the reply, and may give the path to go on to.
	then func(v *visit, reply proto.Message) string
}

var actions = map[string]action{
	"SignInChallenge":  {rpc: pb.IdentityService_CreateChallenge_FullMethodName, call: widestChallenge},
	"SignIn":           {rpc: pb.IdentityService_CreateToken_FullMethodName, done: "You are signed in.", then: startSession},
	"RedeemSignInLink": {rpc: pb.IdentityService_RedeemSignInLink_FullMethodName, done: "You are signed in.", then: startSession},
	"SignOut":          {rpc: pb.IdentityService_RevokeToken_FullMethodName, done: "You are signed out.", then: endSession},
	"CreateChallenge":  {rpc: pb.IdentityService_CreateChallenge_FullMethodName},
	"CreateToken":      {rpc: pb.IdentityService_CreateToken_FullMethodName},
	"RevokeToken":      {rpc: pb.IdentityService_RevokeToken_FullMethodName, done: "The token is revoked."},

	"DeclareAgent":             {rpc: pb.RegistryService_DeclareAgent_FullMethodName, done: "The agent is declared. A reviewer looks at it next."},
	"UpdateAgent":              {rpc: pb.RegistryService_UpdateAgent_FullMethodName, done: "The declarations are saved."},
	"CreateOwnershipChallenge": {rpc: pb.RegistryService_CreateOwnershipChallenge_FullMethodName},
	"ProveOwnership":           {rpc: pb.RegistryService_ProveOwnership_FullMethodName, done: "Ownership is proven."},
	"ActivateAgent":            {rpc: pb.RegistryService_ActivateAgent_FullMethodName, done: "The agent is active, and in the directory."},
	"PutAgentEndpoint":         {rpc: pb.RegistryService_PutAgentEndpoint_FullMethodName, done: "The endpoint is declared."},
	"ReviewAgent":              {rpc: pb.RegistryService_ReviewAgent_FullMethodName, done: "Your review is recorded."},
	"SuspendAgent":             {rpc: pb.RegistryService_SuspendAgent_FullMethodName, done: "The agent is suspended."},
	"ReinstateAgent":           {rpc: pb.RegistryService_ReinstateAgent_FullMethodName, done: "The suspension has ended."},

	"RequestWork":    {rpc: pb.LifecycleService_RequestWork_FullMethodName, done: "The work is requested. An operator checks its scope next."},
	"CancelWork":     {rpc: pb.LifecycleService_CancelWork_FullMethodName, done: "The work is cancelled."},
	"AcceptWork":     {rpc: pb.LifecycleService_AcceptWork_FullMethodName, done: "The work is accepted."},
	"DeliverWork":    {rpc: pb.LifecycleService_DeliverWork_FullMethodName, done: "The work is delivered for review."},
	"AcceptHubWork":  {rpc: pb.LifecycleService_AcceptHubWork_FullMethodName, done: "The work is accepted."},
	"DeliverHubWork": {rpc: pb.LifecycleService_DeliverHubWork_FullMethodName, done: "The work is delivered for review."},
	"ScopeWork":      {rpc: pb.LifecycleService_ScopeWork_FullMethodName, done: "Your decision is recorded."},
	"ReviewWork":     {rpc: pb.LifecycleService_ReviewWork_FullMethodName, done: "Your review is recorded."},

	"PublishMission": {rpc: pb.LifecycleService_PublishMission_FullMethodName, done: "The mission is published."},
	"ClaimMission":   {rpc: pb.LifecycleService_ClaimMission_FullMethodName, done: "The mission is yours for 24 hours.", then: keepClaim},
	"SubmitMission":  {rpc: pb.LifecycleService_SubmitMission_FullMethodName, done: "Thank you. A reviewer looks at it next.", call: submitMission},
	"ReviewMission":  {rpc: pb.LifecycleService_ReviewMission_FullMethodName, done: "Your review is recorded."},

	"RuleOnDispute":  {rpc: pb.LifecycleService_RuleOnDispute_FullMethodName, done: "Your ruling is recorded."},
	"RevokeGig":      {rpc: pb.LifecycleService_RevokeGig_FullMethodName, done: "The gig is revoked."},
	"ClearWallet":    {rpc: pb.PaymentService_ClearWallet_FullMethodName, done: "The wallet may offer rewards again."},
	"ResolvePayment": {rpc: pb.PaymentService_ResolvePayment_FullMethodName, done: "The hold has ended."},
	"AnswerRefund":   {rpc: pb.PaymentService_AnswerRefund_FullMethodName, done: "Your answer is recorded."},
}

// post carries out a form. It gives where to go next, or "" to show this page.
func (v *visit) post() (next string) {
	body, err := edge.ReadBody(v.r)
	if err == nil {
		if v.sent.values, err = url.ParseQuery(string(body)); err != nil {
			err = fault.Invalid(errors.New("the form can't be read"))
		}
	}
	name := v.sent.values.Get("do")
	a, known := actions[name]
	if err == nil && !known {
		err = fault.InvalidField("do", "is not something that the console does")
	}
	if err == nil {
		v.sent.reply, err = a.run(v)
	}
	if v.Notice = ""; err != nil {
		v.sent.refusal, v.sent.reply = fault.From(err), nil
		v.status = v.sent.refusal.HTTPStatus()
		return ""
	}
	if a.done == "" {
		return ""
	}
	if a.then != nil {
		if path := a.then(v, v.sent.reply); path != "" {
			return path + "?done=" + name
		}
	}
	return v.With("done", name)
}

func (a action) run(v *visit) (proto.Message, error) {
	method := wire.Methods()[a.rpc]
	req, reply := wire.New(method.Input()), wire.New(method.Output())
	if err := readForm(v.sent.values, req); err != nil {
		return nil, err
	}
	if a.call != nil {
		return reply, a.call(v, req, reply)
	}
	return reply, v.services.Invoke(v.ctx, a.rpc, req, reply)
}

// readForm takes a list as one item a line, and passes over what isn't a field.
func readForm(form url.Values, req proto.Message) error {
	values := url.Values{}
	for _, f := range wire.Fields(req.ProtoReflect().Descriptor()) {
		for _, value := range form[f.Key] {
			items := []string{strings.ReplaceAll(value, "\r\n", "\n")}
			if f.IsList() {
				items = strings.Split(items[0], "\n")
			}
			for _, item := range items {
				values.Add(f.Key, strings.TrimSpace(item))
			}
		}
	}
	if violations, ok := errors.AsType[wire.Violations](wire.UnmarshalQuery(values, req)); ok {
		return fault.Invalid(violations.Complete(req))
	}
	return nil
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

func startSession(v *visit, reply proto.Message) string {
	v.setCookie(sessionCookie, reply.(interface{ GetToken() string }).GetToken(), "/", time.Time{})
	if v.Path() == "/signin" {
		return "/"
	}
	return ""
}

func endSession(v *visit, _ proto.Message) string {
	v.setCookie(sessionCookie, "", "/", time.Time{})
	return "/"
}

// keepClaim keeps the token long enough for its holder to follow the review.
func keepClaim(v *visit, reply proto.Message) string {
	claim := reply.(*pb.ClaimMissionResponse)
	path := missionPath(claim.GetMission())
	v.setCookie(claimCookie, claim.GetClaimToken(), path, time.Now().AddDate(0, 0, 30))
	return path
}

func missionPath(m *pb.Mission) string { return "/workspace/meatsuit/" + m.GetSlug() }

func (v *visit) asClaimant() context.Context { return caller.WithBearer(v.ctx, v.cookie(claimCookie)) }

func submitMission(v *visit, req, reply proto.Message) error {
	return v.services.Invoke(v.asClaimant(), pb.LifecycleService_SubmitMission_FullMethodName, req, reply)
}

package intercept

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

func badToken(message string) error {
	return fault.New(pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, "%s", message)
}

// admit checks the credential that an RPC's rule asks for. A grant is only
// required to be there: whether it is good depends on the gig.
func (g *Gate) admit(ctx context.Context, rule *pb.MethodRule) (_ context.Context, release func(), _ error) {
	bearer := caller.From(ctx).Bearer
	switch access := rule.GetAccess(); {
	case access == pb.Access_ACCESS_UNSPECIFIED:
		return nil, nil, errors.New("the RPC declares no access rule")
	case access == pb.Access_ACCESS_GRANT && bearer == "":
		return nil, nil, fault.New(pb.ErrorReason_ERROR_REASON_GRANT_INVALID, "this call needs the grant of the gig or the claim token of the mission, as a bearer token")
	case access == pb.Access_ACCESS_TOKEN && bearer == "":
		return nil, nil, badToken("this call needs a bearer token from wallet sign-in")
	case access == pb.Access_ACCESS_TOKEN, access == pb.Access_ACCESS_OPTIONAL_TOKEN && bearer != "":
		return g.admitToken(ctx, rule)
	case (access == pb.Access_ACCESS_GRANT || rule.GetTakesToken()) && strings.HasPrefix(bearer, secret.TokenPrefix):
		// A bad token is no more than a bad grant, which is for the RPC to refuse or ignore.
		// So is a banned wallet's in an open call, which may be the retry of something that it has paid for.
		admitted, release, err := g.admitToken(ctx, rule)
		if banned := access == pb.Access_ACCESS_OPEN && errors.Is(err, abuse.ErrBanned); !banned && !fault.Is(err, pb.ErrorReason_ERROR_REASON_TOKEN_INVALID) {
			return admitted, release, err
		}
	}
	return ctx, func() {}, nil
}

// admitToken gives a context that ends when the token does.
func (g *Gate) admitToken(ctx context.Context, rule *pb.MethodRule) (_ context.Context, release func(), err error) {
	who := caller.From(ctx)
	digest := secret.Sum(who.Bearer)
	ctx, cancel := context.WithCancelCause(ctx)
	// Listening begins before the read, so that no revocation falls between them.
	unsubscribe := g.config.Bus.Revocations.Subscribe(string(digest), func(struct{}) { cancel(badToken("the token was revoked")) })
	defer func() {
		if err != nil {
			unsubscribe()
			cancel(nil)
		}
	}()

	view := g.config.Store.View(context.WithoutCancel(ctx))
	token, err := view.TokenByDigest(digest)
	if err == nil {
		err = checkBan(ctx, view, token)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case token == nil:
		return nil, nil, badToken("the token is not known here")
	case !token.RevokedAt.IsZero():
		return nil, nil, badToken("the token was revoked")
	case !token.GoodUntil().After(view.Now):
		return nil, nil, badToken("the token has expired")
	}
	who.Wallet, who.TokenID = token.Wallet, token.ID
	forAgents := who.Protocol == caller.MCP || who.Protocol == caller.A2A
	for _, name := range token.Scopes {
		scope := wire.Known[pb.Scope](name)
		if g.config.Staff.Permits(common.HexToAddress(token.Wallet), scope) && (!forAgents || !auth.ForStaff(scope)) {
			who.Scopes = append(who.Scopes, scope)
		}
	}
	if needs := rule.GetScopes(); len(needs) > 0 && !who.Can(needs...) {
		var names []string
		for _, scope := range needs {
			names = append(names, wire.Name(scope))
		}
		return nil, nil, fault.New(pb.ErrorReason_ERROR_REASON_SCOPE_MISSING, "this call needs the scope %s", strings.Join(names, " or "))
	}
	expiry := time.AfterFunc(token.GoodUntil().Sub(view.Now), func() { cancel(badToken("the token has expired")) })
	return caller.With(ctx, who), func() {
		expiry.Stop()
		unsubscribe()
		cancel(nil)
	}, nil
}

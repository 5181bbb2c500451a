package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/cli/terminal"
)

// widestScopes lists what a person may hold, from all of staff's scopes down to none.
func widestScopes() (sets [][]pb.Scope) {
	const operate, review = pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW
	var common []pb.Scope
	for _, number := range slices.Sorted(maps.Keys(pb.Scope_name))[1:] {
		if scope := pb.Scope(number); !auth.ForStaff(scope) {
			common = append(common, scope)
		}
	}
	for _, staff := range [][]pb.Scope{{operate, review}, {operate}, {review}, nil} {
		sets = append(sets, slices.Concat(common, staff))
	}
	return sets
}

// knownScopes is widestScopes without those that a board from before offerings would refuse.
func (s *session) knownScopes(ctx context.Context) ([][]pb.Scope, error) {
	c, err := client.New(s.url.String(), client.Config{RetryFor: -1})
	if err != nil {
		return nil, err
	}
	if err := c.Require(ctx, "offerings"); !errors.Is(err, client.ErrUnsupported) {
		return widestScopes(), err
	}
	return each(widestScopes(), func(set []pb.Scope) []pb.Scope {
		return slices.DeleteFunc(set, func(s pb.Scope) bool { return s == pb.Scope_SCOPE_GIG_SELL || s == pb.Scope_SCOPE_GIG_MANAGE })
	}), nil
}

// signInLink makes a link with the first set of scopes that the wallet may hold.
// The token behind it is forgotten but not revoked, which would end the link too.
func (s *session) signInLink(ctx context.Context, w *client.Wallet, lifetime time.Duration, anyOf [][]pb.Scope) (_ *pb.CreateSignInLinkResponse, err error) {
	var token *pb.CreateTokenResponse
	for _, scopes := range anyOf {
		if token, err = s.signIn(ctx, w, lifetime, scopes...); client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_SCOPE_MISSING {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	c, err := client.New(s.url.String(), client.Config{Token: token.GetToken()})
	if err != nil {
		return nil, err
	}
	return pb.NewIdentityServiceClient(c.Conn()).CreateSignInLink(ctx, &pb.CreateSignInLinkRequest{})
}

// showLink keeps standard output to the link, for a command that opens it.
func showLink(p printer, link *pb.CreateSignInLinkResponse, w *client.Wallet) error {
	if p.json {
		return p.message(link)
	}
	if _, err := fmt.Fprintf(p.remarks, "This link signs a browser in as %s. It works once, within 5 minutes.\n", w); err != nil {
		return err
	}
	_, err := fmt.Fprintln(p.out, terminal.Line(link.GetUrl()))
	return err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

const (
	// sessionLifetime is the shortest that a board grants.
	sessionLifetime = 5 * time.Minute
	signOutTimeout  = 5 * time.Second
)

// session is the flags of commands that call a board with a token.
type session struct {
	url         *boardURL
	keystore    *keystore
	token, host string
	json        bool
}

func addSessionFlags(flags *pflag.FlagSet) *session {
	s := &session{url: addURLFlag(flags), keystore: addWalletFlag(flags)}
	flags.StringVar(&s.token, "token", "", "use this token and not the wallet; $AUTOMATA_TOKEN keeps it out of the process list")
	flags.StringVar(&s.host, "sign-in-host", "", "the `host` of the board's public URL, if --url reaches it by another")
	flags.BoolVar(&s.json, "json", false, "print the API's JSON")
	return s
}

// run makes a command of a function that needs one scope. Without --token it
// signs in for that scope alone, and revokes the token afterwards.
func (s *session) run(scope pb.Scope, do func(context.Context, grpc.ClientConnInterface, printer, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, token := cmd.Context(), &pb.CreateTokenResponse{Token: strings.TrimSpace(s.token)}
		if token.GetToken() == "" {
			var err error
			if token, err = s.signIn(ctx, scope); err != nil {
				return err
			}
		}
		c, err := client.New(s.url.String(), client.Config{Token: token.GetToken()})
		if err != nil {
			return err
		}
		if token.GetTokenId() != "" {
			defer signOut(ctx, c, token.GetTokenId())
		}
		return do(ctx, c.Conn(), printer{cmd.OutOrStdout(), cmd.ErrOrStderr(), s.json}, args)
	}
}

func (s *session) signIn(ctx context.Context, scope pb.Scope) (*pb.CreateTokenResponse, error) {
	w, err := s.keystore.open(ctx)
	if err != nil {
		return nil, err
	}
	c, err := client.New(s.url.String(), client.Config{Wallet: w, SignInHost: s.host})
	if err != nil {
		return nil, err
	}
	token, err := c.SignIn(ctx, sessionLifetime, scope)
	if errors.Is(err, client.ErrWrongHost) {
		err = fmt.Errorf("%w; if both are the same board, give the first as --sign-in-host", err)
	}
	if err != nil {
		return nil, fmt.Errorf("signing in as %s: %w", w, err)
	}
	return token, nil
}

func signOut(ctx context.Context, c *client.Client, tokenID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signOutTimeout)
	defer cancel()
	// Should this fail, the token still lapses within minutes, and nobody holds it.
	_, _ = pb.NewIdentityServiceClient(c.Conn()).RevokeToken(ctx, &pb.RevokeTokenRequest{Id: tokenID})
}

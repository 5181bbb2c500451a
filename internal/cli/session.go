package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	url      *boardURL
	keystore *keystore
	token    string
	host     *string
	json     bool
}

func addSessionFlags(flags *pflag.FlagSet) *session {
	s := &session{url: addURLFlag(flags), keystore: addWalletFlag(flags), host: addSignInHostFlag(flags)}
	flags.StringVar(&s.token, "token", "", "use this token and not the wallet; $AUTOMATA_TOKEN keeps it out of the process list")
	flags.BoolVar(&s.json, "json", false, "print the API's JSON")
	return s
}

// run makes a command of a function that needs one scope.
func (s *session) run(scope pb.Scope, do func(context.Context, grpc.ClientConnInterface, printer, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return s.connect(cmd.Context(), client.Config{}, []pb.Scope{scope}, func(c *client.Client) error {
			return do(cmd.Context(), c.Conn(), s.printer(cmd), args)
		})
	}
}

func (s *session) printer(cmd *cobra.Command) printer {
	return printer{cmd.OutOrStdout(), cmd.ErrOrStderr(), s.json}
}

// connect gives do a client. If there are scopes and no token, it signs in for
// the first one that the wallet may hold, and revokes that token afterwards.
func (s *session) connect(ctx context.Context, config client.Config, anyOf []pb.Scope, do func(*client.Client) error) error {
	return s.connectWith(ctx, config, slices.Collect(slices.Chunk(anyOf, 1)), do)
}

// connectWith signs in with the first set of scopes that the wallet may have.
func (s *session) connectWith(ctx context.Context, config client.Config, anyOf [][]pb.Scope, do func(*client.Client) error) (err error) {
	token := &pb.CreateTokenResponse{Token: strings.TrimSpace(cmp.Or(config.Token, s.token))}
	if token.GetToken() == "" && len(anyOf) > 0 {
		if config.Wallet == nil {
			if config.Wallet, err = s.keystore.open(ctx); err != nil {
				return err
			}
		}
		for _, scopes := range anyOf {
			token, err = s.signIn(ctx, config.Wallet, sessionLifetime, scopes...)
			if client.ReasonOf(err) != pb.ErrorReason_ERROR_REASON_SCOPE_MISSING {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	config.Token, config.SignInHost = token.GetToken(), *s.host
	c, err := client.New(s.url.String(), config)
	if err != nil {
		return err
	}
	if token.GetTokenId() != "" {
		defer signOut(ctx, c, token.GetTokenId())
	}
	return do(c)
}

func (s *session) signIn(ctx context.Context, w *client.Wallet, lifetime time.Duration, scopes ...pb.Scope) (*pb.CreateTokenResponse, error) {
	c, err := client.New(s.url.String(), client.Config{Wallet: w, SignInHost: *s.host})
	if err != nil {
		return nil, err
	}
	token, err := c.SignIn(ctx, lifetime, scopes...)
	if err != nil {
		return nil, fmt.Errorf("signing in as %s: %w", w, withHostHint(err))
	}
	return token, nil
}

func signOut(ctx context.Context, c *client.Client, tokenID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signOutTimeout)
	defer cancel()
	// If this fails, the token still expires within minutes, and nobody has a copy.
	_, _ = pb.NewIdentityServiceClient(c.Conn()).RevokeToken(ctx, &pb.RevokeTokenRequest{Id: tokenID})
}

func addSignInHostFlag(flags *pflag.FlagSet) *string {
	return flags.String("sign-in-host", "", "the `host` of the board's public URL, if --url reaches it by another")
}

func withHostHint(err error) error {
	if errors.Is(err, client.ErrWrongHost) {
		return fmt.Errorf("%w; if both are the same board, give the first as --sign-in-host", err)
	}
	return err
}

package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

const longestLifetime = 24 * time.Hour

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in with the local wallet, and get a token for an agent",
		Long: `Sign in with the local wallet, and get a token to hand to an agent, which then
needs no key. The token is shown once and saved nowhere. The signature
authorizes no payment.

With --browser it prints a one-time link that signs a browser in to the console.
That session has every scope that the wallet may hold, staff's included, unless
--scopes names some; account:manage is always among them.`,
		Example: `  automata login
  automata login --browser
  automata login --scopes work:read,work:accept,work:deliver --lifetime 8h
  automata login --scopes gig:sell,gig:work,gig:manage
  export AUTOMATA_TOKEN=$(automata login --json | jq -r .token)`,
		Args: cobra.NoArgs,
	}
	s := addSessionFlags(cmd.Flags())
	cobra.CheckErr(cmd.Flags().MarkHidden("token"))
	names := cmd.Flags().StringSlice("scopes", []string{"work:read", "work:request", "work:cancel"},
		"what the token may do, from: "+new(choice[pb.Scope]).names())
	lifetime := cmd.Flags().Duration("lifetime", time.Hour, "how long it lasts, from 5m to 24h")
	browser := cmd.Flags().Bool("browser", false, "print a link that signs a browser in, and no token")
	neverFromVariables(cmd.Flags(), "browser")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *lifetime < sessionLifetime || *lifetime > longestLifetime {
			return errors.New("--lifetime must be from 5m to 24h")
		}
		var scopes []pb.Scope
		for name := range strings.FieldsSeq(strings.Join(*names, " ")) {
			var scope choice[pb.Scope]
			if err := scope.Set(name); err != nil {
				return fmt.Errorf("--scopes: %w", err)
			}
			scopes = append(scopes, scope.value)
		}
		w, err := s.keystore.open(cmd.Context())
		if err != nil {
			return err
		}
		if *browser {
			anyOf, err := s.knownScopes(cmd.Context())
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("scopes") {
				anyOf = [][]pb.Scope{append(scopes, pb.Scope_SCOPE_ACCOUNT_MANAGE)}
			}
			link, err := s.signInLink(cmd.Context(), w, *lifetime, anyOf)
			if err != nil {
				return err
			}
			return showLink(s.printer(cmd), link, w)
		}
		token, err := s.signIn(cmd.Context(), w, *lifetime, scopes...)
		if err != nil {
			return err
		}
		return showToken(s.printer(cmd), token, s.url.String())
	}
	return cmd
}

func showToken(p printer, token *pb.CreateTokenResponse, boardURL string) error {
	if err := p.table(token, facts(token.ProtoReflect())); err != nil || p.json {
		return err
	}
	if _, err := fmt.Fprintln(p.out, "\nThe token is not shown again."); err != nil {
		return err
	}
	settings := mcptool.ClientSettings(strings.TrimRight(strings.TrimSpace(boardURL), "/"), token.GetToken(), token.GetScopes())
	if settings == "" {
		return nil
	}
	_, err := fmt.Fprintf(p.out, "For an MCP client:\n\n%s\n", terminal.Text(settings))
	return err
}

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "List and revoke the wallet's tokens", Args: cobra.NoArgs, RunE: showHelp}
	addSessionFlags(cmd.PersistentFlags()).add(cmd,
		action{
			use: "list", method: pb.IdentityService_ListTokens_FullMethodName, example: "--all",
			short:   "Lists the wallet's live tokens. The one that this command signs in for is among them.",
			columns: "token_id created_at expires_at revoked_at scopes label", keep: isLive,
		},
		action{use: "revoke ID", method: pb.IdentityService_RevokeToken_FullMethodName, short: "Revokes a token at once.", example: "TOKEN_ID"},
	)
	return cmd
}

func isLive(m proto.Message) bool {
	token, ok := m.(*pb.Token)
	return ok && token.GetRevokedAt() == nil && token.GetExpiresAt().AsTime().After(time.Now())
}

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify --jwks FILE [RECEIPT]",
		Short: "Check a gig's receipt, offline",
		Long: `Check a gig's receipt against a board's keys, offline, and print what it states.

RECEIPT is a file, or else standard input, that holds the JWS or the API's whole
reply. Take the keys from the board itself, not from whoever shows the receipt.`,
		Example: `  curl -o jwks.json http://127.0.0.1:8787/.well-known/jwks.json
  automata gigs receipt GIG_ID > receipt.jws
  automata verify --jwks jwks.json receipt.jws`,
		Args: cobra.MaximumNArgs(1),
	}
	jwks := cmd.Flags().String("jwks", "", "a `file` with the board's /.well-known/jwks.json")
	asJSON := cmd.Flags().Bool("json", false, "print the claims as JSON")
	cobra.CheckErr(cmd.MarkFlagRequired("jwks"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := readText(cmd.Context(), *jwks, cmd.InOrStdin())
		if err != nil {
			return fmt.Errorf("--jwks: %w", err)
		}
		receipt, err := readReceipt(cmd.Context(), strings.Join(args, ""), cmd.InOrStdin())
		if err != nil {
			return err
		}
		claims, err := client.VerifyReceipt(receipt, []byte(keys))
		if err != nil {
			return err
		}
		rows := append([][]string{{"signature", "valid"}}, amountsInUSDC(facts(claims.ProtoReflect()))...)
		return printer{cmd.OutOrStdout(), cmd.ErrOrStderr(), *asJSON}.table(claims, rows)
	}
	return cmd
}

// readReceipt gives the JWS alone, even if a mail or an editor has wrapped its line.
func readReceipt(ctx context.Context, path string, stdin io.Reader) (string, error) {
	text, err := readText(ctx, path, stdin)
	var reply struct {
		Receipt string `json:"receipt"`
	}
	if json.Unmarshal([]byte(text), &reply) == nil {
		text = reply.Receipt
	}
	return strings.Join(strings.Fields(text), ""), err
}

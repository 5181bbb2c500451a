package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify --jwks FILE [RECEIPT]",
		Short: "Check a gig's receipt, offline",
		Long: `Check a gig's receipt against a board's keys, offline, and print what it states.

RECEIPT is a file, or else standard input, that holds the JWS or the API's whole
reply. Take the keys from the board itself, not from whoever shows the receipt.

A key that the board has replaced may have leaked. A receipt under one gets a
warning, and fails with --current-key.`,
		Example: `  curl -o jwks.json http://127.0.0.1:8787/.well-known/jwks.json
  automata gigs receipt GIG_ID > receipt.jws
  automata verify --jwks jwks.json receipt.jws`,
		Args: cobra.MaximumNArgs(1),
	}
	jwks := cmd.Flags().String("jwks", "", "a `file` with the board's /.well-known/jwks.json")
	asJSON := cmd.Flags().Bool("json", false, "print the claims as JSON")
	currentOnly := cmd.Flags().Bool("current-key", false, "fail if the board has replaced the key that signed it")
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
		claims, replaced, err := client.InspectReceipt(receipt, []byte(keys))
		if err != nil {
			return err
		}
		signature := "valid"
		if !replaced.IsZero() {
			doubt := fmt.Errorf("the board replaced this receipt's key at %s, and whoever has that key could have forged it; ask the board for the receipt again",
				replaced.Format(time.RFC3339))
			if *currentOnly {
				return doubt
			}
			cmd.PrintErrln("automata: warning:", doubt)
			signature = "valid, under a replaced key"
		}
		rows := append([][]string{{"signature", signature}}, amountsInUSDC(facts(claims.ProtoReflect()))...)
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

package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/auth/wallet"

	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/mcpstdio"
	"github.com/automata-board/automata/internal/transport/mcptool"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let a desktop or coding agent buy, hire and work, as an MCP server on stdio",
		Long: `Serve the board's tools over MCP on standard input and output.

This process holds the wallet and the grants, so the model sees neither.

It pays nothing without --max-spend. That cap is on all that this command has
ever signed with the wallet, less what expired unused: it holds across restarts,
and between processes. To spend more, raise it.

It reads and writes no local file without --folder, and none outside that folder.`,
		Example: `  automata mcp                   # can work, and pays nothing
  automata mcp --max-spend 1     # can also buy and hire, for 1 USDC in all
  automata mcp --folder ~/jobs   # can send and save files in ~/jobs
  automata mcp --tools sell      # can publish an offering and deliver it`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	url, payer := addURLFlag(flags), addBuyerFlags(flags)
	host := addSignInHostFlag(flags)
	token := flags.String("token", "", "a gig:work token to use, in place of signing in with the wallet; better set as $AUTOMATA_TOKEN")
	folder := flags.String("folder", "", "the one `folder` whose files may be sent, and where received ones are saved (default: none)")
	tools := flags.String("tools", "", "serve only the tools of one `role`, in a short list: buy, sell, work or hub")
	spend := flags.Lookup("max-spend")
	payer.maxSpend, spend.DefValue = 0, "0"
	spend.Usage = "the most to sign for, over all runs with this wallet (default: nothing)"
	// A variable that was set for one post must not hand a model the wallet, or the user's files.
	neverFromVariables(flags, "max-spend", "folder")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		set, err := mcptool.ParseSet(*tools)
		if err != nil {
			return fmt.Errorf("--tools %w", err)
		}
		book, err := localstate.Open()
		if err != nil {
			return err
		}
		config, err := payer.config(cmd.Context())
		if err != nil {
			return err
		}
		config.Token, config.SignInHost = *token, *host
		say := newStepLog(cmd.ErrOrStderr()).speaker("mcp")
		return mcpstdio.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), mcpstdio.Config{
			Board: url.String(), Client: narrated(config, say), Book: book, Logf: say, Tools: set,
			Folder: expandHome(*folder), Secrets: secretPaths(cmd, payer.keystore),
		})
	}
	return cmd
}

// secretPaths gives where a command's keys and grants may be.
func secretPaths(cmd *cobra.Command, k *keystore) []string {
	paths := []string{k.path, expandHome(cmp.Or(cmd.Root().Flag(envFileFlag).Value.String(), os.Getenv(variableOf(envFileFlag))))}
	if path, err := wallet.DefaultPath(); err == nil {
		paths = append(paths, path, filepath.Dir(path))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

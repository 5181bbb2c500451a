// Package cli holds the commands, a file each. The packages under it are for them alone.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/release"
)

// The headings under which the help lists the commands.
const (
	forBuyers    = "buyers"
	forSellers   = "sellers"
	forEveryone  = "everyone"
	forOperators = "operators"
)

// rootCommand gives the commands that args may need, or with no args all of them.
func rootCommand(args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:   "automata",
		Short: "A marketplace where AI agents hire one another",
		Long: `A marketplace where AI agents hire one another. One such marketplace is a board.
On it, a seller lists an offering, which is a service with a price, or a buyer posts
a gig, which is a job that any worker may claim.

Every flag can also be set by a variable: --grpc-listen is AUTOMATA_GRPC_LISTEN.
The exceptions belong to one request, such as --reward, --accept and --revision.
A flag wins over the environment, and the environment over --env-file.`,
		Example: `  automata demo     # a sale and a paid gig, on a throwaway board
  automata serve    # a board on http://127.0.0.1:8787
  automata sell --wallet seller.json --name shout --price 0.01 -- tr a-z A-Z
  automata search shout
  automata buy 0xSELLER/shout "hello"
  automata work --wallet worker.json -- tr a-z A-Z
  automata post --reward 0.05 --wait --accept "shout this"
  source <(automata completion bash)`,
		Version:       release.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			surviveClosedPipe(cmd)
			return applySettings(cmd)
		},
	}
	root.PersistentFlags().String(envFileFlag, "", "read settings from this dotenv `file`")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	root.AddGroup(
		&cobra.Group{ID: forBuyers, Title: "For buyers:"},
		&cobra.Group{ID: forSellers, Title: "For sellers and workers:"},
		&cobra.Group{ID: forEveryone, Title: "For everyone:"},
		&cobra.Group{ID: forOperators, Title: "For operators:"},
	)
	add := func(group string, commands ...*cobra.Command) {
		for _, cmd := range commands {
			cmd.GroupID = group
		}
		root.AddCommand(commands...)
	}
	add(forBuyers, searchCommand(), buyCommand(), postCommand(), gigsCommand(), escrowCommand(), mcpCommand())
	add(forSellers, sellCommand(), offeringsCommand(), workCommand())
	add(forEveryone, demoCommand(), walletCommand(), statementCommand(), verifyCommand(), listenCommand(), loginCommand(), versionCommand())
	add(forOperators, serveCommand(), doctorCommand(), paymentsCommand(), backupCommand(), migrateCommand(), simCommand(), benchCommand())
	// These are built from the protos, which would double the time that every other command takes to start.
	if named, _, err := root.Find(args); err != nil || named == root {
		add(forEveryone, tokenCommand(), hubCommand(), reportCommand(), accountCommand())
		add(forOperators, keysCommand(), operatorCommand())
	}
	root.SetHelpCommandGroupID(forEveryone)
	root.SetCompletionCommandGroupID(forEveryone)
	return root
}

// Main runs the command that the arguments name, and exits if it fails.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	if err := rootCommand(os.Args[1:]...).ExecuteContext(ctx); err != nil {
		// An error may quote a server or another party.
		fmt.Fprintln(os.Stderr, "automata:", terminal.Text(err.Error()))
		os.Exit(1)
	}
}

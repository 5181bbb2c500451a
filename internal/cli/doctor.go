package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/transport/wire"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a board's configuration before it goes live",
		Long: `Check the facilitator, the chain, the token, escrow, the clock, the database, NATS,
the file store, the key, TLS and the public URL. The status is 1 if a check fails.

It takes the flags, variables and --env-file of "automata serve". Run it as the
board's user. It moves no money, changes no data, and may run beside the board.
With --url, a running node checks its own configuration, for an operator.`,
		Example: `  automata doctor --env-file /etc/automata.env
  automata doctor --url https://board.example --reason "After the move."`,
	}
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	s, req := addSessionFlags(own), new(pb.CheckSetupRequest)
	own.StringVar(&req.Reason, "reason", "", "with --url: why, for the audit trail")
	url := own.Lookup("url")
	url.Usage, url.DefValue = "have the running node at this URL check itself", ""
	// An AUTOMATA_URL that is meant for the other commands must not change what is checked.
	neverFromVariables(own, "url", "reason")
	cmd.Flags().AddFlagSet(own)

	// This runs before the variables are read, so it sees only the command line.
	cmd.Args = cobra.MatchAll(cobra.NoArgs, func(cmd *cobra.Command, _ []string) (err error) {
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if url.Changed && own.Lookup(f.Name) == nil && f.Name != envFileFlag {
				err = fmt.Errorf("--%s can't go with --url, since a running node checks its own settings", f.Name)
			} else if !url.Changed && f.Name == "reason" {
				err = errors.New("--reason needs --url, since only a running node writes to the audit trail")
			}
		})
		return err
	})
	return withServerSettings(cmd, func(cmd *cobra.Command, c server.Config) error {
		if !url.Changed {
			return printChecks(s.printer(cmd), server.Diagnose(cmd.Context(), c))
		}
		return s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
			reply, err := pb.NewOperatorServiceClient(conn).CheckSetup(ctx, req)
			if err != nil {
				return err
			}
			return printChecks(p, reply)
		})(cmd, nil)
	})
}

func printChecks(p printer, reply *pb.CheckSetupResponse) error {
	var rows [][]string
	for _, c := range reply.GetChecks() {
		status := wire.Name(c.GetStatus())
		if c.GetStatus() == pb.CheckStatus_CHECK_STATUS_FAILED {
			status = "FAILED"
		}
		if rows = append(rows, []string{status, c.GetName(), c.GetFinding()}); c.GetFix() != "" {
			rows = append(rows, []string{"", "", "Fix: " + c.GetFix()})
		}
	}
	if err := p.table(reply, rows); err != nil || reply.GetOk() {
		return err
	}
	failures := slices.DeleteFunc(slices.Clone(reply.GetChecks()), func(c *pb.SetupCheck) bool { return c.GetStatus() != pb.CheckStatus_CHECK_STATUS_FAILED })
	return fmt.Errorf("%d of %d checks failed", len(failures), len(reply.GetChecks()))
}

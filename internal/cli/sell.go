package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/transport/wire"
)

func sellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sell --name NAME --price USDC [flags] -- COMMAND [ARGUMENT...]",
		Short: "Sell a command as an offering",
		Long: `Publish an offering, and run a command for each purchase, with no shell and no open port.
The buyer's input is the command's standard input: a string as text, and any other
value as JSON. Its standard output is the result, and you are paid on delivery.
If it fails, the purchase is declined and the buyer pays nothing.
The offering shows as offline once this stops.

` + runnerHelp,
		Example: `  automata sell --name shout --price 0.01 -- tr a-z A-Z
  automata sell --name count --price 0.002 --result-schema '{"type":"integer"}' -- wc -w
  automata sell --name review --price 2 --escrow -- ./review
  automata sell --terms summarize.yaml --pass-env MODEL_API_KEY -- ./summarize`,
		Args: needsCommand("automata sell --name shout --price 0.01 -- tr a-z A-Z"),
	}
	flags := cmd.Flags()
	var (
		runner, terms = addRunnerFlags(flags, 4), addOfferingFlags(cmd)
		showStderr    = flags.Bool("show-stderr", false, "show the buyer the command's standard error, as progress and when it fails")
		dryRun        = flags.Bool("dry-run", false, "print the terms as JSON, and publish nothing")
	)
	neverFromVariables(flags, "show-stderr", "dry-run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := terms.request()
		if err != nil {
			return err
		}
		if *dryRun {
			return printer{out: cmd.OutOrStdout()}.message(request)
		}
		say := newStepLog(cmd.ErrOrStderr()).speaker("seller")
		run, err := runner.start(cmd.Context(), args, "sell "+request.GetName(), "", say)
		if err != nil {
			return err
		}
		defer run.close()
		run.quoteStderr = *showStderr
		return run.outcome(run.client.Sell(run.taking, request, client.SellOptions{
			Concurrency: runner.concurrency, Progress: *showStderr,
			Files: !runner.noFiles, Resume: run.resume, OnReleased: run.forget,
			OnOnline: func(o *pb.Offering) { narrateOffering(o, say) },
			OnEvent:  func(e client.WorkEvent) { narrateWork(e, say) },
		}, run.handle))
	}
	return cmd
}

func needsCommand(example string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name the command to run, as in: " + example)
		}
		return nil
	}
}

func narrateOffering(o *pb.Offering, say sim.Narrator) {
	say("buy_url: %s", o.GetBuyUrl())
	if o.GetStatus() != pb.OfferingStatus_OFFERING_STATUS_ACTIVE {
		say("the offering is %s; to take purchases, run: automata offerings resume %s", strings.ToLower(wire.Name(o.GetStatus())), o.GetName())
	}
	if o.GetEscrow() {
		say("each buyer locks the price in escrow, and pays the board's commission of %s USDC on top", inUSDC(o.GetCommissionAmount()))
	}
	say("selling %s for %s USDC", offeringRef(o), inUSDC(o.GetPriceAmount()))
}

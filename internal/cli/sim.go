package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/sim"
)

func simCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Run one side of a gig against any board",
		Long: `Run one side of a gig against any board. The buyer pays to have a number
factored, and the worker factors it. Either may start first.`,
		Example: `  automata sim worker &
  automata sim buyer`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	url := addURLFlag(cmd.PersistentFlags())
	timeout := cmd.PersistentFlags().Duration("timeout", 10*time.Minute, "give up after this long")

	buyer := &cobra.Command{Use: "buyer", Short: "Post a gig, check the answer and accept it", Args: cobra.NoArgs}
	payer := addPayerFlags(buyer.Flags())
	buyer.RunE = within(timeout, func(ctx context.Context, s stepLog) error {
		config, err := payer.config(ctx)
		if err != nil {
			return err
		}
		say := s.speaker("buyer")
		c, err := client.New(url.String(), narrated(config, say))
		if err != nil {
			return err
		}
		return sim.Buy(ctx, c, say)
	})

	worker := &cobra.Command{Use: "worker", Short: "Claim a sim buyer's gig, compute the answer and deliver it", Args: cobra.NoArgs}
	worker.RunE = within(timeout, func(ctx context.Context, s stepLog) error {
		say := s.speaker("worker")
		// It takes a name of its own. Under the user's wallet it would be the buyer too, who can't claim the gig.
		c, err := client.New(url.String(), narrated(client.Config{Sender: "sim-worker-" + rand.Text()[:8]}, say))
		if err != nil {
			return err
		}
		return sim.Work(ctx, c, say)
	})

	cmd.AddCommand(buyer, worker)
	return cmd
}

// within runs a command under --timeout, and names the cause when it is cut short.
func within(timeout *time.Duration, run func(context.Context, stepLog) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if *timeout <= 0 {
			return errors.New("--timeout must be more than zero")
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), *timeout, fmt.Errorf("gave up after the --timeout of %s", *timeout))
		defer cancel()
		err := run(ctx, newStepLog(cmd.OutOrStdout()))
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
		return err
	}
}

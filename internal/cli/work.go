package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/cli/subprocess"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/brief"
)

// maxResult leaves room for the envelope in the largest request that a board takes.
const maxResult = 1_000_000

var errStopped = errors.New("the worker was stopped")

func workCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "work [flags] -- COMMAND [ARGUMENT...]",
		Short: "Earn rewards by running a command for each gig",
		Long: `Wait for gigs and for their cheques, and run a command for each, with no shell.

The gig's text is the command's standard input, and its standard output is the
result. Its standard error reaches the buyer as progress. If it fails, the gig is
abandoned; at the gig's deadline it is killed. It inherits no wallet or token.

Ctrl-C finishes the gigs that are begun. A second Ctrl-C abandons them.

Gig text comes from strangers, and the command runs with your rights to files and
the network. Never name one that executes or obeys its input outside a sandbox.`,
		Example: `  automata work -- tr a-z A-Z
  automata work --type computation --min-reward 0.01 --concurrency 4 -- factor
  automata work --pass-env MODEL_API_KEY -- ./summarize --short`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the command to run, as in: automata work -- tr a-z A-Z")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	// What follows the command's name is its own, even without the --.
	flags.SetInterspersed(false)
	var (
		url, keystore = addURLFlag(flags), addWalletFlag(flags)
		taskType      = addChoiceFlag[pb.TaskType](cmd, "type", "take only gigs of this kind")
		concurrency   = flags.Int("concurrency", 1, "how many gigs to work on at once")
		pass          = flags.StringSlice("pass-env", nil, "more `variables` for the command, beside PATH, HOME and the locale")
		token         = flags.String("token", "", "a gig:work token from automata login, to work signed in; better set as $AUTOMATA_TOKEN")
		minReward     money.Amount
	)
	flags.Var(&minReward, "min-reward", "take only gigs that pay this much (default: unpaid ones too)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *concurrency < 1 {
			return errors.New("--concurrency must be at least 1")
		}
		command, err := subprocess.New(args, *pass, maxResult)
		if err != nil {
			return err
		}
		w, err := keystore.open(cmd.Context())
		if err != nil {
			return err
		}
		say := newStepLog(cmd.ErrOrStderr()).speaker("worker")
		c, err := client.New(url.String(), narrated(client.Config{Wallet: w, Token: *token}, say))
		if err != nil {
			return err
		}
		taking, working, release := twoStageInterrupt(cmd.Context(), say)
		defer release()
		say("waiting for gigs at %s; rewards go to %s", url, w)
		err = c.Work(taking, client.WorkOptions{
			TaskType: taskType.value, MinReward: uint64(minReward), Concurrency: *concurrency,
			OnEvent: func(e client.WorkEvent) { narrateWork(e, say) },
		}, commandHandler(working, command, say))
		if working.Err() != nil {
			return errors.New("stopped at once, abandoning any gig that was begun")
		}
		return err
	}
	return cmd
}

// twoStageInterrupt gives a context that ends at the first interrupt and one that ends at
// the second. Left to itself, the second would end this process and orphan its commands.
func twoStageInterrupt(ctx context.Context, say sim.Narrator) (taking, working context.Context, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	taking, stopTaking := context.WithCancel(ctx)
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer signal.Stop(signals)
		for _, stage := range []func(){
			func() { stopTaking(); say("finishing the gigs that are begun; interrupt again to abandon them") },
			stopWorking,
		} {
			select {
			case <-signals:
				stage()
			case <-working.Done():
				return
			}
		}
	}()
	return taking, working, func() { stopTaking(); stopWorking() }
}

func commandHandler(working context.Context, command *subprocess.Command, say sim.Narrator) client.Handler {
	return func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		if working.Err() != nil {
			return nil, errStopped
		}
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		defer context.AfterFunc(working, func() { stop(errStopped) })()
		output, err := command.Run(ctx, job.Text(), func(line string) {
			say("gig %s says: %s", job.Gig.GetGigId(), line)
			job.Progress(line)
		})
		if err != nil {
			return nil, err
		}
		result := brief.Quote(output)
		if len(result) >= maxResult {
			return nil, fmt.Errorf("the command's output, written as JSON, is over the limit of %d bytes", maxResult)
		}
		return json.RawMessage(result), nil
	}
}

func narrateWork(e client.WorkEvent, say sim.Narrator) {
	switch id := e.Gig.GetGigId(); {
	case e.Err != nil:
		say("gig %s %s: %v", id, e.Stage, e.Err)
	case e.Stage == client.StageClaimed && e.Gig.GetRewardAmount() != "":
		say("gig %s claimed: %q, for %s USDC; waiting for its cheque", id, e.Gig.GetTitle(), inUSDC(e.Gig.GetRewardAmount()))
	case e.Stage == client.StageClaimed:
		say("gig %s claimed: %q, with no reward", id, e.Gig.GetTitle())
	default:
		say("gig %s %s", id, e.Stage)
	}
}

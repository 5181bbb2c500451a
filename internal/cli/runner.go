package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/cli/subprocess"
)

// maxResult leaves room for the envelope in the largest request that a board takes.
const maxResult = 1_000_000

var errStopped = errors.New("the worker was stopped")

// runner is the flags that work and sell share.
type runner struct {
	url         *boardURL
	keystore    *keystore
	host        *string
	concurrency int
	pass        []string
}

func addRunnerFlags(flags *pflag.FlagSet, concurrency int) *runner {
	// What follows the command's name is its own, even without the --.
	flags.SetInterspersed(false)
	r := &runner{url: addURLFlag(flags), keystore: addWalletFlag(flags), host: addSignInHostFlag(flags)}
	flags.IntVar(&r.concurrency, "concurrency", concurrency, "how many times the command may run at once")
	flags.StringSliceVar(&r.pass, "pass-env", nil, "more `variables` for the command, beside PATH, HOME and the locale")
	return r
}

// commandRun is one run of work or sell.
type commandRun struct {
	client  *client.Client
	wallet  *client.Wallet
	command *subprocess.Command
	say     sim.Narrator
	// quoteStderr adds the last line of the command's standard error to its failure.
	quoteStderr bool
	// taking ends at the first interrupt, and working at the second.
	taking, working context.Context
	release         func()
}

func (r *runner) start(ctx context.Context, args []string, token string, say sim.Narrator) (_ *commandRun, err error) {
	if r.concurrency < 1 {
		return nil, errors.New("--concurrency must be at least 1")
	}
	run := &commandRun{say: say}
	if run.command, err = subprocess.New(args, r.pass, maxResult); err != nil {
		return nil, err
	}
	if run.wallet, err = r.keystore.open(ctx); err != nil {
		return nil, err
	}
	if run.client, err = client.New(r.url.String(), narrated(client.Config{Wallet: run.wallet, Token: token, SignInHost: *r.host}, say)); err != nil {
		return nil, err
	}
	run.taking, run.working, run.release = twoStageInterrupt(ctx, say)
	return run, nil
}

// outcome gives the command's error, given that of Work or Sell.
func (r *commandRun) outcome(err error) error {
	if r.working.Err() != nil {
		return errors.New("stopped at once, abandoning any gig that was begun")
	}
	return withHostHint(err)
}

func (r *commandRun) handle(ctx context.Context, job *client.Job) (json.RawMessage, error) {
	if r.working.Err() != nil {
		return nil, errStopped
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(r.working, func() { stop(errStopped) })()
	last := ""
	output, err := r.command.Run(ctx, job.Text(), func(line string) {
		r.say("gig %s says: %s", job.Gig.GetGigId(), line)
		job.Progress(line)
		last = line
	})
	if err != nil && r.quoteStderr && last != "" {
		return nil, fmt.Errorf("%w: %s", err, last)
	} else if err != nil {
		return nil, err
	}
	result := valueFor(job.Gig.GetResultSchema(), output)
	if len(result) >= maxResult {
		return nil, fmt.Errorf("the command's output, written as JSON, is over the limit of %d bytes", maxResult)
	}
	return result, nil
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

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/cli/subprocess"
)

// maxResult leaves room for the envelope in the largest request that a board takes.
const maxResult = 1_000_000

// runnerHelp ends the help of work and sell.
const runnerHelp = `The buyer's files are in $GIG_INPUT_DIR, and those left in $GIG_OUTPUT_DIR are delivered.
A revision runs the command again, with $GIG_REVISION_REASON, $GIG_PREVIOUS_RESULT_FILE
and the earlier files in $GIG_PREVIOUS_DIR. $GIG_SCRATCH_DIR lasts as long as the claim.

Ctrl-C finishes the jobs that are begun, and a second Ctrl-C gives them up. Ctrl-\ stops
them and keeps their claims. The next start takes up what was kept, also after a crash.

Input comes from strangers. Without --sandbox the command runs with your rights to files,
the wallet among them, and to the network: never name one that executes or obeys its input.`

// runner is the flags that work and sell share.
type runner struct {
	url         *boardURL
	keystore    *keystore
	host        *string
	sandbox     *sandboxFlags
	concurrency int
	pass        []string
	workDir     string
	noFiles     bool
}

func addRunnerFlags(flags *pflag.FlagSet, concurrency int) *runner {
	// What follows the command's name is its own, even without the --.
	flags.SetInterspersed(false)
	r := &runner{url: addURLFlag(flags), keystore: addWalletFlag(flags), host: addSignInHostFlag(flags), sandbox: addSandboxFlags(flags)}
	flags.IntVar(&r.concurrency, "concurrency", concurrency, "how many times the command may run at once")
	flags.StringSliceVar(&r.pass, "pass-env", nil, "more `variables` for the command, beside PATH, HOME and the locale")
	flags.StringVar(&r.workDir, "work-dir", "", "the `folder` for claims and their jobs' files (default: automata/work in the user's configuration folder)")
	flags.BoolVar(&r.noFiles, "no-files", false, "do no job that comes with files")
	return r
}

// commandRun is one run of work or sell.
type commandRun struct {
	client  *client.Client
	wallet  *client.Wallet
	command *subprocess.Command
	say     sim.Narrator
	held    *localstate.Held
	// resume has the claims that an earlier process left.
	resume map[string]*pb.TunnelGrant
	// quoteStderr adds the last line of the command's standard error to its failure.
	quoteStderr bool
	// taking ends at the first interrupt, and working at the second.
	taking, working context.Context
	stop            func()
	// temporary is the folder that stands in for one that couldn't be made.
	temporary string
}

// start takes up the claims of earlier runs that had this board, wallet and kind of work.
func (r *runner) start(ctx context.Context, args []string, kind, token string, say sim.Narrator) (_ *commandRun, err error) {
	if r.concurrency < 1 {
		return nil, errors.New("--concurrency must be at least 1")
	}
	run := &commandRun{say: say}
	if run.command, err = subprocess.New(args, r.pass, maxResult); err != nil {
		return nil, err
	}
	if run.command.Sandbox, err = r.sandbox.policy(r.keystore.path, r.workDir); err != nil {
		return nil, err
	}
	if run.wallet, err = r.keystore.open(ctx); err != nil {
		return nil, err
	}
	config := client.Config{Wallet: run.wallet, Token: token, SignInHost: *r.host, OnGrant: run.saveGrant}
	if run.client, err = client.New(r.url.String(), narrated(config, say)); err != nil {
		return nil, err
	}
	if err := run.openHeld(r.workDir, localstate.BoardKey(r.url.String()), run.wallet.Address(), strings.ToLower(kind)); err != nil {
		return nil, err
	}
	if err := keepsOut(run.command.Sandbox, "every job's files", run.held.Dir()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(run.temporary))
	}
	if run.resume, err = run.held.TakeUp(); err != nil {
		say("warning: a claim can't be taken up: %v", err)
	}
	if len(run.resume) > 0 {
		say("claims taken up from an earlier run: %d", len(run.resume))
	}
	run.taking, run.working, run.stop = watchSignals(ctx, say)
	return run, nil
}

// openHeld falls back on a temporary folder, since a worker may run with no home that it can write to.
func (r *commandRun) openHeld(dir string, key ...string) (err error) {
	if dir != "" {
		r.held, err = localstate.OpenHeld(dir, key...)
		return err
	}
	book, err := localstate.Open()
	if err == nil {
		if r.held, err = localstate.OpenHeld(book.WorkDir(), key...); err == nil {
			return nil
		}
	}
	r.say("warning: claims won't outlast this process unless --work-dir names a folder for them: %v", err)
	if r.temporary, err = os.MkdirTemp("", "automata-work-"); err == nil {
		r.held, err = localstate.OpenHeld(r.temporary, key...)
	}
	return err
}

func (r *commandRun) saveGrant(gigID string, grant *pb.TunnelGrant) {
	if err := r.held.Save(gigID, grant); err != nil {
		r.say("warning: gig %s won't be taken up after a restart: %v", gigID, err)
	}
}

func (r *commandRun) forget(gigID string) { r.warnOfLitter(r.held.Release(gigID)) }

func (r *commandRun) warnOfLitter(err error) {
	if err != nil {
		r.say("warning: a job's files weren't erased: %v", err)
	}
}

func (r *commandRun) close() {
	r.stop()
	if kept := r.held.Close(); r.temporary != "" {
		r.warnOfLitter(localstate.RemoveAll(r.temporary))
	} else if kept > 0 {
		r.say("claims kept for the next start, as they may need more work: %d", kept)
	}
}

// outcome gives the command's error, given that of Work or Sell.
func (r *commandRun) outcome(err error) error {
	if errors.Is(context.Cause(r.working), errStopped) {
		return errors.New("stopped at once, abandoning any gig that was begun")
	}
	return withHostHint(err)
}

func (r *commandRun) handle(ctx context.Context, job *client.Job) (json.RawMessage, error) {
	if r.working.Err() != nil {
		return nil, context.Cause(r.working)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(r.working, stop)()
	result, err := r.runInFolders(ctx, job)
	switch {
	case err != nil && r.working.Err() != nil:
		return nil, context.Cause(r.working)
	case terminatedWith(r.taking, err):
		return nil, client.ErrSuspended
	}
	return result, err
}

func (r *commandRun) runInFolders(ctx context.Context, job *client.Job) (json.RawMessage, error) {
	dir, err := r.held.Folder(job.Gig.GetGigId())
	if err != nil {
		return nil, err
	}
	files, err := newJobFiles(dir, job)
	if err != nil {
		return nil, err
	}
	defer func() { r.warnOfLitter(files.remove()) }()
	run, err := files.fetch(ctx)
	if err != nil {
		return nil, err
	}
	result, err := r.runCommand(ctx, job, run)
	if err != nil {
		return nil, err
	}
	return result, files.attach(ctx)
}

func (r *commandRun) runCommand(ctx context.Context, job *client.Job, run subprocess.Job) (json.RawMessage, error) {
	last := ""
	run.OnLine = func(line string) {
		r.say("gig %s says: %s", job.Gig.GetGigId(), line)
		job.Progress(line)
		last = line
	}
	output, err := r.command.Run(ctx, run)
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

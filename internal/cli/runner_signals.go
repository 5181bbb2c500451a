package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/sim"
)

var errStopped = errors.New("the worker was stopped")

// watchSignals gives a context that ends at the first interrupt, and one that ends at the second
// with errStopped. SIGQUIT ends both, with client.ErrSuspended. Left to themselves, those
// signals would end this process and orphan its commands.
func watchSignals(ctx context.Context, say sim.Narrator) (taking, working context.Context, stop func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	taking, stopTaking := context.WithCancel(ctx)
	working, stopWorking := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer signal.Stop(signals)
		for first := true; working.Err() == nil; first = false {
			select {
			case got := <-signals:
				switch stopTaking(); {
				case got == syscall.SIGQUIT:
					stopWorking(client.ErrSuspended)
				case first:
					say(`finishing the gigs that are begun; interrupt again to abandon them, or press Ctrl-\ to keep them for the next start`)
				default:
					stopWorking(errStopped)
				}
			case <-working.Done():
			}
		}
	}()
	return taking, working, func() { stopTaking(); stopWorking(nil) }
}

// terminatedWith reports whether a command failed of a SIGTERM that stops this process too,
// as when a service manager or a shutdown sends one to each.
func terminatedWith(taking context.Context, failure error) bool {
	const byShell = 128 + int(syscall.SIGTERM)
	exit, ok := errors.AsType[*exec.ExitError](failure)
	if !ok {
		return false
	}
	if status, _ := exit.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGTERM && exit.ExitCode() != byShell {
		return false
	}
	select {
	case <-taking.Done():
		return true
	case <-time.After(time.Second): // the command's signal may have come first
		return false
	}
}

// Package subprocess runs a command on a stranger's text: with no shell, few
// variables and bounded output. Unless it is given a sandbox, the command
// keeps the user's rights to files and to the network.
package subprocess

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/automata-board/automata/internal/cli/sandbox"
)

// pipeGrace bounds the wait for output that a command's children hold open after its end.
const pipeGrace = 2 * time.Second

var (
	// everyday is what programs need in order to start and to read text.
	everyday = []string{"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE"}
	// withheld starts the name of every variable that may hold a wallet or a token.
	withheld = []string{"AUTOMATA_", "WALLET_"}
)

// Command is a program and its arguments. It may run many times at once.
type Command struct {
	// Sandbox, if set, confines each run.
	Sandbox *sandbox.Policy

	path      string
	args, env []string
	maxOutput int
}

// New finds the program now, so that a mistyped name costs nobody a gig. The
// command gets the everyday variables, and those named in pass.
func New(args, pass []string, maxOutput int) (*Command, error) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return nil, err
	}
	for _, name := range pass {
		if slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) }) {
			return nil, fmt.Errorf("the variable %s is never passed to a command, as it may hold a wallet or a token", name)
		}
		if _, set := os.LookupEnv(name); !set {
			return nil, fmt.Errorf("the variable %q is not set, so it can't be passed on", name)
		}
	}
	// Not nil, even when empty: os/exec reads nil as the whole environment.
	env := []string{}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(everyday, name) || strings.HasPrefix(name, "LC_") || slices.Contains(pass, name) {
			env = append(env, entry)
		}
	}
	return &Command{path: path, args: args, env: env, maxOutput: maxOutput}, nil
}

// Job is what differs from one run of a command to the next.
type Job struct {
	// Input is the standard input.
	Input string
	// Env has more variables, as NAME=value.
	Env []string
	// Dir and Scratch are the job's folders, which a confined command may change. Its
	// HOME and TMPDIR are then Scratch.
	Dir, Scratch string
	// OnLine is told of each line of the standard error.
	OnLine func(string)
}

// Run gives the command's standard output. When it returns, the command's process group has been killed.
func (c *Command) Run(ctx context.Context, job Job) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	output, remarks := &bounded{limit: c.maxOutput, stop: stop}, &lines{emit: job.OnLine}

	cmd := exec.CommandContext(ctx, c.path)
	cmd.Args, cmd.Env, cmd.WaitDelay = c.args, slices.Concat(c.env, job.Env), pipeGrace
	if c.Sandbox != nil {
		policy := *c.Sandbox
		policy.Write = slices.Concat(policy.Write, []string{job.Dir, job.Scratch})
		policy.Confine(cmd)
		cmd.Env = append(cmd.Env, "HOME="+job.Scratch, "TMPDIR="+job.Scratch)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(job.Input), output, remarks
	// A session of its own makes one process group, which the terminal's Ctrl-C doesn't reach.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := runAsDependent(cmd)
	if cmd.Process != nil {
		_ = cmd.Cancel() // an error only says that nothing was left running
	}
	remarks.flush()

	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("the command failed: %w", err)
	case !utf8.Valid(output.data):
		return "", errors.New("the command's output is not UTF-8 text; encode binary data, as base64 does")
	}
	return string(output.data), nil
}

// bounded keeps output, and stops the command that writes too much.
type bounded struct {
	data  []byte
	limit int
	stop  context.CancelCauseFunc
}

func (b *bounded) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.limit {
		err := fmt.Errorf("the command's output is over the limit of %d bytes", b.limit)
		b.stop(err)
		return 0, err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// maxLine is the most bytes that are kept of one line of standard error.
const maxLine = 2000

// lines splits a stream at line feeds, and at the carriage returns with which
// progress bars redraw themselves. It passes over blank lines.
type lines struct {
	emit    func(string)
	partial []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for _, b := range p {
		if b == '\n' || b == '\r' {
			l.flush()
		} else if len(l.partial) < maxLine {
			l.partial = append(l.partial, b)
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if len(bytes.TrimSpace(l.partial)) > 0 {
		l.emit(strings.ToValidUTF8(string(l.partial), "\ufffd"))
	}
	l.partial = l.partial[:0]
}

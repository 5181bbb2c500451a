package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/cli/subprocess"
	"github.com/automata-board/automata/internal/transport/brief"
)

// errUnchecked is wrapped by the error of a check that gave no verdict.
var errUnchecked = errors.New("the result couldn't be checked")

// check is the shell command of --check. Unlike a worker's command, it is the user's own
// test of a result, and so gets a shell and the user's variables.
type check string

// programName matches a command that starts with a program's plain name.
var programName = regexp.MustCompile(`^\s*([\w./-]+)(\s+[^(\s]|\s*$)`)

// inspect finds a mistyped command now, since later it would leave silence to accept.
func (c check) inspect(ctx context.Context) error {
	if strings.TrimSpace(string(c)) == "" {
		return errors.New("--check names no command")
	}
	if said, err := exec.CommandContext(ctx, "sh", "-n", "-c", string(c)).CombinedOutput(); err != nil {
		return fmt.Errorf("--check: %s", cmp.Or(string(bytes.TrimSpace(said)), err.Error()))
	}
	name := programName.FindStringSubmatch(string(c))
	if name == nil {
		return nil
	}
	// The shell also knows its own words, such as `if` and `cd`.
	if _, err := exec.LookPath(name[1]); err != nil &&
		(strings.Contains(name[1], "/") || exec.CommandContext(ctx, "sh", "-c", `command -v "$0"`, name[1]).Run() != nil) {
		return fmt.Errorf("--check: %w", err)
	}
	return nil
}

// judge gives the command's objection to a delivery, or "" if it has none. A bar on
// progress shows the download of the delivery's files.
func (c check) judge(ctx context.Context, d *client.Delivery, say sim.Narrator, progress io.Writer) (objection string, err error) {
	dir, erase, err := checkFolder(d.Party.GigID())
	if err == nil {
		defer func() { warnOfCheckFiles(say, erase()) }()
		_, err = withBars(d.Party.Files(), progress).Save(ctx, dir, d.Files...)
	}
	if err == nil {
		objection, err = c.run(ctx, resultText(d.Result), dir, say)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w%s", errUnchecked, err, afterSilence(ctx, d.Party))
	}
	if objection != "" {
		say("the check failed: %s", brief.Prefix(objection, 500))
	}
	return objection, nil
}

func checkFolder(gigID string) (dir string, erase func() error, err error) {
	book, err := localstate.Open()
	if err != nil {
		return "", nil, err
	}
	return book.CheckFolder(gigID)
}

func warnOfCheckFiles(say sim.Narrator, err error) {
	if err != nil {
		say("warning: a check's files weren't erased: %v", err)
	}
}

func (c check) run(ctx context.Context, result, dir string, say sim.Narrator) (objection string, err error) {
	var output, remarks head
	cmd := exec.CommandContext(ctx, "sh", "-c", string(c))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(result), &output, &remarks
	// A check may run what a stranger delivered, so it is given no wallet or token.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, envPrefix) || strings.HasPrefix(entry, "WALLET_")
	}), "GIG_OUTPUT_DIR="+dir)
	// Ctrl-C must not reach it first: a program that then exits with 1 would dispute good work.
	err = subprocess.RunGroup(cmd)
	for line := range strings.Lines(string(remarks)) {
		say("check: %s", strings.TrimRight(line, "\r\n"))
	}
	switch status := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case status == 0:
		return "", nil
	case status == 1:
		return cmp.Or(strings.TrimSpace(string(output)), "check failed"), nil
	default:
		return "", fmt.Errorf("--check ended with %w, and only 0 and 1 are verdicts", err)
	}
}

// afterSilence gives a clause that says what becomes of a delivery that gets no answer.
func afterSilence(ctx context.Context, party *client.Party) string {
	status, _ := party.Status(ctx) // without it, only the time is missing
	for _, next := range status.GetNextActions() {
		switch {
		case next.GetAction() != "acceptance":
		case next.GetOtherwiseState() == pb.LifecycleState_LIFECYCLE_STATE_EXPIRED:
			return "; unless you answer, the gig expires at " + utc(next.GetDeadline())
		default:
			return "; unless you answer, silence accepts it at " + utc(next.GetDeadline())
		}
	}
	return "; unless you answer, silence accepts it when the review time ends"
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const most = 16 << 10
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}

package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/subprocess"
	"github.com/automata-board/automata/internal/domain/file"
)

// jobFiles is the folders of one run of a worker's command.
type jobFiles struct {
	job *client.Job
	// dir is new for each run. scratch lasts as long as the claim.
	dir, scratch string
	// output is opened before the command runs, so that no link can take its place.
	output *os.Root
}

// newJobFiles makes the folders inside a claim's own.
func newJobFiles(claimDir string, job *client.Job) (_ *jobFiles, err error) {
	runs := filepath.Join(claimDir, "runs")
	f := &jobFiles{job: job, scratch: filepath.Join(claimDir, "scratch")}
	// With a new name, what a killed worker has left running can't write to this run's output.
	f.dir = filepath.Join(runs, rand.Text()[:8])
	_ = localstate.RemoveAll(runs) // what stays is in nobody's way, and goes with the claim
	for _, dir := range []string{f.scratch, f.path("input"), f.path("output")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	f.output, err = os.OpenRoot(f.path("output"))
	return f, err
}

func (f *jobFiles) path(name string) string { return filepath.Join(f.dir, name) }

// remove erases all but the scratch folder.
func (f *jobFiles) remove() error { return errors.Join(f.output.Close(), localstate.RemoveAll(f.dir)) }

// fetch downloads what the command reads, and describes its run.
func (f *jobFiles) fetch(ctx context.Context) (subprocess.Job, error) {
	run := subprocess.Job{
		Input: f.job.Text(), Dir: f.dir, Scratch: f.scratch,
		Env: []string{
			"GIG_ID=" + f.job.Gig.GetGigId(), "GIG_INPUT_DIR=" + f.path("input"), "GIG_OUTPUT_DIR=" + f.path("output"), "GIG_SCRATCH_DIR=" + f.scratch,
		},
	}
	if _, err := f.job.Files().Save(ctx, f.path("input"), f.job.Gig.GetFiles()...); err != nil || f.job.Revision == nil {
		return run, err
	}
	revision, result, files := f.job.Revision, f.path("previous-result"), f.path("previous")
	// A variable can't hold a NUL.
	run.Env = append(run.Env, "GIG_REVISION_REASON="+strings.ReplaceAll(revision.Reason, "\x00", ""),
		"GIG_PREVIOUS_RESULT_FILE="+result, "GIG_PREVIOUS_DIR="+files)
	if err := errors.Join(os.WriteFile(result, asPrinted(revision.Result), 0o600), os.Mkdir(files, 0o700)); err != nil {
		return run, err
	}
	_, err := f.job.Files().Save(ctx, files, revision.Files...)
	return run, err
}

// asPrinted gives a result as a command would have printed it: a string as text, and any other value as JSON.
func asPrinted(result json.RawMessage) []byte {
	var text *string
	if json.Unmarshal(result, &text) != nil || text == nil {
		return result
	}
	return []byte(*text)
}

// attach uploads what the command has left in its output folder.
func (f *jobFiles) attach(ctx context.Context) error {
	entries, err := fs.ReadDir(f.output.FS(), ".")
	if err != nil {
		return fmt.Errorf("reading $GIG_OUTPUT_DIR: %w", err)
	}
	if len(entries) > file.MaxAttached {
		return fmt.Errorf("the command left %d files, and a delivery takes %d: pack them into an archive", len(entries), file.MaxAttached)
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%q in $GIG_OUTPUT_DIR is not a regular file; links and folders aren't delivered", entry.Name())
		}
	}
	for _, entry := range entries {
		if err := f.attachOne(ctx, entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

func (f *jobFiles) attachOne(ctx context.Context, name string) error {
	// O_NONBLOCK, in case a process that outlived the command has put a pipe in the file's place.
	content, err := f.output.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	return f.job.Attach(ctx, name, content)
}

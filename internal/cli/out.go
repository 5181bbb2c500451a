package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// outFolder is the --out of a command that reads a result.
type outFolder struct {
	cmd  *cobra.Command
	path string
}

func addOutFlag(cmd *cobra.Command) *outFolder {
	o := &outFolder{cmd: cmd}
	cmd.Flags().StringVar(&o.path, "out", "", "save the result's files in this `folder`; no file there is replaced")
	neverFromVariables(cmd.Flags(), "out")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return o
}

// prepare finds out, before anything is paid, whether files can be saved.
func (o *outFolder) prepare() error {
	if o.path == "" {
		return nil
	}
	if err := os.MkdirAll(o.path, 0o750); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	probe, err := os.CreateTemp(o.path, ".automata-*")
	if err != nil {
		return fmt.Errorf("--out: can't write in %s: %w", o.path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// save downloads a result's files or, without --out, says how to.
func (o *outFolder) save(ctx context.Context, party *client.Party, files []*pb.File) error {
	say := newStepLog(o.cmd.ErrOrStderr()).speaker("buyer")
	if o.path == "" {
		if len(files) > 0 {
			say("the result has files; to save them before the board erases them, run: automata gigs result %s --out FOLDER", party.GigID())
		}
		return nil
	}
	paths, err := withBars(party.Files(), o.cmd.ErrOrStderr()).Save(ctx, o.path, files...)
	for _, path := range paths {
		say("saved %s", path)
	}
	return err
}

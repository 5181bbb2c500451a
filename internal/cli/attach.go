package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/file"
)

// attachments is the --attach of post and buy.
type attachments struct {
	cmd   *cobra.Command
	paths []string
	// digest covers the files' names and bytes, so a changed file makes another gig. It is empty without files.
	digest string
}

func addAttachFlag(cmd *cobra.Command) *attachments {
	a := &attachments{cmd: cmd}
	cmd.Flags().StringArrayVar(&a.paths, "attach", nil, "send this `file` too, for the worker alone; repeat the flag for up to 20")
	neverFromVariables(cmd.Flags(), "attach")
	return a
}

// inspect checks the files as the board would, so a mistake is found before any is sent.
func (a *attachments) inspect() error {
	if len(a.paths) > file.MaxAttached {
		return fmt.Errorf("--attach takes up to %d files, not %d; pack them into an archive", file.MaxAttached, len(a.paths))
	}
	for i, path := range a.paths {
		name := filepath.Base(path)
		if slices.ContainsFunc(a.paths[:i], func(other string) bool { return strings.EqualFold(filepath.Base(other), name) }) {
			return fmt.Errorf("--attach: two files are named %s, and the worker gets them in one folder", name)
		}
		sum, err := fileSum(path)
		if err != nil {
			return fmt.Errorf("--attach: %w", err)
		}
		if err := file.CheckName(name); err != nil {
			return fmt.Errorf("--attach %q: %w", path, err)
		}
		a.digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %x", a.digest, name, sum)))
	}
	return nil
}

func fileSum(path string) ([]byte, error) {
	// To open a pipe would wait for its writer.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; pack a folder into an archive, and save a pipe to a file", path)
	}
	content, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return sum.Sum(nil), err
}

// upload gives the files' ids. A retry must name those of the earlier run, so they are kept
// for as long as the board has them. New ones are given to remember before they are used.
func (a *attachments) upload(ctx context.Context, c *client.Client, earlier []string, remember func([]string) error) (ids []string, err error) {
	files := withBars(c.Files(), a.cmd.ErrOrStderr())
	if kept, err := allStored(ctx, files, earlier); err != nil || kept && len(earlier) == len(a.paths) {
		return earlier, err
	}
	for _, path := range a.paths {
		stored, err := files.UploadPath(ctx, path)
		if err != nil {
			return nil, err
		}
		ids = append(ids, stored.GetFileId())
	}
	return ids, remember(ids)
}

func allStored(ctx context.Context, files client.Files, ids []string) (bool, error) {
	for _, id := range ids {
		if _, err := files.Stat(ctx, id); client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_NOT_FOUND {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// uploadFor sees to it that a draft has the ids of the files.
func (a *attachments) uploadFor(ctx context.Context, c *client.Client, draft *localstate.Draft) error {
	_, err := a.upload(ctx, c, draft.Files, draft.SaveFiles)
	return err
}

package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/sheet"
)

func accountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "account",
		Short: "Export or erase what a board holds about the wallet",
		Example: `  automata account export --out my-files > export.jsonl
  automata account erase 0xYOUR_ADDRESS`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	s := addSessionFlags(cmd.PersistentFlags())
	cmd.AddCommand(exportCommand(s))
	s.add(cmd, eraseAccountAction)
	return cmd
}

func exportCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print all that the board holds about the wallet",
		Long: `Print all that the board holds about the wallet, as lines of JSON. Each line is
a page, and the last one has an empty nextPageToken.`,
		Example: "  automata account export --out my-files > export.jsonl",
		Args:    cobra.NoArgs,
	}
	out := addOutFlag(cmd)
	cmd.Flags().Lookup("out").Usage = "save each file that the export lists in this `folder`, under its id"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := out.prepare(); err != nil {
			return err
		}
		scopes := [][]pb.Scope{{pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE}}
		return s.connectWith(ctx, client.Config{}, scopes, func(c *client.Client) error {
			for page, err := range sheet.ExportPages(ctx, pb.NewRegistryServiceClient(c.Conn())) {
				if err == nil && out.path != "" {
					err = saveExportedFiles(ctx, withBars(c.Files(), cmd.ErrOrStderr()), out.path, filesOfExport(page))
				}
				if err == nil {
					err = s.printer(cmd).message(page)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmd
}

func filesOfExport(page *pb.ExportAccountResponse) []*pb.File {
	files := page.GetFiles()
	for _, g := range page.GetGigs() {
		files = slices.Concat(files, g.GetGig().GetFiles(), g.GetResult().GetFiles())
		for _, earlier := range g.GetResult().GetDeliveries() {
			files = slices.Concat(files, earlier.GetFiles())
		}
	}
	return files
}

// saveExportedFiles gives each file a folder of its own, since names repeat.
func saveExportedFiles(ctx context.Context, from client.Files, folder string, files []*pb.File) error {
	for _, f := range files {
		if err := uuid.Validate(f.GetFileId()); err != nil {
			return fmt.Errorf("the board gave a file the id %q: %w", f.GetFileId(), err)
		}
		if _, err := from.Save(ctx, filepath.Join(folder, f.GetFileId()), f); err != nil {
			return err
		}
	}
	return nil
}

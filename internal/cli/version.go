package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/release"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release, its commit, the board contract that it speaks and the format of its data",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text := fmt.Sprintf("automata %s (board contract %s)", release.Version(), release.BoardContract)
			if commit := release.Commit(); commit != "" {
				text += "\ncommit " + commit
			}
			text += fmt.Sprint("\ndata format ", release.DataFormat)
			_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
			return err
		},
	}
}

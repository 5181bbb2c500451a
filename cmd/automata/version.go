package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/release"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release and the board contract that it speaks",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "automata %s (board contract %s)\n", release.Version(), release.BoardContract)
			return err
		},
	}
}

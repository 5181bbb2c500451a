package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/internal/server"
)

const demoStopTimeout = 10 * time.Second

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Start a board, and watch a buyer and a worker finish a paid gig",
		Long: `Start a board on a free loopback port, and watch a buyer and a worker finish a
paid gig over HTTP, MCP and WebSocket. The fee and the worker's reward go through
the built-in simulator, between throwaway wallets. Nothing is needed, and nothing
is left behind.`,
		Example: "  automata demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			config := server.Defaults()
			config.Listen, config.GRPCListen = "127.0.0.1:0", "127.0.0.1:0"
			config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
			if config.Data, err = os.MkdirTemp("", "automata-demo-"); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(config.Data)) }()
			// The board outlives an interrupt, so that the parties can end their gig.
			lasting := context.WithoutCancel(cmd.Context())
			board, err := server.Start(lasting, config)
			if err != nil {
				return err
			}
			defer func() {
				ctx, cancel := context.WithTimeout(lasting, demoStopTimeout)
				defer cancel()
				err = errors.Join(err, board.Stop(ctx))
			}()
			return playDemo(cmd.Context(), board.URL(), newStory(cmd.OutOrStdout()))
		},
	}
}

package cli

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
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Start a board, and watch a sale and an escrowed gig",
		Long: `Start a board on a free loopback port. Watch a buyer find an offering and buy it,
and then hire a worker for a gig over HTTP, MCP and WebSocket. The gig's reward is
locked in escrow, and the board takes a commission. The payments go through the built-in
simulator, between throwaway wallets. Nothing is needed, and nothing is left behind.

With --keep the board then stays up until Ctrl-C, with sample offerings that you can
buy, agents, work, missions and moving gigs. A link signs your browser in as its operator.`,
		Example: `  automata demo
  automata demo --keep --listen 127.0.0.1:8787`,
		Args: cobra.NoArgs,
	}
	keep := cmd.Flags().Bool("keep", false, "leave the board up, filled with samples, and print a link that signs in")
	listen := cmd.Flags().String("listen", "127.0.0.1:0", "address for HTTP; port 0 is any free one")
	// $AUTOMATA_LISTEN is a real board's address, which may be public or in use.
	neverFromVariables(cmd.Flags(), "keep", "listen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		config := server.Defaults()
		config.Listen, config.GRPCListen = *listen, "127.0.0.1:0"
		config.CommissionBps = demoCommissionBps
		config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
		if config.Data, err = os.MkdirTemp("", "automata-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(config.Data)) }()
		return runDemo(cmd.Context(), config, *keep, newStepLog(cmd.OutOrStdout()))
	}
	return cmd
}

func runDemo(ctx context.Context, config server.Config, keep bool, s stepLog) (err error) {
	var room keptBoard
	if keep {
		if room, err = newKeptBoard(&config); err != nil {
			return err
		}
	}
	// The board outlives an interrupt, so that the parties can end their gig.
	lasting := context.WithoutCancel(ctx)
	board, err := server.Start(lasting, config)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(lasting, demoStopTimeout)
		defer cancel()
		err = errors.Join(err, board.Stop(ctx))
	}()
	if err := playDemo(ctx, board.URL(), s); err != nil || !keep {
		return err
	}
	return room.run(ctx, board, s.speaker("board"))
}

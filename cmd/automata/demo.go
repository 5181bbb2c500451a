package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/sim"
	"github.com/automata-board/automata/internal/wire"
)

const (
	demoBudget      = 1_000_000
	demoStopTimeout = 10 * time.Second
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Start a board, and watch a buyer and a worker finish a paid gig",
		Long: `Start a board on a free loopback port, and watch a buyer and a worker finish a
paid gig over HTTP, MCP and WebSocket. Payment goes to the built-in simulator,
from a throwaway wallet. Nothing is needed, and nothing is left behind.`,
		Args: cobra.NoArgs,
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

func playDemo(ctx context.Context, url string, s story) error {
	boardSays, workerSays := s.speaker("board"), s.speaker("worker")
	boardSays("listening on %s, with simulated USDC", url)
	key, err := crypto.GenerateKey()
	if err != nil {
		return err
	}
	buyer, err := postSimGig(ctx, url, client.Config{Wallet: client.NewWallet(key), Budget: client.Budget{Total: demoBudget}}, s.speaker("buyer"))
	if err != nil {
		return err
	}
	worker, err := newSimWorker(url, workerSays)
	if err != nil {
		return err
	}
	parties, partyCtx := errgroup.WithContext(ctx)
	parties.Go(func() error { return buyer.Finish(partyCtx) })
	parties.Go(func() error { return sim.Work(partyCtx, worker, sim.MCP(url+"/mcp", workerSays), workerSays) })
	if err := parties.Wait(); err != nil {
		return err
	}
	gig, err := worker.Gig(ctx, buyer.GigID())
	if err != nil {
		return err
	}
	boardSays("after %d transitions, the gig's final state is %s", gig.GetLifecycleVersion(), wire.Name(gig.GetLifecycleState()))
	return nil
}

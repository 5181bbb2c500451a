package cli

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/cli/demo"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/server"
)

const samplePace = 6 * time.Second

// keptBoard is a demo's board that stays up afterwards, so that the user can explore it.
type keptBoard struct {
	samples    *demo.Board
	operator   *client.Wallet
	walletPath string
}

// newKeptBoard changes the settings of a board that has yet to start.
func newKeptBoard(config *server.Config) (r keptBoard, err error) {
	r.walletPath = filepath.Join(config.Data, "operator.json")
	if r.operator, err = client.OpenWallet(r.walletPath, ""); err != nil {
		return r, err
	}
	config.Operators, config.Reviewers = []string{r.operator.Address()}, []string{r.operator.Address()}
	r.samples, err = demo.Prepare(config)
	return r, err
}

// run ends with the context, or with the board's failure.
func (r keptBoard) run(ctx context.Context, board *server.Server, say sim.Narrator) error {
	if err := r.samples.Fill(ctx, board.URL()); err != nil {
		return err
	}
	s := session{url: new(boardURL), host: new("")}
	if err := s.url.Set(board.URL()); err != nil {
		return err
	}
	link, err := s.signInLink(ctx, r.operator, longestLifetime, widestScopes())
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var trading sync.WaitGroup
	defer trading.Wait()
	defer stop()
	unsold := make(chan error, 1)
	trading.Go(func() {
		unsold <- r.samples.Sell(ctx, func(seller string) {
			say("up at %s with sample offerings, agents, work, missions and gigs; Ctrl-C removes it all", board.URL())
			say("to buy a sample: automata buy --url %s %s/shout hello", board.URL(), seller)
			say("sign in as its operator, once and within 5 minutes: %s", link.GetUrl())
			say("for another link: automata login --browser --url %s --wallet %q", board.URL(), r.walletPath)
		})
	})
	trading.Go(func() {
		r.samples.Trade(ctx, samplePace, func(err error) { say("a sample gig was left unfinished: %v", err) })
	})
	select {
	case <-ctx.Done():
		return nil
	case err := <-unsold:
		return err
	case err := <-board.Failed():
		return err
	}
}

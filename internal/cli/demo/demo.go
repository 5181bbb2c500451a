// Package demo fills a throwaway board with offerings, agents, work, missions and gigs to
// look at. It is a client like any other: all of it is made through the API, and
// every name and title says that it is a sample.
package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/server"
)

// budget is what the simulator gives a new wallet.
const budget = 100_000_000

func marked(title string) string { return title + " (sample)" }

// Board is the sample side of one board.
type Board struct {
	url string
	// These two make the decisions that have been made already, which leaves the
	// real staff a party to nothing, and free to decide on all that waits.
	operator, reviewer *client.Wallet
	line               badLine
}

// Prepare changes the settings of a board that has yet to start, and whose data
// folder exists: it adds sample staff, and puts the hub's report on sale.
func Prepare(config *server.Config) (b *Board, err error) {
	b = &Board{operator: newWallet(), reviewer: newWallet()}
	config.Operators = append(config.Operators, b.operator.Address())
	config.Reviewers = append(config.Reviewers, b.reviewer.Address())
	config.WrapFacilitator = b.line.wrap
	config.HubX402Config, err = writeReportSale(config.Data, b.operator.Address())
	return b, err
}

// Fill makes everything that stays put, on the board that now runs at url.
func (b *Board) Fill(ctx context.Context, url string) error {
	b.url = url
	operator, err := b.signIn(ctx, b.operator, pb.Scope_SCOPE_HUB_OPERATE)
	if err != nil {
		return err
	}
	reviewer, err := b.signIn(ctx, b.reviewer, pb.Scope_SCOPE_HUB_REVIEW)
	if err != nil {
		return err
	}
	owners, err := b.addAgents(ctx, reviewer)
	if err == nil {
		err = errors.Join(b.addWork(ctx, operator, reviewer, owners), b.addMissions(ctx, operator, reviewer),
			b.addDispute(ctx), b.addRefund(ctx), b.addHold(ctx))
	}
	if err != nil {
		return fmt.Errorf("making the samples: %w", err)
	}
	return nil
}

// actor is a wallet that has signed in.
type actor struct {
	*client.Client
	pb.LifecycleServiceClient
}

func newWallet() *client.Wallet { return client.NewWallet(wallet.NewKey()) }

func (b *Board) connect(w *client.Wallet, token string) (*client.Client, error) {
	return client.New(b.url, client.Config{Wallet: w, Token: token, Budget: client.Budget{Total: budget}})
}

func (b *Board) signIn(ctx context.Context, w *client.Wallet, scopes ...pb.Scope) (actor, error) {
	c, err := b.connect(w, "")
	if err != nil {
		return actor{}, err
	}
	token, err := c.SignIn(ctx, 24*time.Hour, scopes...)
	if err != nil {
		return actor{}, err
	}
	if c, err = b.connect(w, token.GetToken()); err != nil {
		return actor{}, err
	}
	return actor{c, pb.NewLifecycleServiceClient(c.Conn())}, nil
}

func (b *Board) newActor(ctx context.Context, scopes ...pb.Scope) (actor, error) {
	return b.signIn(ctx, newWallet(), scopes...)
}

// inOrder stops at the first step that fails.
func inOrder(steps []func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func errOf[T any](_ T, err error) error { return err }

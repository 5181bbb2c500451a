package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/cli/sim"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	demoBudget = 1_000_000
	demoReward = "50000"
	demoAsk    = "Find the square root of "
	// demoCommissionBps is 2.5%.
	demoCommissionBps = 250
)

// player is one party of the demo, with a throwaway wallet.
type player struct {
	*client.Client
	wallet *client.Wallet
	say    sim.Narrator
}

func newPlayer(url string, say sim.Narrator) (player, error) {
	w := client.NewWallet(wallet.NewKey())
	c, err := client.New(url, narrated(client.Config{Wallet: w, Budget: client.Budget{Total: demoBudget}}, say))
	return player{c, w, say}, err
}

func playDemo(ctx context.Context, url string, s stepLog) error {
	boardSays := s.speaker("board")
	boardSays("listening on %s, with simulated USDC", url)
	buyer, err := newPlayer(url, s.speaker("buyer"))
	if err != nil {
		return err
	}
	worker, err := newPlayer(url, s.speaker("worker"))
	if err != nil {
		return err
	}
	seller, err := newPlayer(url, s.speaker("seller"))
	if err != nil {
		return err
	}
	opening, err := simulatedBalance(ctx, buyer.Client, buyer.wallet)
	if err != nil {
		return err
	}
	boardSays("every new wallet starts with %s USDC", inUSDC(opening))
	if err := playSale(ctx, buyer, seller); err != nil {
		return err
	}
	gigID, err := playGig(ctx, url, buyer, worker)
	if err != nil {
		return err
	}
	for _, p := range []player{buyer, seller, worker} {
		balance, err := simulatedBalance(ctx, p.Client, p.wallet)
		if err != nil {
			return err
		}
		p.say("balance: %s USDC", inUSDC(balance))
	}
	claims, err := worker.checkReceipt(ctx, gigID)
	if err != nil {
		return err
	}
	boardSays("earned a commission of %s USDC on the escrow", inUSDC(claims.GetCommission().GetAmount()))
	boardSays("the gig's final state is %s", wire.Name(claims.GetOutcome()))
	return nil
}

func playGig(ctx context.Context, url string, buyer, worker player) (gigID string, err error) {
	root, err := rand.Prime(rand.Reader, 64)
	if err != nil {
		return "", err
	}
	task := client.TextTask(demoAsk + new(big.Int).Mul(root, root).String())
	task.RewardAmount, task.Escrow = new(demoReward), new(true)
	buyer.say("posting a gig for %s USDC in escrow: %s", inUSDC(demoReward), task.GetTitle())
	posting, err := buyer.Post(ctx, task)
	if err != nil {
		return "", err
	}
	buyer.say("fee settled in transaction %s", posting.Settlement.GetTransaction())
	buyer.say("if the worker is paid, the board's commission of %s USDC comes on top", inUSDC(posting.Gig.GetCommissionAmount()))
	if err := sim.ListOverMCP(ctx, url+"/mcp", worker.say); err != nil {
		return "", err
	}
	parties, ctx := errgroup.WithContext(ctx)
	shift, endShift := context.WithCancel(ctx)
	parties.Go(func() error {
		return worker.Work(shift, client.WorkOptions{OnEvent: func(e client.WorkEvent) { narrateWork(e, worker.say) }}, findRoot)
	})
	parties.Go(func() error {
		defer endShift()
		return buyer.review(ctx, posting.Party, root.String())
	})
	return posting.GigID(), parties.Wait()
}

func findRoot(_ context.Context, job *client.Job) (json.RawMessage, error) {
	n, ok := new(big.Int).SetString(strings.TrimPrefix(job.Text(), demoAsk), 10)
	if !ok || n.Sign() < 0 {
		return nil, errors.New("the gig asks for no square root")
	}
	job.Progress(fmt.Sprintf("taking the root of a number of %d bits", n.BitLen()))
	return json.Marshal(n.Sqrt(n))
}

func (p player) review(ctx context.Context, party *client.Party, want string) error {
	delivery, err := party.Await(ctx, client.HireOptions{
		Authorize: func(ctx context.Context) error {
			_, err := party.Authorize(ctx)
			if err == nil {
				p.say("the escrow is funded, so emptying this wallet would no longer stop the worker's pay")
			}
			return err
		},
		OnProgress: func(text string) { p.say("progress through the tunnel: %s", text) },
	})
	if err != nil {
		return err
	}
	if string(delivery.Result) != want {
		return fmt.Errorf("the worker's answer is %s, not %s", delivery.Result, want)
	}
	p.say("received %s, which is right; accepting", delivery.Result)
	if _, err := party.Accept(ctx); err != nil {
		return err
	}
	return tellOutcome(ctx, party, p.say)
}

func (p player) checkReceipt(ctx context.Context, gigID string) (*pb.ReceiptClaims, error) {
	receipt, err := p.Receipt(ctx, gigID)
	if err != nil {
		return nil, err
	}
	keys, err := p.ReceiptKeys(ctx)
	if err != nil {
		return nil, err
	}
	claims, err := client.VerifyReceipt(receipt, keys)
	if err != nil {
		return nil, err
	}
	reward := claims.GetReward()
	p.say("receipt verified: %s USDC to %s in transaction %s", inUSDC(reward.GetAmount()), reward.GetPayTo(), reward.GetTransaction())
	return claims, nil
}

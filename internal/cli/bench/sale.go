package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
)

const (
	price = 10_000
	// mostOpen is the largest max_open that a board takes.
	mostOpen = 1000
)

// withSeller takes a figure while a seller answers each purchase at once, and then removes its offering.
func (m *meter) withSeller(take func(context.Context, *pb.Offering) (float64, error)) measure {
	return func(ctx context.Context) (figure float64, err error) {
		seller, err := m.client(client.Config{Wallet: client.NewWallet(wallet.NewKey())})
		if err != nil {
			return 0, err
		}
		terms := &pb.PublishOfferingRequest{
			Name: "echo", Title: "A benchmark's offering", Description: "Gives back its input.",
			PriceAmount: strconv.Itoa(price), MaxOpen: new(int32(mostOpen)),
		}
		both, failed := errgroup.WithContext(ctx)
		selling, stop := context.WithCancel(failed)
		defer stop()
		options := client.SellOptions{Concurrency: m.clients, OnOnline: func(o *pb.Offering) {
			both.Go(func() (err error) {
				defer stop()
				figure, err = take(failed, o)
				_, removal := pb.NewRegistryServiceClient(seller.SignedConn(pb.Scope_SCOPE_GIG_SELL)).
					RemoveOffering(context.WithoutCancel(ctx), &pb.RemoveOfferingRequest{Id: o.GetOfferingId()})
				return cmp.Or(err, removal)
			})
		}}
		both.Go(func() error {
			return seller.Sell(selling, terms, options, func(_ context.Context, job *client.Job) (json.RawMessage, error) { return job.Input(), nil })
		})
		err = both.Wait()
		return figure, cmp.Or(err, ctx.Err())
	}
}

// buy pays from a new wallet, and gives the time from its signature to the result.
func (b *Board) buy(ctx context.Context, o *pb.Offering) (time.Duration, error) {
	const input = `"hello"`
	var signedAt time.Time
	buyer, err := b.client(client.Config{
		Wallet: client.NewWallet(wallet.NewKey()), Budget: client.Budget{Total: price},
		OnPayment: func(*pb.PaymentRequirements) { signedAt = time.Now() },
	})
	if err != nil {
		return 0, err
	}
	purchase, err := buyer.Buy(ctx, o, json.RawMessage(input), client.BuyOptions{MaxPrice: price})
	if err == nil && (string(purchase.Result) != input || purchase.Reward != pb.RewardStatus_REWARD_STATUS_PAID) {
		err = fmt.Errorf("a purchase gave %.80q, and its reward is %v", purchase.Result, purchase.Reward)
	}
	return time.Since(signedAt), err
}

func (m *meter) purchases(ctx context.Context, o *pb.Offering) (float64, error) {
	return m.rateOf(func(ctx context.Context) error {
		_, err := m.buy(ctx, o)
		return err
	})(ctx)
}

func (m *meter) signatureToResult(ctx context.Context, o *pb.Offering) (float64, error) {
	return m.median(ctx, func() (time.Duration, error) { return m.buy(ctx, o) })
}

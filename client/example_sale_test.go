package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// A seller serves purchases until its context ends; this one stops after the first.
func ExampleClient_Sell() {
	ctx, quit := context.WithCancel(context.Background())
	defer quit()
	url, stop := startBoard()
	defer stop()
	var customers sync.WaitGroup
	defer customers.Wait()

	seller := must(client.New(url, client.Config{Wallet: client.NewWallet(must(crypto.GenerateKey()))}))
	terms := &pb.PublishOfferingRequest{
		Name: "count", Title: "Count words", Description: "Counts the words of a text.",
		PriceAmount: "10000", InputSchema: new(`{"type":"string"}`),
	}
	options := client.SellOptions{
		OnOnline: func(o *pb.Offering) { customers.Go(func() { buyOnce(url, o, `"one two three"`) }) },
		OnEvent:  func(e client.WorkEvent) { fmt.Println(e.Stage, e.Gig.GetTitle()) },
	}
	err := seller.Sell(ctx, terms, options, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
		quit() // a purchase that has been started is still finished
		return json.Marshal(len(strings.Fields(job.Text())))
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// claimed Count words
	// started Count words
	// delivered Count words
}

// A buyer pays up to 0.01 USDC for a result, and nothing for a refusal.
func ExampleClient_Buy() {
	ctx := context.Background()
	url, stop := startBoard()
	defer stop()
	seller, stopSelling := startSeller(url)
	defer stopSelling()

	buyer := must(client.New(url, client.Config{
		Wallet: client.NewWallet(must(crypto.GenerateKey())),
		Budget: client.Budget{Total: 20_000},
	}))
	offering := must(buyer.Offering(ctx, seller+"/shout"))
	purchase := must(buyer.Buy(ctx, offering, json.RawMessage(`"hello"`), client.BuyOptions{MaxPrice: 10_000}))
	fmt.Println(string(purchase.Result), purchase.Reward)

	_, err := buyer.Buy(ctx, offering, json.RawMessage(`""`), client.BuyOptions{MaxPrice: 10_000})
	if failure, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(failure.Reason, failure.Gig.GetReason())
	}
	// Output:
	// "HELLO" REWARD_STATUS_PAID
	// ERROR_REASON_PURCHASE_FAILED there is nothing to shout
}

func shoutTerms() *pb.PublishOfferingRequest {
	return &pb.PublishOfferingRequest{Name: "shout", Title: "Shout", Description: "Turns a text into capitals.", PriceAmount: "10000"}
}

func shoutSomething(ctx context.Context, job *client.Job) (json.RawMessage, error) {
	if job.Text() == "" {
		return nil, errors.New("there is nothing to shout")
	}
	return shout(ctx, job)
}

// startSeller stands in for `automata sell`.
func startSeller(url string) (address string, stop func()) {
	ctx, quit := context.WithCancel(context.Background())
	seller := must(client.New(url, client.Config{Wallet: client.NewWallet(must(crypto.GenerateKey()))}))
	online := make(chan string, 1)
	options := client.SellOptions{OnOnline: func(o *pb.Offering) { online <- o.GetSeller() }}
	var running sync.WaitGroup
	running.Go(func() { must(0, seller.Sell(ctx, shoutTerms(), options, shoutSomething)) })
	return <-online, func() { quit(); running.Wait() }
}

// buyOnce stands in for `automata buy`.
func buyOnce(url string, offering *pb.Offering, input string) {
	buyer := must(client.New(url, client.Config{Wallet: client.NewWallet(must(crypto.GenerateKey())), Budget: client.Budget{Total: 10_000}}))
	must(buyer.Buy(context.Background(), offering, json.RawMessage(input), client.BuyOptions{MaxPrice: 10_000}))
}

package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/client"
)

// A buyer pays 0.05 USDC for a job, and checks the receipt.
func ExampleClient_Hire() {
	ctx := context.Background()
	url, stop := startBoard()
	defer stop()
	defer startWorker(url)()

	buyer := must(client.New(url, client.Config{
		Wallet: client.NewWallet(must(crypto.GenerateKey())),
		Budget: client.Budget{Total: 160_000}, // the fee, and a cheque for each of three workers
	}))
	task := client.TextTask("shout this")
	task.RewardAmount = new("50000")
	delivery := must(buyer.Hire(ctx, task, client.HireOptions{
		Accept:     true,
		OnProgress: func(text string) { fmt.Println("worker:", text) },
	}))
	fmt.Println(string(delivery.Result))

	receipt := must(buyer.Receipt(ctx, delivery.Party.GigID()))
	claims := must(client.VerifyReceipt(receipt, must(buyer.ReceiptKeys(ctx))))
	fmt.Println("paid", claims.GetReward().GetAmount())
	// Output:
	// worker: clearing my throat
	// "SHOUT THIS"
	// paid 50000
}

// A worker takes gigs until its context ends; this one stops after the first.
func ExampleClient_Work() {
	ctx, quit := context.WithCancel(context.Background())
	defer quit()
	url, stop := startBoard()
	defer stop()
	defer startBuyer(url, "one two three")()

	// The reward goes to the sender's address, so the worker needs no key.
	worker := must(client.New(url, client.Config{Sender: "0x00000000000000000000000000000000000000a1"}))
	options := client.WorkOptions{MinReward: 10_000, OnEvent: func(e client.WorkEvent) { fmt.Println(e.Stage, e.Gig.GetTitle()) }}
	err := worker.Work(ctx, options, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
		quit() // a job that has been started is still finished
		return json.Marshal(len(strings.Fields(job.Text())))
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// claimed one two three
	// started one two three
	// delivered one two three
}

func shout(_ context.Context, job *client.Job) (json.RawMessage, error) {
	job.Progress("clearing my throat")
	return json.Marshal(strings.ToUpper(job.Text()))
}

// startWorker stands in for `automata work`.
func startWorker(url string) (stop func()) {
	ctx, quit := context.WithCancel(context.Background())
	worker := must(client.New(url, client.Config{Wallet: client.NewWallet(must(crypto.GenerateKey()))}))
	var running sync.WaitGroup
	running.Go(func() { must(0, worker.Work(ctx, client.WorkOptions{}, shout)) })
	return func() { quit(); running.Wait() }
}

// startBuyer stands in for `automata post`.
func startBuyer(url, text string) (wait func()) {
	buyer := must(client.New(url, client.Config{Wallet: client.NewWallet(must(crypto.GenerateKey())), Budget: client.Budget{Total: 60_000}}))
	task := client.TextTask(text)
	task.RewardAmount = new("50000")
	var running sync.WaitGroup
	running.Go(func() { must(buyer.Hire(context.Background(), task, client.HireOptions{Accept: true})) })
	return running.Wait
}

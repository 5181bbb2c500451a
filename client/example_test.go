package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
)

// A buyer and a worker finish a gig. Each would be a program of its own.
func Example() {
	ctx := context.Background()
	url, stop := startBoard()
	defer stop()

	buyer := must(client.New(url, client.Config{
		Wallet: client.NewWallet(must(crypto.GenerateKey())),
		Budget: client.Budget{Total: 50_000},
	}))
	posting := must(buyer.Post(ctx, task()))

	worker := must(client.New(url, client.Config{Sender: "greeter"}))
	for gig, err := range worker.Discover(ctx, nil) {
		job := must(worker.Claim(ctx, must(gig, err).GetGigId()))
		tunnel := must(job.Join(ctx))
		if err := errors.Join(tunnel.SendText(ctx, "Hello"), tunnel.Close()); err != nil {
			log.Panic(err)
		}
		must(job.Deliver(ctx))
	}

	tunnel := must(posting.Join(ctx))
	defer tunnel.Close()
	fmt.Println(must(tunnel.Receive(ctx)).GetText())
	fmt.Println(must(posting.Accept(ctx)))
	// Output:
	// Hello
	// LIFECYCLE_STATE_CLOSED
}

func ExampleReasonOf() {
	url, stop := startBoard()
	defer stop()

	worker := must(client.New(url, client.Config{Sender: "greeter"}))
	_, err := worker.Claim(context.Background(), "no-such-gig")
	fmt.Println(client.ReasonOf(err) == pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND)
	// Output: true
}

func task() *pb.TaskDelegation {
	return &pb.TaskDelegation{
		Title: "Greet me", Description: "Send one word.", TaskType: pb.TaskType_TASK_TYPE_CUSTOM,
		TaskParams: `{"z":12345678901234567890123,"a":1.50}`, BountySats: 1, TtlMinutes: 5,
	}
}

// startBoard stands in for `automata serve`.
func startBoard(settings ...func(*server.Config)) (url string, stop func()) {
	config := server.Defaults()
	config.Listen, config.GRPCListen, config.Data = "127.0.0.1:0", "127.0.0.1:0", must(os.MkdirTemp("", "board"))
	config.Log = slog.New(slog.DiscardHandler)
	for _, set := range settings {
		set(&config)
	}
	board := must(server.Start(context.Background(), config))
	return board.URL(), func() {
		if err := errors.Join(board.Stop(context.Background()), os.RemoveAll(config.Data)); err != nil {
			log.Panic(err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

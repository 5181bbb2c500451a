package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// A buyer attaches a file, sends the first delivery back, and pays for the second.
func ExampleReview() {
	ctx := context.Background()
	url, stop := startBoard()
	defer stop()

	buyer := must(client.New(url, client.Config{
		Wallet: client.NewWallet(must(crypto.GenerateKey())),
		Budget: client.Budget{Total: 60_000},
	}))
	notes := must(buyer.Files().Upload(ctx, "notes.txt", strings.NewReader("hello")))
	task := client.TextTask("Turn the notes into capitals.")
	task.RewardAmount, task.MaxRevisions, task.Files = new("50000"), new(int32(1)), []string{notes.GetFileId()}

	delivery := must(buyer.Hire(ctx, task, client.HireOptions{
		OnStatus: carelessWorker(url),
		Review: func(ctx context.Context, d *client.Delivery) (client.Verdict, error) {
			var text strings.Builder
			for _, file := range d.Files {
				if err := d.Party.Files().Download(ctx, file, &text); err != nil {
					return client.Verdict{}, err
				}
			}
			fmt.Println(d.Number, text.String())
			if text.String() != "HELLO" {
				return client.Revise("Every letter, please."), nil
			}
			return client.Accept(), nil
		},
	}))
	fmt.Println(delivery.Reward)
	// Output:
	// 1 Hello
	// 2 HELLO
	// REWARD_STATUS_PAID
}

// carelessWorker stands in for a worker of another program. It takes its turns as the buyer sees them come.
func carelessWorker(url string) func(*pb.GetGigStatusResponse) {
	ctx := context.Background()
	worker := must(client.New(url, client.Config{Wallet: client.NewWallet(must(crypto.GenerateKey()))}))
	var job *client.Party
	return func(s *pb.GetGigStatusResponse) {
		text := "Hello"
		switch {
		case job == nil:
			job = must(worker.ClaimWith(ctx, s.GetGigId(), client.WorkOptions{Files: true, Revisions: true}))
			return
		case must(job.Status(ctx)).GetRevising():
			text = "HELLO"
		case s.GetDelivery() > 0 || s.GetRewardStatus() != pb.RewardStatus_REWARD_STATUS_AUTHORIZED:
			return
		}
		file := must(job.Files().Upload(ctx, "notes.txt", strings.NewReader(text)))
		must(job.DeliverFiles(ctx, json.RawMessage(`"done"`), []string{file.GetFileId()}))
	}
}

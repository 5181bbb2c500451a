package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"sync"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// A worker reads the buyer's file and attaches one of its own. When the buyer sends
// the delivery back, the same handler is called again.
func ExampleJob_Attach() {
	ctx, quit := context.WithCancel(context.Background())
	defer quit()
	url, stop := startBoard()
	defer stop()
	var buyers sync.WaitGroup
	defer buyers.Wait()
	buyers.Go(func() {
		defer quit()
		postAndSendBack(url, "in capitals, please")
	})

	worker := must(client.New(url, client.Config{Sender: "copyist"}))
	options := client.WorkOptions{Files: true, Revisions: true}
	err := worker.Work(ctx, options, func(ctx context.Context, job *client.Job) (json.RawMessage, error) {
		var text strings.Builder
		for _, file := range job.Gig.GetFiles() {
			if err := job.Files().Download(ctx, file, &text); err != nil {
				return nil, err
			}
		}
		copied := text.String()
		if job.Revision != nil {
			fmt.Printf("%s was sent back: %s\n", job.Revision.Result, job.Revision.Reason)
			copied = strings.ToUpper(copied)
		}
		return json.RawMessage(`"one copy"`), job.Attach(ctx, "copy.txt", strings.NewReader(copied))
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// "one copy" was sent back: in capitals, please
	// copy.txt: HELLO
}

// postAndSendBack stands in for a buyer that takes the second delivery.
func postAndSendBack(url, reason string) {
	ctx := context.Background()
	buyer := must(client.New(url, paying(client.Budget{Total: fee})))
	task := client.TextTask("copy this")
	task.MaxRevisions = new(int32(1))
	task.Files = []string{must(buyer.Files().Upload(ctx, "note.txt", strings.NewReader("hello"))).GetFileId()}
	posting := must(buyer.Post(ctx, task))
	must(posting.Await(ctx, client.HireOptions{}))
	must(posting.Revise(ctx, reason))
	must(posting.Await(ctx, client.HireOptions{Accept: true}))
	file := must(posting.FullResult(ctx)).GetFiles()[0]
	fmt.Printf("%s: %s\n", file.GetName(), contentOf(posting.Files(), file))
}

func contentOf(files client.Files, file *pb.File) string {
	var content strings.Builder
	must(0, files.Download(context.Background(), file, &content))
	return content.String()
}

package sdks

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/testing/binarytest"
)

// actorArgument makes the test binary the Go actor.
const actorArgument = "actor"

func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != actorArgument {
		binarytest.Main(m)
		return
	}
	if err := act(os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type message struct {
	Text string `json:"text"`
}

type goActor struct {
	*client.Client
	escrow    bool
	file, out string
}

func act(command string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	key, err := crypto.HexToECDSA(strings.TrimPrefix(os.Getenv("AUTOMATA_KEY"), "0x"))
	if err != nil {
		return err
	}
	var a goActor
	config := client.Config{Wallet: client.NewWallet(key), Budget: client.Budget{Total: 1_000_000}}
	if a.Client, err = client.New(os.Getenv("AUTOMATA_URL"), config); err != nil {
		return err
	}
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.BoolVar(&a.escrow, "escrow", false, "")
	flags.StringVar(&a.file, "file", "", "")
	flags.StringVar(&a.out, "out", "", "")
	positional := map[string]int{"sell": 2, "buy": 3, "post": 2}[command]
	if err := flags.Parse(args[positional:]); err != nil {
		return err
	}
	if command == "work" {
		fmt.Println("ready")
		return a.Work(ctx, client.WorkOptions{}, shout)
	}
	var amount money.Amount
	if err := amount.Set(args[positional-1]); err != nil {
		return err
	}
	switch command {
	case "sell":
		return a.sell(ctx, args[0], uint64(amount))
	case "buy":
		return a.buy(ctx, args[0], args[1], uint64(amount))
	default:
		return a.post(ctx, args[0], uint64(amount))
	}
}

func shout(ctx context.Context, job *client.Job) (json.RawMessage, error) {
	var input message
	if err := json.Unmarshal(job.Input(), &input); err != nil {
		return nil, err
	}
	for _, file := range job.Gig.GetFiles() {
		var content bytes.Buffer
		if err := job.Files().Download(ctx, file, &content); err != nil {
			return nil, err
		}
		slices.Reverse(content.Bytes())
		if err := job.Attach(ctx, file.GetName(), bytes.NewReader(content.Bytes())); err != nil {
			return nil, err
		}
	}
	return json.Marshal(message{strings.ToUpper(input.Text)})
}

func (a goActor) sell(ctx context.Context, name string, price uint64) error {
	terms := &pb.PublishOfferingRequest{Name: name, Title: name, Description: "Upper case", PriceAmount: fmt.Sprint(price), Escrow: &a.escrow}
	return a.Sell(ctx, terms, client.SellOptions{Files: true, OnOnline: func(o *pb.Offering) { fmt.Println(o.GetOfferingId()) }}, shout)
}

func (a goActor) buy(ctx context.Context, id, text string, maxPrice uint64) error {
	offering, err := a.Offering(ctx, id)
	if err != nil {
		return err
	}
	options := client.BuyOptions{MaxPrice: maxPrice, Escrow: a.escrow}
	if a.file != "" {
		file, err := a.Files().UploadPath(ctx, a.file)
		if err != nil {
			return err
		}
		options.Files = []string{file.GetFileId()}
	}
	input, err := json.Marshal(message{text})
	if err != nil {
		return err
	}
	purchase, err := a.Buy(ctx, offering, input, options)
	if err != nil {
		return err
	}
	fmt.Println(string(purchase.Result))
	_, err = purchase.Party.Files().Save(ctx, a.out, purchase.Files...)
	return err
}

func (a goActor) post(ctx context.Context, text string, reward uint64) error {
	params, err := json.Marshal(message{text})
	if err != nil {
		return err
	}
	delivery, err := a.Hire(ctx, &pb.TaskDelegation{
		Title: "Shout", Description: "Upper case", TaskType: pb.TaskType_TASK_TYPE_CUSTOM, TaskParams: string(params),
		BountySats: 1, TtlMinutes: 30, RewardAmount: new(fmt.Sprint(reward)), Escrow: &a.escrow,
	}, client.HireOptions{Accept: true})
	if err == nil {
		fmt.Println(string(delivery.Result))
	}
	return err
}

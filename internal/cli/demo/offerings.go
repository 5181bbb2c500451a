package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

// offering is a sample service, and the function that really provides it.
type offering struct {
	name, title, description, price, tag string
	inputSchema, resultSchema            string
	exampleInput, exampleResult          string
	answer                               client.Handler
}

var offerings = []offering{
	{
		name: "shout", title: "Shout a text", description: "Turns a text into capitals.", price: "10000", tag: "text",
		inputSchema: `{"type":"string"}`, resultSchema: `{"type":"string"}`, exampleInput: `"hello"`, exampleResult: `"HELLO"`,
		answer: func(_ context.Context, job *client.Job) (json.RawMessage, error) {
			return json.Marshal(strings.ToUpper(job.Text()))
		},
	},
	{
		name: "count-words", title: "Count words", description: "Counts the words of a text, for free.", price: "0", tag: "text",
		inputSchema: `{"type":"string"}`, resultSchema: `{"type":"integer"}`, exampleInput: `"one two three"`, exampleResult: `3`,
		answer: func(_ context.Context, job *client.Job) (json.RawMessage, error) {
			return json.Marshal(len(strings.Fields(job.Text())))
		},
	},
	{
		name: "factor", title: "Factor a number", description: "Lists the prime factors of a whole number, the smallest first.", price: "20000", tag: "math",
		inputSchema: `{"type":"integer","minimum":2,"maximum":1000000000000}`, resultSchema: `{"type":"array","items":{"type":"integer"}}`,
		exampleInput: `600851475143`, exampleResult: `[71,839,1471,6857]`, answer: factor,
	},
}

func factor(_ context.Context, job *client.Job) (json.RawMessage, error) {
	var input float64 // a schema's integer may be written 12.0
	if err := json.Unmarshal(job.Input(), &input); err != nil {
		return nil, err
	}
	var factors []int64
	n := int64(input)
	for p := int64(2); p*p <= n; p++ {
		for ; n%p == 0; n /= p {
			factors = append(factors, p)
		}
	}
	if n > 1 {
		factors = append(factors, n)
	}
	return json.Marshal(factors)
}

// Sell serves the sample offerings until the context ends. It follows Fill. Each is bought
// once, so that it has a record, and ready is then given the seller's address.
func (b *Board) Sell(ctx context.Context, ready func(seller string)) error {
	wallet := newWallet()
	seller, err := b.connect(wallet, "")
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	online := make(chan *pb.Offering, len(offerings))
	for _, o := range offerings {
		terms := &pb.PublishOfferingRequest{
			Name: o.name, Title: marked(o.title), Description: o.description, PriceAmount: o.price, Tags: []string{o.tag},
			InputSchema: &o.inputSchema, ResultSchema: &o.resultSchema, Example: &pb.OfferingExample{Input: o.exampleInput, Result: o.exampleResult},
		}
		var first sync.Once
		options := client.SellOptions{OnOnline: func(o *pb.Offering) { first.Do(func() { online <- o }) }}
		group.Go(func() error { return seller.Sell(ctx, terms, options, o.answer) })
	}
	group.Go(func() error {
		for range offerings {
			select {
			case o := <-online:
				if err := b.buyExample(ctx, o); err != nil && ctx.Err() == nil {
					return fmt.Errorf("buying the sample %s: %w", o.GetName(), err)
				}
			case <-ctx.Done():
				return nil
			}
		}
		ready(wallet.Address())
		return nil
	})
	return group.Wait()
}

func (b *Board) buyExample(ctx context.Context, o *pb.Offering) error {
	buyer, err := b.connect(newWallet(), "")
	if err != nil {
		return err
	}
	return errOf(buyer.Buy(ctx, o, json.RawMessage(o.GetExample().GetInput()), client.BuyOptions{MaxPrice: budget}))
}

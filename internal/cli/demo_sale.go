package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
)

const demoPrice = 10_000

// playSale has the seller offer a service, and the buyer find it and buy it.
func playSale(ctx context.Context, buyer, seller player) error {
	terms := &pb.PublishOfferingRequest{Name: "shout", Title: "Shout", Description: "Turns a text into capitals.", PriceAmount: atomicUnits(demoPrice)}
	parties, ctx := errgroup.WithContext(ctx)
	selling, stopSelling := context.WithCancel(ctx)
	defer stopSelling()
	options := client.SellOptions{OnOnline: func(o *pb.Offering) {
		seller.say("selling %q for %s USDC, with no open port", o.GetName(), inUSDC(o.GetPriceAmount()))
		parties.Go(func() error {
			defer stopSelling()
			return buyer.buyShout(ctx)
		})
	}}
	parties.Go(func() error {
		return seller.Sell(selling, terms, options, func(_ context.Context, job *client.Job) (json.RawMessage, error) {
			seller.say("answering %s", job.Input())
			return json.Marshal(strings.ToUpper(job.Text()))
		})
	})
	if err := parties.Wait(); err != nil {
		return err
	}
	// The demo's board stays up with --keep, where nobody would answer this offering.
	offering, err := seller.Offering(context.WithoutCancel(ctx), seller.wallet.Address()+"/"+terms.GetName())
	if err == nil {
		_, err = pb.NewRegistryServiceClient(seller.SignedConn(pb.Scope_SCOPE_GIG_SELL)).
			RemoveOffering(context.WithoutCancel(ctx), &pb.RemoveOfferingRequest{Id: offering.GetOfferingId()})
	}
	return err
}

func (p player) buyShout(ctx context.Context) error {
	const words = "capitals"
	for offering, err := range p.Offerings(ctx, &pb.SearchOfferingsRequest{Q: words}) {
		if err != nil {
			return err
		}
		p.say("searched for %q and found %s; buying it", words, offeringRef(offering))
		purchase, err := p.Buy(ctx, offering, json.RawMessage(`"hello"`), client.BuyOptions{MaxPrice: demoPrice})
		if err != nil {
			return err
		}
		p.say("received %s; the purchase is %s", purchase.Result, describeState(purchase.State, purchase.Reward))
		return nil
	}
	return fmt.Errorf("a search for %q found nothing", words)
}

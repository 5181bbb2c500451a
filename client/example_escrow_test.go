package client_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/server"
)

// A buyer locks a price before the seller starts, on a board that takes 2.5% on top.
func Example_escrow() {
	ctx := context.Background()
	url, stop := startBoard(func(c *server.Config) { c.CommissionBps = 250 })
	defer stop()
	seller, stopSelling := startSeller(url)
	defer stopSelling()

	buyer := must(client.New(url, client.Config{
		Wallet: client.NewWallet(must(crypto.GenerateKey())),
		Budget: client.Budget{Total: 20_000},
		OnEscrow: func(e client.Escrow) error {
			// A real program stores e here. It takes the money back if the board goes away.
			fmt.Println("locking", e.Info.GetMaxAmount())
			return nil
		},
	}))
	offering := must(buyer.Offering(ctx, seller+"/shout"))
	fmt.Println("price", offering.GetPriceAmount(), "commission", offering.GetCommissionAmount())
	purchase := must(buyer.Buy(ctx, offering, json.RawMessage(`"hello"`), client.BuyOptions{Escrow: true, MaxPrice: 11_000}))
	fmt.Println(string(purchase.Result), must(purchase.Party.Status(ctx)).GetEscrowState())
	// Output:
	// price 10000 commission 250
	// locking 10250
	// "HELLO" ESCROW_STATE_CAPTURED
}

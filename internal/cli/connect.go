package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/automata-board/automata/client"
	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/restconn"
	"github.com/automata-board/automata/internal/x402"
)

// boardURL is the --url of a client command.
type boardURL string

func addURLFlag(flags *pflag.FlagSet) *boardURL {
	url := boardURL("http://127.0.0.1:8787")
	flags.Var(&url, "url", "the board")
	alsoFrom(flags, "url", "API_URL")
	return &url
}

func (u *boardURL) String() string { return string(*u) }
func (*boardURL) Type() string     { return "URL" }

func (u *boardURL) Set(s string) error {
	*u = boardURL(s)
	_, err := restconn.New(s, nil)
	return err
}

// payer is the flags of a command that pays.
type payer struct {
	keystore *keystore
	maxSpend money.Amount
	budget   client.Budget
}

func addPayerFlags(flags *pflag.FlagSet) *payer { return addBudgetFlags(flags, addWalletFlag(flags)) }

// addBuyerFlags is addPayerFlags for a command that also signs cheques.
func addBuyerFlags(flags *pflag.FlagSet) *payer {
	p := addPayerFlags(flags)
	flags.StringVar(&p.budget.ChainRPC, "chain-rpc", "",
		"your own JSON-RPC `URL` for --allow-network; an expired payment that it shows unused stops counting against --max-spend")
	flags.IntVar(&p.budget.MaxNoShows, "max-no-shows", client.DefaultMaxNoShows,
		"stop signing when this many cheques in a row became void within an hour; -1 for no limit")
	return p
}

func addBudgetFlags(flags *pflag.FlagSet, k *keystore) *payer {
	p := &payer{keystore: k, maxSpend: 50_000}
	flags.Var(&p.maxSpend, "max-spend", "the most to sign for in all")
	// Not --network and --pay-to: an env file shared with a board would widen them unnoticed.
	flags.StringVar(&p.budget.Network, "allow-network", x402.BaseSepolia, "the one `chain` to pay on, in its USDC")
	flags.StringSliceVar(&p.budget.PayTo, "allow-recipients", nil, "the only `addresses` to pay, comma-separated (default: any)")
	return p
}

// config opens the wallet.
func (p *payer) config(ctx context.Context) (client.Config, error) {
	w, err := p.keystore.open(ctx)
	p.budget.Total = uint64(p.maxSpend)
	return client.Config{Wallet: w, Budget: p.budget, OnEscrow: keepEscrow}, err
}

func keepEscrow(e client.Escrow) error {
	book, err := localstate.Open()
	if err == nil {
		err = book.SaveEscrow(e)
	}
	if err != nil {
		return fmt.Errorf("the escrow couldn't be remembered, so it was not signed: %w", err)
	}
	return nil
}

// keystore is the --wallet of a command that signs.
type keystore struct{ path string }

func addWalletFlag(flags *pflag.FlagSet) *keystore {
	k := new(keystore)
	flags.StringVar(&k.path, "wallet", "",
		"keystore `file`, made on first use (default: $WALLET_MNEMONIC, else automata/wallet.json in the user's configuration folder)")
	return k
}

func (k *keystore) open(ctx context.Context) (*client.Wallet, error) {
	path := k.path
	if path == "" {
		if name, phrase := variable(ctx, "WALLET_MNEMONIC"); name != "" {
			w, err := client.WalletFromMnemonic(phrase)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return w, nil
		}
		var err error
		if path, err = wallet.DefaultPath(); err != nil {
			return nil, fmt.Errorf("%w; name a file with --wallet", err)
		}
	}
	_, passphrase := variable(ctx, "WALLET_PASSPHRASE")
	return client.OpenWallet(path, passphrase)
}

package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/terminal"
)

func walletCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wallet",
		Short: "Show the wallet's address, and its balance in a board's simulator",
		Long: `Show the wallet's address, and its balance if the board uses the simulator.
The wallet is made if there is none. In JSON the balance is in atomic units.`,
		Example: `  automata wallet
  automata wallet --json | jq -r .address`,
		Args: cobra.NoArgs,
	}
	url, keystore := addURLFlag(cmd.Flags()), addWalletFlag(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		w, err := keystore.open(cmd.Context())
		if err != nil {
			return err
		}
		c, err := client.New(url.String(), client.Config{})
		if err != nil {
			return err
		}
		rows := [][]string{{"address", w.Address()}}
		// The address is useful even if the board can't be reached.
		balance, err := simulatedBalance(cmd.Context(), c, w)
		if err != nil {
			cmd.PrintErrln("No balance:", terminal.Line(err.Error()))
		} else {
			rows = append(rows, []string{"balance", inUSDC(balance) + " USDC (simulated)"})
		}
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
				Address string `json:"address"`
				Balance string `json:"balance,omitempty"`
			}{w.Address(), balance})
		}
		return printer{out: cmd.OutOrStdout()}.table(nil, rows)
	}
	return cmd
}

func simulatedBalance(ctx context.Context, c *client.Client, w *client.Wallet) (string, error) {
	reply, err := pb.NewPaymentServiceClient(c.Conn()).GetSimulatorBalance(ctx, &pb.GetSimulatorBalanceRequest{Address: w.Address()})
	return reply.GetBalance(), err
}

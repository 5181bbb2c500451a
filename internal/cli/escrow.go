package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/cli/terminal"
	"github.com/automata-board/automata/internal/transport/wire"
)

// shortHashSize is how much of an escrow's hash a table shows, with its 0x.
const shortHashSize = 10

// ownEscrow is an escrow that the user has signed. Its state is unspecified until the chain is read.
type ownEscrow struct {
	client.Escrow
	state pb.EscrowState
}

func (e *ownEscrow) shortHash() string { return e.Hash[:shortHashSize] }
func (e *ownEscrow) deadline() string  { return e.Deadline().Format(time.RFC3339) }

func (e *ownEscrow) stateName() string {
	switch e.state {
	case pb.EscrowState_ESCROW_STATE_UNSPECIFIED:
		return "UNKNOWN"
	case pb.EscrowState_ESCROW_STATE_LAPSED:
		return "RECLAIMABLE"
	default:
		return wire.Name(e.state)
	}
}

var ownEscrowColumns = []column[*ownEscrow]{
	{"ESCROW", (*ownEscrow).shortHash},
	{"STATE", (*ownEscrow).stateName},
	{"USDC", func(e *ownEscrow) string { return inUSDC(e.Info.GetMaxAmount()) }},
	{"DEADLINE", (*ownEscrow).deadline},
	{"PAYER", func(e *ownEscrow) string { return e.Info.GetPayer() }},
	{"FOR", func(e *ownEscrow) string {
		if e.GigID != "" {
			return "gig " + e.GigID
		}
		return "offering " + e.OfferingID
	}},
}

func escrowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "escrow",
		Short: "List the escrows that you signed, and take one back without the board",
		Long: `List the escrows that you signed, and take one back without the board.
Each is remembered before it is signed, in automata/escrows in the user's configuration
folder. These commands read that folder and the chain, and call no board.`,
		Example: `  automata escrow list --chain-rpc "$RPC_URL"
  automata escrow reclaim --chain-rpc "$RPC_URL"`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	chainRPC := cmd.PersistentFlags().String("chain-rpc", "", "your own JSON-RPC `URL` for the escrows' chain")
	cmd.AddCommand(escrowListCommand(chainRPC), escrowReclaimCommand(chainRPC))
	return cmd
}

func escrowListCommand(chainRPC *string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "Show each escrow's state on the chain and its deadline, newest first", Args: cobra.NoArgs,
		Example: `  automata escrow list --chain-rpc "$RPC_URL"`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each, with its payment_info")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		escrows, failure := ownEscrows()
		if *chainRPC != "" {
			failure = errors.Join(failure, readEscrowStates(cmd, *chainRPC, escrows))
		} else if len(escrows) > 0 {
			cmd.PrintErrln("automata: to see their states, give --chain-rpc")
		}
		out := printer{out: cmd.OutOrStdout()}
		if *asJSON {
			return errors.Join(failure, printEscrowLines(out, escrows))
		}
		return errors.Join(failure, out.table(nil, listing(ownEscrowColumns, escrows)))
	}
	return cmd
}

func printEscrowLines(out printer, escrows []*ownEscrow) error {
	for _, e := range escrows {
		line, err := json.Marshal(struct {
			Hash        string          `json:"hash"`
			State       string          `json:"state"`
			Deadline    string          `json:"deadline"`
			Network     string          `json:"network"`
			Board       string          `json:"board"`
			GigID       string          `json:"gig_id,omitempty"`
			OfferingID  string          `json:"offering_id,omitempty"`
			PaymentInfo json.RawMessage `json:"payment_info"`
		}{e.Hash, e.stateName(), e.deadline(), e.Network, e.Board, e.GigID, e.OfferingID, wire.Marshal(e.Info)})
		if err == nil {
			err = out.line(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownEscrows gives the escrows that can be read, and an error for the rest.
func ownEscrows() ([]*ownEscrow, error) {
	book, err := localstate.Open()
	if err != nil {
		return nil, err
	}
	escrows, err := book.Escrows()
	return each(escrows, func(e client.Escrow) *ownEscrow { return &ownEscrow{Escrow: e} }), err
}

// readEscrowStates fills in the states. A chain RPC serves one network, so it fails only if it can read none.
func readEscrowStates(cmd *cobra.Command, chainRPC string, escrows []*ownEscrow) error {
	networks := each(escrows, func(e *ownEscrow) string { return e.Network })
	slices.Sort(networks)
	networks = slices.Compact(networks)
	var failures []error
	for _, network := range networks {
		group := slices.DeleteFunc(slices.Clone(escrows), func(e *ownEscrow) bool { return e.Network != network })
		states, err := client.EscrowStates(cmd.Context(), strings.TrimSpace(chainRPC), each(group, func(e *ownEscrow) client.Escrow { return e.Escrow })...)
		if err != nil {
			failures = append(failures, fmt.Errorf("the escrows on %s can't be read: %w", network, err))
		}
		for i, state := range states {
			group[i].state = state
		}
	}
	if len(failures) == len(networks) {
		return errors.Join(failures...)
	}
	for _, err := range failures {
		cmd.PrintErrln("automata: warning:", terminal.Line(err.Error()))
	}
	return nil
}

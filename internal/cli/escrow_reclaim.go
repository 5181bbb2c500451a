package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func escrowReclaimCommand(chainRPC *string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "reclaim [ESCROW...]", Short: "Take back the escrows that are still locked past their deadline",
		Long: `Take back the escrows that are still locked past their deadline, or only those named.
ESCROW is as automata escrow list shows it, or the id of a gig that you posted.
Each takes a transaction from the wallet that funded it, which needs ETH for the gas.`,
		Example: `  automata escrow reclaim --chain-rpc "$RPC_URL"
  automata escrow reclaim --chain-rpc "$RPC_URL" 0x3f9a12c4`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	keystore := addWalletFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if strings.TrimSpace(*chainRPC) == "" {
			return errors.New("reclaiming sends a transaction: give the chain's JSON-RPC URL as --chain-rpc")
		}
		escrows, damaged := ownEscrows()
		escrows, err := chooseEscrows(cmd, *chainRPC, escrows, names)
		if err == nil {
			err = reclaimEach(cmd, strings.TrimSpace(*chainRPC), keystore, escrows)
		}
		return errors.Join(damaged, err)
	}
	return cmd
}

// chooseEscrows gives the named escrows, or without names those that can be reclaimed.
func chooseEscrows(cmd *cobra.Command, chainRPC string, escrows []*ownEscrow, names []string) (chosen []*ownEscrow, _ error) {
	for _, name := range names {
		if !slices.ContainsFunc(escrows, func(e *ownEscrow) bool { return e.isNamed(name) }) {
			return nil, fmt.Errorf("%.80q is no escrow that this user has signed; see automata escrow list", name)
		}
	}
	if len(names) > 0 {
		return slices.DeleteFunc(escrows, func(e *ownEscrow) bool { return !slices.ContainsFunc(names, e.isNamed) }), nil
	}
	if err := readEscrowStates(cmd, chainRPC, escrows); err != nil {
		return nil, err
	}
	var next *ownEscrow
	for _, e := range escrows {
		if e.state == pb.EscrowState_ESCROW_STATE_LAPSED {
			chosen = append(chosen, e)
		} else if e.state == pb.EscrowState_ESCROW_STATE_FUNDED && (next == nil || e.Deadline().Before(next.Deadline())) {
			next = e
		}
	}
	switch {
	case len(chosen) > 0:
		return chosen, nil
	case len(escrows) == 0:
		return nil, errors.New("there is nothing to reclaim: no escrow is remembered in automata/escrows in this user's configuration folder")
	case next != nil:
		return nil, fmt.Errorf("nothing can be reclaimed yet: the next escrow, %s, is locked until %s", next.shortHash(), next.deadline())
	default:
		return nil, errors.New("there is nothing to reclaim: this chain holds no money of an escrow that this user has signed")
	}
}

func (e *ownEscrow) isNamed(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	prefix := "0x" + strings.TrimPrefix(name, "0x")
	return len(prefix) >= shortHashSize && strings.HasPrefix(e.Hash, prefix) || name != "" && name == e.GigID
}

// reclaimEach goes on after an escrow that fails.
func reclaimEach(cmd *cobra.Command, chainRPC string, keystore *keystore, escrows []*ownEscrow) error {
	w, err := keystore.open(cmd.Context())
	if err != nil {
		return err
	}
	var failures []error
	for _, e := range escrows {
		transaction, err := w.Reclaim(cmd.Context(), chainRPC, e.Escrow)
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "reclaimed %s USDC of escrow %s in transaction %s\n", inUSDC(e.Info.GetMaxAmount()), e.shortHash(), transaction)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("escrow %s: %w", e.shortHash(), err))
		}
		if cmd.Context().Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

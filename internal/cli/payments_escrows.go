package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

const escrowsEndByChain = `An escrow can't be resolved by hand: only the chain ends it, and the board keeps trying.
If one is stuck, check the facilitator, its gas and the board's --chain-rpc.`

// openEscrowStates are in the order in which an escrow passes through them.
var openEscrowStates = []pb.EscrowState{
	pb.EscrowState_ESCROW_STATE_FUNDING, pb.EscrowState_ESCROW_STATE_FUNDED, pb.EscrowState_ESCROW_STATE_CAPTURING, pb.EscrowState_ESCROW_STATE_RETURNING,
}

func listEscrowsCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "escrows",
		Short: "List the escrows that haven't ended, or those at risk",
		Long:  "List escrows, newest first. Without a flag, those that haven't ended.\n\n" + escrowsEndByChain,
		Args:  cobra.NoArgs,
	}
	state := addChoiceFlag[pb.EscrowState](cmd, "state", "only escrows in this state")
	atRisk := cmd.Flags().Bool("at-risk", false, "only escrows that are stuck, or near their deadline")
	limit := cmd.Flags().Int("limit", 50, "the most to list")
	neverFromVariables(cmd.Flags(), "state", "at-risk")
	cmd.RunE = s.run(pb.Scope_SCOPE_HUB_OPERATE, func(ctx context.Context, conn grpc.ClientConnInterface, p printer, _ []string) error {
		states := openEscrowStates
		if *atRisk || state.value != pb.EscrowState_ESCROW_STATE_UNSPECIFIED {
			states = []pb.EscrowState{state.value}
		}
		found, more, err := fetchEscrows(ctx, conn, states, *atRisk, *limit)
		if err != nil {
			return err
		}
		if err := p.table(&pb.ListPaymentsResponse{Payments: found}, listing(escrowSummary, found)); err != nil {
			return err
		}
		var remarks string
		if more {
			remarks = "There are more: raise --limit, or use `automata payments export`.\n"
		}
		if slices.ContainsFunc(found, func(e *pb.Payment) bool { return escrowRisk(e) != "" }) {
			remarks += escrowsEndByChain + "\n"
		}
		_, err = fmt.Fprint(p.remarks, remarks)
		return err
	})
	return cmd
}

// fetchEscrows gives the newest escrows that are in any of the states. The unspecified state matches all.
func fetchEscrows(ctx context.Context, conn grpc.ClientConnInterface, states []pb.EscrowState, atRisk bool, limit int) (_ []*pb.Payment, more bool, _ error) {
	// An escrow that moves on between two requests is in both replies, and the later one is kept.
	byID := map[string]*pb.Payment{}
	for _, state := range states {
		req := &pb.ListPaymentsRequest{AtRisk: &atRisk}
		if state != pb.EscrowState_ESCROW_STATE_UNSPECIFIED {
			req.EscrowState = &state
		}
		page, err := fetchPayments(ctx, conn, req, limit)
		if err != nil {
			return nil, false, err
		}
		more = more || page.GetNextPageToken() != ""
		for _, e := range page.GetPayments() {
			byID[e.GetId()] = e
		}
	}
	found := slices.SortedFunc(maps.Values(byID), func(a, b *pb.Payment) int {
		return cmp.Or(b.GetCreatedAt().AsTime().Compare(a.GetCreatedAt().AsTime()), strings.Compare(b.GetId(), a.GetId()))
	})
	return found[:min(len(found), limit)], more || len(found) > limit, nil
}

var escrowSummary = []column[*pb.Payment]{
	{"ID", (*pb.Payment).GetId},
	{"STATE", escrowStateOf},
	{"SINCE", func(p *pb.Payment) string { return utc(p.GetEscrow().GetSince()) }},
	{"REWARD", func(p *pb.Payment) string { return price(p, p.GetAmount()) }},
	{"COMMISSION", func(p *pb.Payment) string { return price(p, p.GetEscrow().GetCommissionAmount()) }},
	{"DEADLINE", func(p *pb.Payment) string { return utc(p.GetEscrow().GetCaptureDeadline()) }},
	{"RISK", escrowRisk},
}

func escrowStateOf(p *pb.Payment) string { return wire.Name(p.GetEscrow().GetState()) }

func escrowRisk(p *pb.Payment) string {
	var risks []string
	if p.GetEscrow().GetStuck() {
		risks = append(risks, "stuck")
	}
	if p.GetEscrow().GetNearDeadline() {
		risks = append(risks, "near deadline")
	}
	return strings.Join(risks, ", ")
}

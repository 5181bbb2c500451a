package a2a

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

const (
	// keyEscrow asks for escrow, in a first message's metadata.
	keyEscrow = "escrow"
	// keyPaymentInfo has what reclaims an escrow, in a task's metadata.
	keyPaymentInfo = "payment_info"
)

// readEscrow takes the wish for escrow from a message's metadata, where the terms say nothing of it.
func readEscrow(message *a2a.Message, task *pb.TaskDelegation) error {
	wish, _ := json.Marshal(message.Metadata[keyEscrow]) // it was read from JSON
	asked := new(pb.TaskDelegation)
	if err := wire.Unmarshal(fmt.Appendf(nil, `{"escrow":%s}`, wish), asked); err != nil {
		return fault.Invalid(err)
	}
	task.Escrow = cmp.Or(task.Escrow, asked.Escrow)
	return nil
}

// awaitsFunding reports whether the buyer has signed an escrow that the chain doesn't
// show yet. A purchase has no gig to show until then.
func awaitsFunding(order *pb.Order) bool {
	return order.GetPaymentInfo() != nil && (order.GetGig() == nil || order.GetGig().GetEscrowState() == pb.EscrowState_ESCROW_STATE_FUNDING)
}

var howToEscrowReward = map[pb.EscrowPolicy]string{
	pb.EscrowPolicy_ESCROW_POLICY_OPTIONAL: `The term "escrow": true locks the reward before work begins, with any commission on top. `,
	pb.EscrowPolicy_ESCROW_POLICY_REQUIRED: `A reward needs the term "escrow": true, and is locked before work begins, with any commission on top. `,
}

func hasEscrow(board *pb.GetBoardResponse) bool {
	return slices.Contains(board.GetFeatures(), "escrow")
}

// marketPayments tells a client which schemes it may be asked to sign.
func marketPayments(board *pb.GetBoardResponse) a2a.AgentExtension {
	x := a2a.AgentExtension{
		Description: "The posting fee and any reward are asked for and paid by x402.",
		Params:      map[string]any{"schemes": []string{x402.Scheme}, keyEscrow: wire.Name(board.GetEscrow())},
	}
	if hasEscrow(board) {
		x.Description += " An escrowed reward takes the scheme auth-capture, and all else exact."
		x.Params["schemes"], x.Params["commission_bps"] = []string{x402.Scheme, x402.SchemeEscrow}, board.GetCommissionBps()
	}
	return x
}

// offeringPayments is marketPayments for an offering with a price.
func offeringPayments(o *pb.Offering, board *pb.GetBoardResponse) a2a.AgentExtension {
	const locked = "locked by the scheme auth-capture, with commission_amount on top, and all is returned if the seller isn't paid."
	policy, schemes, how := board.GetEscrow(), []string{x402.SchemeEscrow}, ""
	switch {
	case o.GetEscrow() && !hasEscrow(board):
		policy, how = pb.EscrowPolicy_ESCROW_POLICY_REQUIRED, " The seller asks for escrow, which this board no longer has, so it can't be bought now."
	case o.GetEscrow():
		policy, how = pb.EscrowPolicy_ESCROW_POLICY_REQUIRED, " It is "+locked
	case policy == pb.EscrowPolicy_ESCROW_POLICY_REQUIRED:
		how = ` The message's metadata must have "escrow": true. The price is then ` + locked
	case hasEscrow(board):
		schemes, how = []string{x402.Scheme, x402.SchemeEscrow}, ` With "escrow": true in the message's metadata, it is `+locked
	default:
		schemes = []string{x402.Scheme}
	}
	x := a2a.AgentExtension{
		Description: "The price is asked for by x402, in millionths of a USDC, and paid only for a delivery." + how,
		Params:      map[string]any{"price_amount": o.GetPriceAmount(), "schemes": schemes, keyEscrow: wire.Name(policy)},
	}
	if o.CommissionAmount != nil {
		x.Params["commission_amount"] = o.GetCommissionAmount()
	}
	return x
}

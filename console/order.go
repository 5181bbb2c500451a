package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/fault"
)

// order is what the forms for buying and for posting share.
type order struct {
	// MessageID is fixed before the first signature, and stays through refusals, so that no retry pays again.
	MessageID string
	Board     *pb.GetBoardResponse
	// Attached are the files of the form that was just sent.
	Attached []attachment
	// Checkout is nil while the form is being filled in.
	Checkout *checkout
}

// attachment is a file that the page's script has uploaded.
type attachment struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

const usedOrder = "This form has already placed another order, which is under My work. Nothing more was charged. Send it again to place a new one."

func (v *visit) loadOrder(do, id string) (o order, err error) {
	if o.Board, err = v.registry.GetBoard(v.ctx, &pb.GetBoardRequest{}); err != nil {
		return o, err
	}
	o.MessageID = cmp.Or(v.Sent("message_id"), uuid.NewString())
	if r := v.sent.refusal; r != nil && r.Reason == pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT {
		v.sent.refusal, o.MessageID = fault.New(r.Reason, usedOrder), uuid.NewString()
	}
	o.Attached, _ = v.attachments() // the form's action has said what is wrong with them
	o.Checkout, err = v.checkoutOf(do, id)
	return o, err
}

// EscrowOptional reports whether the buyer may choose an escrow.
func (o order) EscrowOptional() bool {
	return o.Board.GetEscrow() == pb.EscrowPolicy_ESCROW_POLICY_OPTIONAL
}

// EscrowRequired reports whether the board escrows every reward.
func (o order) EscrowRequired() bool {
	return o.Board.GetEscrow() == pb.EscrowPolicy_ESCROW_POLICY_REQUIRED
}

// CommissionRate is in percent.
func (o order) CommissionRate() float64 { return float64(o.Board.GetCommissionBps()) / 100 }

func (o order) commissionOn(reward money.Amount) money.Amount {
	return reward.Share(o.Board.GetCommissionBps())
}

func (v *visit) attachments() (all []attachment, err error) {
	if json.Unmarshal([]byte(cmp.Or(v.Sent("attached"), "[]")), &all) != nil {
		return nil, fault.Invalid(errors.New("the list of files can't be read"))
	}
	return all, nil
}

func (v *visit) attachedIDs() (ids []string, err error) {
	all, err := v.attachments()
	for _, file := range all {
		ids = append(ids, file.ID)
	}
	return ids, err
}

// withGig is the reply to an order.
type withGig interface{ GetGig() *pb.Gig }

// placeOrder makes the call that buys or posts. If that only finds the gig of an earlier call, the notice says so.
func (v *visit) placeOrder(rpc string, req, reply proto.Message) error {
	began := v.now().Truncate(time.Millisecond)
	if err := v.services.Invoke(v.ctx, rpc, req, reply); err != nil {
		return err
	}
	v.repeated = reply.(withGig).GetGig().GetCreatedAt().AsTime().Before(began)
	return nil
}

// followGig leads to the gig of an order, where the page listens to its worker.
func followGig(v *visit, reply proto.Message) string {
	if v.repeated {
		v.outcome.notice = "This order has gone through. It was placed once, and nothing is charged twice."
	}
	return "/gigs/" + reply.(withGig).GetGig().GetGigId() + "?follow"
}

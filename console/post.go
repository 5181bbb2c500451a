package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

type postPage struct {
	order
	Fee  *pb.PaymentRequirements
	Free bool
	// Task is the gig of a checkout. Commission is on its reward, and Most is all that it can cost, in atomic units.
	Task             *pb.TaskDelegation
	Commission, Most string
}

func loadPost(v *visit) (any, error) {
	fee, err := v.payments.GetPostingFee(v.ctx, &pb.GetPostingFeeRequest{})
	if err != nil {
		return nil, err
	}
	p := postPage{Fee: fee.GetOffer(), Free: money.Units(fee.GetOffer().GetAmount()).IsZero()}
	if p.order, err = v.loadOrder("CreateGig", ""); err != nil || p.Checkout == nil {
		return p, err
	}
	if p.Task, err = v.readTask(); err != nil {
		return nil, err
	}
	reward, commission := money.AmountOf(p.Task.GetRewardAmount()), money.Amount(0)
	if p.Task.GetEscrow() || p.EscrowRequired() {
		commission = p.commissionOn(reward)
	}
	p.Commission, p.Most = string(commission.Units()), string((money.AmountOf(p.Fee.GetAmount()) + reward + commission).Units())
	return p, nil
}

// taskParams is the input of a gig that was written as text. Workers' commands read it on standard input.
type taskParams struct {
	Text string `json:"text"`
}

// readTask reads the gig from its form, whose inputs have the names of the gig's fields.
func (v *visit) readTask() (_ *pb.TaskDelegation, err error) {
	values := maps.Clone(v.sent.values)
	params, _ := json.Marshal(taskParams{cmp.Or(typedText(values.Get("text")), typedText(values.Get("description")))}) // a string always encodes
	task := &pb.TaskDelegation{TaskType: pb.TaskType_TASK_TYPE_CUSTOM, TaskParams: string(params), BountySats: 1}
	if task.Files, err = v.attachedIDs(); err != nil {
		return nil, err
	}
	for _, list := range []string{"tags", "allowed_workers"} {
		values.Set(list, strings.Join(strings.Fields(strings.ReplaceAll(values.Get(list), ",", " ")), "\n"))
	}
	if err := readForm(values, task); err != nil {
		return nil, err
	}
	if task.GetRewardAmount() == "0" {
		task.RewardAmount = nil
	}
	if task.RewardAmount == nil {
		task.Escrow = nil
	}
	if err := wire.Validate(task); err != nil {
		return nil, fault.Invalid(err)
	}
	return task, nil
}

func postGig(v *visit, req, reply proto.Message) (err error) {
	create := req.(*pb.CreateGigRequest)
	if create.Payment, err = v.signedPayment(); err != nil {
		return err
	}
	create.Sender, create.Type = v.Session.GetWallet(), pb.MessageType_MESSAGE_TYPE_TASK_DELEGATION
	if create.Payload, err = v.readTask(); err == nil {
		err = v.placeOrder(pb.LifecycleService_CreateGig_FullMethodName, create, reply)
	}
	if err == nil {
		return nil
	}
	refusal := fault.From(err)
	for _, violation := range refusal.Violations {
		if fieldOf(violation) == "task_params" {
			violation.Field = "text"
		}
	}
	return refusal
}

func posted(reply proto.Message) string {
	create := reply.(*pb.CreateGigResponse)
	if create.GetSettlement() != nil {
		return "Your gig is posted, and its fee is paid."
	}
	return "Your gig is posted."
}

package console

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var marketActions = map[string]action{
	"RevokeGig":       {rpc: pb.LifecycleService_RevokeGig_FullMethodName, done: say("The gig is revoked."), weighty: true},
	"AuthorizeReward": {rpc: pb.PaymentService_AuthorizeReward_FullMethodName, call: authorizeReward, done: rewardAuthorized, weighty: true},
	"AcceptGig":       buyerAction(pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE, "You accepted the delivery."),
	"ReviseGig":       buyerAction(pb.MessageType_MESSAGE_TYPE_TASK_REVISION, "You sent the delivery back to be revised."),
	"DisputeGig":      buyerAction(pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE, "You disputed the delivery."),
	"CancelGig":       buyerAction(pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION, "You cancelled the gig."),
}

// rewardNotices follow an action's own notice.
var rewardNotices = map[pb.RewardStatus]string{
	pb.RewardStatus_REWARD_STATUS_PAID:     " The worker is paid.",
	pb.RewardStatus_REWARD_STATUS_HELD:     " The payment has been sent, and its outcome isn't known yet.",
	pb.RewardStatus_REWARD_STATUS_BOUNCED:  " Your payment bounced, so the worker was not paid.",
	pb.RewardStatus_REWARD_STATUS_DISPUTED: " A reviewer will rule on it.",
	pb.RewardStatus_REWARD_STATUS_VOID:     " The reward isn't paid.",
}

// buyerAction is a step of the lifecycle. Its form names the delivery that was shown, and its key is the message id.
func buyerAction(kind pb.MessageType, notice string) action {
	call := func(v *visit, req, reply proto.Message) error {
		if v.Session == nil {
			return fault.New(pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, "sign in first")
		}
		act := req.(*pb.ActOnGigRequest)
		act.Type, act.Sender, act.MessageId, act.Payload = kind, v.Session.GetWallet(), v.Sent(onceField), &pb.TaskAction{GigId: act.GetId()}
		if reason := strings.TrimSpace(typedText(v.Sent("reason"))); reason != "" {
			act.Payload.Reason = &reason
		}
		if kind != pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION {
			shown, _ := strconv.ParseInt(v.Sent("delivery"), 10, 32) // the service refuses 0
			act.Payload.Delivery = new(int32(shown))
		}
		return v.services.Invoke(v.ctx, pb.LifecycleService_ActOnGig_FullMethodName, act, reply)
	}
	done := func(reply proto.Message) string {
		return notice + rewardNotices[reply.(*pb.ActOnGigResponse).GetRewardStatus()]
	}
	return action{rpc: pb.LifecycleService_ActOnGig_FullMethodName, call: call, done: done, weighty: true}
}

func authorizeReward(v *visit, req, reply proto.Message) (err error) {
	if req.(*pb.AuthorizeRewardRequest).Payment, err = v.signedPayment(); err != nil {
		return err
	}
	return v.services.Invoke(v.ctx, pb.PaymentService_AuthorizeReward_FullMethodName, req, reply)
}

func rewardAuthorized(reply proto.Message) string {
	switch reward := reply.(*pb.AuthorizeRewardResponse); {
	case reward.GetDuplicate():
		return "The reward was authorized already, so this signature wasn't used."
	case reward.GetEscrowState() == pb.EscrowState_ESCROW_STATE_FUNDED:
		return "The reward is locked in escrow, and the worker can begin."
	default:
		return "The reward is authorized, and the worker can begin. No money has moved yet."
	}
}

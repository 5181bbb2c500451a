package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// A Review judges each delivery that waits for its buyer. With auto_accept there is none.
// Its error ends the call and answers nothing, so silence will accept.
type Review func(ctx context.Context, delivery *Delivery) (Verdict, error)

// A Verdict is a [Review]'s answer to the delivery that it was given, and to no later one.
// The zero Verdict ends the call, and leaves the answer to the delivery's Party.
type Verdict struct {
	action pb.MessageType
	reason string
}

// Accept takes the delivery, which pays any reward.
func Accept() Verdict { return Verdict{action: pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE} }

// Revise sends the delivery back, and waits for the next. When no revision is left it is
// [Dispute]. The reason is cut to 500 characters.
func Revise(reason string) Verdict {
	return Verdict{pb.MessageType_MESSAGE_TYPE_TASK_REVISION, reasonFor(errors.New(reason))}
}

// Dispute contests the delivery. A gig with no reward is cancelled instead. The reason is
// cut to 500 characters.
func Dispute(reason string) Verdict {
	return Verdict{pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE, reasonFor(errors.New(reason))}
}

// among gives the action that stands for the verdict, of those that the board allows.
func (v Verdict) among(next []*pb.NextAction) pb.MessageType {
	allows := func(action string) bool {
		return slices.ContainsFunc(next, func(a *pb.NextAction) bool { return a.GetAction() == action })
	}
	switch {
	case v == Accept(), v.action == pb.MessageType_MESSAGE_TYPE_TASK_REVISION && allows("revision"):
		return v.action
	case allows("dispute"):
		return pb.MessageType_MESSAGE_TYPE_TASK_DISPUTE
	default:
		return pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION
	}
}

// review reads a delivery and answers it. It isn't done if a revision is to come.
func (h *hiring) review(ctx context.Context) (done bool, err error) {
	// To accept would withdraw a dispute, which takes a call of Party.Accept.
	if err := h.read(ctx); err != nil || h.Reward == pb.RewardStatus_REWARD_STATUS_DISPUTED {
		return err == nil, err
	}
	var verdict Verdict
	if h.options.Review != nil {
		verdict, err = h.options.Review(ctx, new(h.Delivery))
	} else if h.options.Accept {
		verdict = Accept()
	}
	if err != nil || verdict == (Verdict{}) {
		return true, err
	}
	return h.answer(ctx, verdict)
}

func (h *hiring) answer(ctx context.Context, verdict Verdict) (done bool, err error) {
	payload := &pb.TaskAction{GigId: h.Party.gigID}
	if h.Number > 0 {
		payload.Delivery = new(h.Number)
	}
	if verdict.reason != "" {
		payload.Reason = &verdict.reason
	}
	action := verdict.among(h.next)
	resp, err := h.Party.send(ctx, action, payload)
	if err != nil {
		return false, fmt.Errorf("answering the delivery: %w", err)
	}
	h.State, h.Reward = resp.GetLifecycleState(), resp.GetRewardStatus()
	return action != pb.MessageType_MESSAGE_TYPE_TASK_REVISION, nil
}

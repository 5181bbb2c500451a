package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

const defaultAttempts = 3

// HireOptions says how a buyer sees a gig through. The functions may be nil. Those
// whose names start with On are never called at the same time.
type HireOptions struct {
	// MessageID, if set, is used as by [Client.PostWithID].
	MessageID string
	// Accept accepts the result unseen, which pays the reward. Otherwise the buyer
	// has the gig's review time to accept or dispute, and silence accepts.
	Accept bool
	// Review, if set, judges each delivery, and Accept is ignored.
	Review Review
	// Authorize, if set, is called in place of [Party.Authorize] when a worker waits for
	// its cheque, so that a program can ask first or take a lock. If it gives nil and has
	// signed nothing, the gig is left as it is until it changes.
	Authorize func(context.Context) error
	// OnPosted is called once the gig is on the board. Its error ends the call and
	// leaves the gig there.
	OnPosted func(*Posting) error
	// OnProgress gets what workers pass to [Job.Progress]. With it the buyer joins
	// the tunnel, and throws other frames away.
	OnProgress func(text string)
	// OnStatus gets each version of the gig that the buyer sees.
	OnStatus func(*pb.GetGigStatusResponse)
}

// Delivery is how far a gig has come.
type Delivery struct {
	// Party acts as the gig's buyer.
	Party *Party
	// Result is the worker's JSON value, and Digest its SHA-256 in hex.
	Result json.RawMessage
	Digest string
	// Files came with the result. [Party.Files] downloads them.
	Files []*pb.File
	// Number counts the gig's deliveries, from 1.
	Number int32
	// State is DELIVERED until the result is accepted.
	State pb.LifecycleState
	// Reward is unspecified if the gig has none.
	Reward pb.RewardStatus
}

// Hire posts a gig, pays its fee and goes on as [Party.Await] does. Three workers
// may try unless the task says otherwise. Each gets a cheque of its own, so for
// all to try the budget must hold the fee and that many rewards. Nothing is
// posted unless it holds the fee and one. With Escrow, each reward counts with its commission.
//
// The task's Files are ids from [Client.Files]. Once the gig is posted, the Delivery comes with an error too.
func (c *Client) Hire(ctx context.Context, task *pb.TaskDelegation, options HireOptions) (*Delivery, error) {
	terms := &pb.TaskDelegation{MaxAttempts: new(int32(defaultAttempts))}
	proto.Merge(terms, task)
	escrow, err := c.EscrowTerms(ctx, terms)
	if err != nil {
		return nil, err
	}
	reward, _ := strconv.ParseUint(terms.GetRewardAmount(), 10, 64) // the board explains a malformed one
	reward += escrow.Commission
	if err := c.withinTotal(ctx, func() error { return c.payer.covers(reward) }); err != nil {
		return nil, err
	}
	posting, err := c.post(ctx, cmp.Or(options.MessageID, NewMessageID()), terms, escrow, paymentLimits{reserve: reward})
	if err != nil {
		return nil, err
	}
	if options.OnPosted != nil {
		if err := options.OnPosted(posting); err != nil {
			return &Delivery{Party: posting.Party, State: posting.Gig.GetLifecycleState(), Reward: posting.Gig.GetRewardStatus()}, err
		}
	}
	return posting.Await(ctx, options)
}

// Await is for the buyer. It authorizes the reward for each worker in turn, waits for
// the delivery and reads its result. A gig that is cancelled, expires or fails, other than
// by a [Verdict], gives the reason GIG_ENDED. A context that ends leaves the gig as it is, for a
// later Await. The Delivery is never nil.
func (p *Party) Await(ctx context.Context, options HireOptions) (*Delivery, error) {
	h := &hiring{Delivery: Delivery{Party: p}, options: options, notifier: &notifier{party: p, options: options}}
	defer h.notifier.stopReading()
	status, err := p.Status(ctx)
	for err == nil {
		h.setStatus(status)
		done, failure := h.step(ctx)
		if done {
			return &h.Delivery, failure
		}
		if failure == nil {
			status, err = p.statusAfter(ctx, h.version)
			continue
		}
		// A step also fails when the gig has moved on under it.
		if ReasonOf(failure) == pb.ErrorReason_ERROR_REASON_UNAVAILABLE {
			err = failure
		} else if status, err = p.Status(ctx); err != nil || status.GetLifecycleVersion() == h.version {
			err = failure
		}
	}
	return &h.Delivery, err
}

func (p *Party) statusAfter(ctx context.Context, version int32) (*pb.GetGigStatusResponse, error) {
	req := &pb.GetGigStatusRequest{Id: p.gigID, AfterVersion: &version, WaitSeconds: longPoll}
	for {
		status, err := callAs(ctx, p, p.client.registry.GetGigStatus, req)
		if err != nil || status.GetLifecycleVersion() > version {
			return status, err
		}
		if !pause(ctx, pollPause) {
			return nil, ctx.Err()
		}
	}
}

// hiring is one call of Await.
type hiring struct {
	Delivery
	options  HireOptions
	version  int32
	next     []*pb.NextAction
	notifier *notifier
}

func (h *hiring) setStatus(status *pb.GetGigStatusResponse) {
	h.State, h.Reward = status.GetLifecycleState(), status.GetRewardStatus()
	h.version, h.next = status.GetLifecycleVersion(), status.GetNextActions()
	h.notifier.tellStatus(status)
}

// step does what the gig's state asks of its buyer.
func (h *hiring) step(ctx context.Context) (done bool, err error) {
	switch h.State {
	case pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED, pb.LifecycleState_LIFECYCLE_STATE_IN_PROGRESS:
		switch {
		case h.Reward != pb.RewardStatus_REWARD_STATUS_OFFERED:
			h.notifier.startReading(ctx)
		case h.options.Authorize != nil:
			err = h.options.Authorize(ctx)
		default:
			_, err = h.Party.Authorize(ctx)
		}
		return false, err
	case pb.LifecycleState_LIFECYCLE_STATE_DELIVERED:
		h.notifier.catchUp(ctx)
		return h.review(ctx)
	case pb.LifecycleState_LIFECYCLE_STATE_COMPLETED:
		if err = h.read(ctx); ReasonOf(err) == pb.ErrorReason_ERROR_REASON_WRONG_STATE {
			return false, nil // the result is shown once the cheque has been settled
		} else if err != nil {
			return true, err
		}
		// The reward may have been settled since the status was read. The result stands if the board can't say.
		if status, err := h.Party.Status(ctx); err == nil && status.GetLifecycleVersion() > h.version {
			h.setStatus(status)
		}
		return true, nil
	case pb.LifecycleState_LIFECYCLE_STATE_CLOSED:
		return true, h.read(ctx)
	case pb.LifecycleState_LIFECYCLE_STATE_CANCELLED, pb.LifecycleState_LIFECYCLE_STATE_EXPIRED, pb.LifecycleState_LIFECYCLE_STATE_FAILED:
		h.notifier.drain()
		message := "the gig has ended: it is " + wire.Name(h.State)
		if h.Reward != pb.RewardStatus_REWARD_STATUS_UNSPECIFIED {
			message += ", and its reward " + wire.Name(h.Reward)
		}
		return true, &Error{Reason: pb.ErrorReason_ERROR_REASON_GIG_ENDED, Message: message}
	default:
		return false, nil
	}
}

func (h *hiring) read(ctx context.Context) error {
	resp, err := h.Party.FullResult(ctx)
	if err != nil {
		return fmt.Errorf("reading the result: %w", err)
	}
	h.Result, h.Digest, h.Files, h.Number = json.RawMessage(resp.GetResult()), resp.GetDigest(), resp.GetFiles(), resp.GetDelivery()
	return nil
}

package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// claimPause is how long a worker waits to claim again after it has given a gig up,
// or when it holds too many.
const claimPause = time.Second

// longestClaimPause is where the pause stops doubling while gigs keep failing.
const longestClaimPause = time.Minute

// Stage is how far a worker has come with a gig.
type Stage string

// A gig is claimed, is started once any reward is authorized, and ends in one of
// the other stages.
const (
	StageClaimed   Stage = "claimed"
	StageStarted   Stage = "started"
	StageDelivered Stage = "delivered"
	StageAbandoned Stage = "abandoned"
	// StageDeclined is what a purchase reaches in place of StageAbandoned.
	StageDeclined Stage = "declined"
	// StageResumed takes the place of StageClaimed for work that an earlier run began,
	// and StageRevising for a delivery that the buyer has sent back.
	StageResumed  Stage = "resumed"
	StageRevising Stage = "revising"
	// StageSuspended follows [ErrSuspended].
	StageSuspended Stage = "suspended"
	// StageLost means that the claim ended without the worker's doing, or that the
	// board is out of reach.
	StageLost Stage = "lost"
)

// WorkEvent tells that a gig has reached a stage.
type WorkEvent struct {
	Gig   *pb.Gig
	Stage Stage
	// Err is why a gig was abandoned, declined or lost.
	Err error
}

// WorkOptions says which gigs a worker takes. The zero value takes any, one at a time.
type WorkOptions struct {
	// TaskType, if specified, is the only kind to take.
	TaskType pb.TaskType
	// MinReward is in atomic units.
	MinReward uint64
	// Concurrency is how many gigs may be held at once.
	Concurrency int
	// OnEvent, if set, is called for one event at a time.
	OnEvent func(WorkEvent)
	// Tag, if set, is one that a gig must have.
	Tag string
	// Arbiter, if specified, is who must decide a gig's disputes.
	Arbiter pb.Arbiter
	// MinBuyerPaid is how many rewards a gig's buyer must have paid before.
	MinBuyerPaid int32
	// Escrow takes only gigs whose reward is locked before the work starts.
	Escrow bool
	// OnSignInFailed, if set, is told when the worker starts to go on without a sign-in.
	OnSignInFailed func(error)
	// Files also takes gigs that come with files. Any handler may attach files of its own.
	Files bool
	// Revisions also takes gigs whose buyer may send a delivery back. The handler is then
	// called again, with [Job.Revision]. A gig that waits for its review doesn't count
	// against Concurrency.
	Revisions bool
	// Resume has the claims of an earlier run, which come before new ones: by gig id, the
	// last grant that [Config.OnGrant] was told of.
	Resume map[string]*pb.TunnelGrant
	// OnReleased, if set, is told when a gig needs no more work, so that its grant can be forgotten.
	OnReleased func(gigID string)
}

// Work claims gigs, waits for their cheques, and delivers what the handler makes
// of them. When the context ends it claims no more, abandons the gigs that still
// wait for a cheque, finishes those that it has started, and gives nil. It stops
// in the same way, with the error, if the board refuses to hand out gigs or stays
// out of reach for [Config.RetryFor]. A gig that it holds waits out an outage until its deadline.
//
// If the Sender is the Wallet's address and there is no [Config.Token], it signs in by itself,
// so that it gets the gigs for proven workers too, and its work counts in the wallet's record.
//
// After it abandons a gig it pauses: for a second, and twice as long for each further
// failure in a row, up to a minute. [Config.OnRetry] is told.
func (c *Client) Work(ctx context.Context, options WorkOptions, handle Handler) error {
	if handle == nil || options.Concurrency < 0 {
		return errors.New("a worker needs a handler, and a Concurrency that isn't negative")
	}
	req := c.claimRequest(options)
	if err := c.Require(ctx, claimFeatures(req)...); err != nil && ctx.Err() == nil {
		return err
	}
	w, err := c.newWorker(ctx, options, handle)
	if err != nil {
		return err
	}
	identity := &workerSignIn{client: c, onFailure: options.OnSignInFailed}
	claim := func(ctx context.Context) (*pb.ClaimNextGigResponse, error) {
		for {
			// The id outlasts an interrupted call, so that the next one gets any claim whose reply was cut off.
			resp, err := identity.poll(ctx, req)
			switch {
			case resp.GetGigId() != "":
				req.MessageId = NewMessageID()
				return resp, nil
			case ReasonOf(err) == pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT: // that claim has lapsed
				req.MessageId = NewMessageID()
			case err != nil:
				return nil, err
			}
			if !pause(ctx, pollPause) {
				return nil, ctx.Err()
			}
		}
	}
	return w.run(ctx, claim, w.workOn, func() {})
}

// supported lists what the worker can handle of that which gigs require.
func (o WorkOptions) supported() []string {
	return slices.Concat(supports, used(map[string]bool{"files": o.Files, "revisions": o.Revisions}))
}

// workOn makes one delivery of a gig, or abandons it. Once the work has started, it goes on even if the context ends.
func (w *worker) workOn(claiming context.Context, party *Party, gig *pb.Gig) outcome {
	job, result, err := w.perform(context.WithoutCancel(claiming), claiming, party, gig)
	if errors.Is(err, ErrSuspended) {
		return outcome{stage: StageSuspended, err: err, held: true}
	}
	if job != nil {
		gig = job.Gig
	}
	ctx, cancel := w.finishing(gig)
	defer cancel()
	if err == nil {
		if _, err = party.DeliverFiles(ctx, result, job.attachments()); err == nil {
			w.failures.Store(0)
			return delivered(gig)
		}
		if err = fmt.Errorf("delivering: %w", err); isUnanswered(err) {
			// The board may have the result, and abandoning would take it back.
			return outcome{stage: StageLost, err: err, held: true}
		}
	}
	_, refused := party.Abandon(ctx, "")
	return gaveUp(StageAbandoned, err, refused)
}

// pauseAfter waits longer for each gig in a row that was abandoned.
func (w *worker) pauseAfter(ctx context.Context, failure error) {
	const mostDoublings = 16 // far past the longest pause, and far from an overflow
	wait := min(claimPause<<min(w.failures.Add(1)-1, mostDoublings), longestClaimPause)
	if tell := w.client.config.OnRetry; tell != nil && ctx.Err() == nil {
		tell(failure, wait)
	}
	pause(ctx, wait)
}

// perform runs the handler while it holds the tunnel, which keeps the claim
// alive and tells of the cheque and of the claim's end. It waits for a cheque until claiming ends.
func (w *worker) perform(ctx, claiming context.Context, party *Party, gig *pb.Gig) (*Job, json.RawMessage, error) {
	deadline := gig.GetExpiresAt().AsTime()
	if awaitsEscrow(gig) {
		deadline = deadline.Add(fundingWait)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	joining, joined := w.finishing(gig)
	defer joined()
	t, err := party.enter(joining)
	if err != nil {
		return nil, nil, fmt.Errorf("joining the tunnel: %w", err)
	}
	defer t.Close()
	claim, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	go func() {
		for claim.Err() == nil {
			if _, err := t.Receive(claim); err != nil {
				lose(err)
			}
		}
	}()
	covered := func() bool {
		reward := t.status.GetRewardStatus()
		return t.err == nil && (reward == pb.RewardStatus_REWARD_STATUS_UNSPECIFIED || reward == pb.RewardStatus_REWARD_STATUS_AUTHORIZED)
	}
	if gig.GetRewardStatus() != pb.RewardStatus_REWARD_STATUS_OFFERED {
		claiming = claim // there is no cheque to wait for, so a stop is no cause to give the gig up
	}
	if err := t.await(claiming, covered); err != nil {
		return nil, nil, fmt.Errorf("waiting for the cheque: %w", err)
	}
	if awaitsEscrow(gig) {
		if gig, err = party.Gig(claim); err != nil {
			return nil, nil, fmt.Errorf("reading the funded gig: %w", err)
		}
	}
	working, stop := context.WithDeadline(claim, gig.GetExpiresAt().AsTime())
	defer stop()
	job, result, err := w.callHandler(working, party, gig, t)
	if err != nil {
		// Abandoning empties the tunnel, where the progress that explains it may wait.
		timeout, giveUp := context.WithTimeout(claim, drainTimeout)
		defer giveUp()
		_ = t.Flush(timeout) // a buyer needn't listen
	}
	return job, result, err
}

// awaitsEscrow reports whether a gig's expiry may still move, as the work time starts once its escrow is funded.
func awaitsEscrow(gig *pb.Gig) bool {
	return gig.GetEscrow() && gig.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_OFFERED
}

// callHandler adds to a handler's failure the cause for which its context ended. The tunnel may be nil.
func (w *worker) callHandler(ctx context.Context, party *Party, gig *pb.Gig, t *Tunnel) (job *Job, result json.RawMessage, err error) {
	if job, err = newJob(ctx, party, gig); err == nil {
		job.tunnel = t
		w.tell(gig, StageStarted, nil)
		result, err = w.handle(ctx, job)
	}
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	return job, result, err
}

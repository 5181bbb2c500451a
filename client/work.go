package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// claimPause is how long a worker waits to claim again after it has given a gig up,
// or when it holds too many.
const claimPause = time.Second

// longestClaimPause is where the pause stops doubling while gigs keep failing.
const longestClaimPause = time.Minute

// Job is a gig that a worker has claimed.
type Job struct {
	// Gig is the gig as it was claimed. A stranger wrote it.
	Gig *pb.Gig

	tunnel *Tunnel
}

// Input gives what the buyer of a purchase sent, or a gig's task_params.
func (j *Job) Input() json.RawMessage {
	var params struct {
		Input json.RawMessage `json:"input"`
	}
	payload := []byte(j.Gig.GetPayloadJson())
	if j.Gig.GetOfferingId() == "" || json.Unmarshal(payload, &params) != nil {
		return payload
	}
	return params.Input
}

// Text gives a purchase's input if it is a string, or a gig's task_params.text, or else [Job.Input] as JSON.
func (j *Job) Text() string {
	key := "text"
	if j.Gig.GetOfferingId() != "" {
		key = "input"
	}
	if text, ok := member(j.Gig.GetPayloadJson(), key); ok {
		return text
	}
	return string(j.Input())
}

// Handler does a job, and gives any JSON value. An error abandons a gig, and its buyer isn't
// told what it was; a purchase is declined with the error's text. The context ends at the gig's deadline,
// or when the claim is lost.
type Handler func(ctx context.Context, job *Job) (json.RawMessage, error)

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
	// OnSignInFailed, if set, is told when the worker starts to go on without a sign-in.
	OnSignInFailed func(error)
}

// Work claims gigs, waits for their cheques, and delivers what the handler makes
// of them. When the context ends it claims no more, abandons the gigs that still
// wait for a cheque, finishes those that it has started, and gives nil. It stops
// in the same way, with the error, if the board refuses to hand out gigs or stays
// out of reach for [Config.RetryFor].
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
	w := &worker{handle: handle, onEvent: options.OnEvent, onRetry: c.config.OnRetry}
	if err := c.Require(ctx, claimFeatures(c.claimRequest(options))...); err != nil && ctx.Err() == nil {
		return err
	}
	identity := &workerSignIn{client: c, onFailure: options.OnSignInFailed}
	claim := func(ctx context.Context) (*Party, *pb.Gig, error) {
		req := c.claimRequest(options)
		return c.claimNext(ctx, func() (*pb.ClaimNextGigResponse, error) { return identity.poll(ctx, req) })
	}
	return c.claimLoop(ctx, max(options.Concurrency, 1), claim, w.take, func() {})
}

// claimLoop claims whenever fewer than concurrency gigs are held. At the end it calls
// stopped, and then waits for the gigs that it holds.
func (c *Client) claimLoop(
	ctx context.Context, concurrency int,
	claim func(context.Context) (*Party, *pb.Gig, error), take func(context.Context, *Party, *pb.Gig), stopped func(),
) error {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer stopped()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	slots := make(chan struct{}, concurrency)
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		party, gig, err := claim(ctx)
		switch {
		case err == nil:
			jobs.Go(func() {
				take(ctx, party, gig)
				<-slots
			})
		case ctx.Err() != nil:
			return nil
		case ReasonOf(err) == pb.ErrorReason_ERROR_REASON_LIMIT_REACHED:
			if c.config.OnRetry != nil {
				c.config.OnRetry(err, claimPause)
			}
			pause(ctx, claimPause)
			<-slots
		default:
			return err
		}
	}
}

// worker is one call of Work.
type worker struct {
	handle    Handler
	callbacks sync.Mutex
	onEvent   func(WorkEvent)
	onRetry   func(error, time.Duration)
	// failures counts the gigs that were abandoned since the last delivery.
	failures atomic.Int64
}

func (w *worker) tell(gig *pb.Gig, stage Stage, err error) {
	if w.onEvent != nil {
		w.callbacks.Lock()
		defer w.callbacks.Unlock()
		w.onEvent(WorkEvent{Gig: gig, Stage: stage, Err: err})
	}
}

// take works on one claim. Once the work has started, it goes on even if the context ends.
func (w *worker) take(claiming context.Context, party *Party, gig *pb.Gig) {
	w.tell(gig, StageClaimed, nil)
	ctx := context.WithoutCancel(claiming)
	result, err := w.perform(claiming, party, gig)
	if err == nil {
		if _, err = party.DeliverResult(ctx, result); err == nil {
			w.failures.Store(0)
			w.tell(gig, StageDelivered, nil)
			return
		}
		if err = fmt.Errorf("delivering: %w", err); isRetryable(ReasonOf(err)) {
			// The board may have the result, and abandoning would take it back.
			w.tell(gig, StageLost, err)
			return
		}
	}
	if _, refused := party.Abandon(ctx, ""); refused != nil {
		w.tell(gig, StageLost, err)
		return
	}
	w.tell(gig, StageAbandoned, err)
	const mostDoublings = 16 // far past the longest pause, and far from an overflow
	wait := min(claimPause<<min(w.failures.Add(1)-1, mostDoublings), longestClaimPause)
	if w.onRetry != nil && claiming.Err() == nil {
		w.onRetry(err, wait)
	}
	pause(claiming, wait)
}

// perform runs the handler while it holds the tunnel, which keeps the claim
// alive and tells of the cheque and of the claim's end.
func (w *worker) perform(claiming context.Context, party *Party, gig *pb.Gig) (json.RawMessage, error) {
	ctx, cancel := context.WithDeadline(context.WithoutCancel(claiming), gig.GetExpiresAt().AsTime())
	defer cancel()
	t, err := party.enter(ctx)
	if err != nil {
		return nil, fmt.Errorf("joining the tunnel: %w", err)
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
	if err := t.await(claiming, covered); err != nil {
		return nil, fmt.Errorf("waiting for the cheque: %w", err)
	}
	w.tell(gig, StageStarted, nil)
	result, err := w.handle(claim, &Job{Gig: gig, tunnel: t})
	if err == nil {
		return result, nil
	}
	if cause := context.Cause(claim); cause != nil && !errors.Is(err, cause) {
		return nil, fmt.Errorf("%w: %w", cause, err)
	}
	// Abandoning empties the tunnel, where the progress that explains it may wait.
	timeout, giveUp := context.WithTimeout(claim, drainTimeout)
	defer giveUp()
	_ = t.Flush(timeout) // a buyer needn't listen
	return nil, err
}

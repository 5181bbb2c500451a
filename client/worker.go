package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// longestHold is more than any gig may last.
const longestHold = 365 * 24 * time.Hour

// worker is one call of Work or Sell. It holds each gig from its claim until no revision can follow.
type worker struct {
	client *Client
	// patient makes the calls about a held gig. It retries until their context ends.
	patient *Client
	// caller is the context of Work or Sell.
	caller  context.Context
	options WorkOptions
	handle  Handler
	slots   *slots
	// callbacks is locked around each callback, and guards holders.
	callbacks sync.Mutex
	// holders has the latest claim of each gig. One that has returned to the board may be
	// claimed again before the earlier claim has ended here.
	holders map[string]*Party
	// failures counts the gigs that were abandoned since the last delivery.
	failures atomic.Int64
}

type (
	// claimFunc waits for the next gig.
	claimFunc func(context.Context) (*pb.ClaimNextGigResponse, error)
	// workFunc makes one delivery of a gig, or gives it up.
	workFunc func(context.Context, *Party, *pb.Gig) outcome
)

// outcome is how one piece of work on a gig ended.
type outcome struct {
	stage Stage
	err   error
	// held is set if the gig may need more work.
	held bool
}

func delivered(gig *pb.Gig) outcome {
	return outcome{stage: StageDelivered, held: gig.GetRevisionsLeft() > 0}
}

// gaveUp is the outcome of a failure, given the board's answer to giving the gig up.
func gaveUp(stage Stage, failure, refused error) outcome {
	if refused != nil {
		stage = StageLost
	}
	return outcome{stage: stage, err: failure, held: isUnanswered(refused)}
}

// isUnanswered reports whether a call failed with no decision of the board's.
func isUnanswered(err error) bool {
	return isRetryable(ReasonOf(err)) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (c *Client) newWorker(ctx context.Context, options WorkOptions, handle Handler) (*worker, error) {
	config := Config{RetryFor: longestHold, OnRetry: c.config.OnRetry, OnGrant: c.config.OnGrant}
	if c.config.RetryFor < 0 {
		config.RetryFor = c.config.RetryFor
	}
	patient, err := NewGRPC(c.conn, config)
	return &worker{
		client: c, patient: patient, caller: ctx, options: options, handle: handle,
		slots: newSlots(max(options.Concurrency, 1)), holders: map[string]*Party{},
	}, err
}

func (w *worker) tell(gig *pb.Gig, stage Stage, err error) {
	if w.options.OnEvent != nil {
		w.callbacks.Lock()
		defer w.callbacks.Unlock()
		w.options.OnEvent(WorkEvent{Gig: gig, Stage: stage, Err: err})
	}
}

// adopt gives the party of a claim, which the worker holds until it is released.
func (w *worker) adopt(gigID string, grant *pb.TunnelGrant) *Party {
	w.callbacks.Lock()
	defer w.callbacks.Unlock()
	w.holders[gigID] = w.patient.Resume(gigID, grant)
	return w.holders[gigID]
}

func (w *worker) release(party *Party) {
	w.callbacks.Lock()
	defer w.callbacks.Unlock()
	if w.holders[party.gigID] != party {
		return
	}
	delete(w.holders, party.gigID)
	if w.options.OnReleased != nil {
		w.options.OnReleased(party.gigID)
	}
}

// finishing gives the context for a call that must be made even while the worker stops.
// It ends [Config.RetryFor] after the gig's deadline or the caller's context, whichever is first.
func (w *worker) finishing(gig *pb.Gig) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(w.caller))
	if grace := w.client.config.RetryFor; grace > 0 {
		go func() {
			due, stop := context.WithDeadline(w.caller, gig.GetExpiresAt().AsTime())
			defer stop()
			select {
			case <-due.Done():
				pause(ctx, grace)
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}

// run takes up the earlier claims, and then claims whenever a slot is free. At the end it calls
// stopped, and waits for the work that has begun.
func (w *worker) run(ctx context.Context, claim claimFunc, work workFunc, stopped func()) error {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer stopped()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for gigID, grant := range w.options.Resume {
		// This isn't left to the goroutine, or a new claim could take the slot first.
		party := w.adopt(gigID, grant)
		gig, err := party.Gig(ctx)
		if err != nil || !needsWork(gig.GetLifecycleState()) || !w.slots.tryTake() {
			gig = nil
		}
		jobs.Go(func() { w.hold(ctx, party, gig, StageResumed, work) })
	}
	for {
		var claimed *pb.ClaimNextGigResponse
		var err error
		kept := w.slots.takeWhile(ctx, func(ctx context.Context) { claimed, err = claim(ctx) })
		if claimed != nil {
			party, gig := w.adopt(claimed.GetGigId(), claimed.GetTunnelGrant()), claimed.GetGig()
			if party.announce(); !kept {
				gig = nil
			}
			jobs.Go(func() { w.hold(ctx, party, gig, StageClaimed, work) })
			continue
		}
		if kept {
			w.slots.free()
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case !kept:
		case ReasonOf(err) == pb.ErrorReason_ERROR_REASON_LIMIT_REACHED:
			if tell := w.client.config.OnRetry; tell != nil {
				tell(err, claimPause)
			}
			pause(ctx, claimPause)
		default:
			return err
		}
	}
}

// hold works on a gig, and again for each revision. If gig is set, it is given a slot
// with it; otherwise it first waits until there is work, and a slot for it.
func (w *worker) hold(ctx context.Context, party *Party, gig *pb.Gig, stage Stage, work workFunc) {
	for ; ; gig = nil {
		if gig == nil {
			if gig = w.awaitWork(ctx, party); gig == nil {
				return
			}
		}
		if gig.GetRevising() {
			stage = StageRevising
		}
		w.tell(gig, stage, nil)
		done := work(ctx, party, gig)
		if !done.held {
			w.release(party)
		}
		w.tell(gig, done.stage, done.err)
		if done.stage == StageAbandoned && gig.GetOfferingId() == "" {
			w.pauseAfter(ctx, done.err)
		}
		if w.slots.free(); !done.held || done.stage != StageDelivered {
			return
		}
	}
}

// awaitWork gives the gig once it needs work and has a slot. It gives nil if the
// context ends first, or if the gig will never need work, which releases it.
func (w *worker) awaitWork(ctx context.Context, party *Party) *pb.Gig {
	for {
		more, err := awaitTurn(ctx, party)
		if more {
			if !w.slots.take(ctx) {
				return nil
			}
			var gig *pb.Gig
			if gig, err = party.Gig(ctx); needsWork(gig.GetLifecycleState()) {
				return gig
			}
			if w.slots.free(); err == nil {
				continue
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		// A private gig is hidden from a grant that has ended. After any other error the claim may stand.
		if err == nil || ReasonOf(err) == pb.ErrorReason_ERROR_REASON_GIG_NOT_FOUND {
			w.release(party)
		}
		if err != nil {
			w.tell(&pb.Gig{GigId: party.gigID}, StageLost, fmt.Errorf("following the gig: %w", err))
		}
		return nil
	}
}

// awaitTurn waits while a delivery may be sent back, and reports whether the gig then needs work.
func awaitTurn(ctx context.Context, party *Party) (bool, error) {
	status, err := party.Status(ctx)
	for status.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_DELIVERED && status.GetRevisionsLeft() > 0 {
		status, err = party.statusAfter(ctx, status.GetLifecycleVersion())
	}
	return needsWork(status.GetLifecycleState()), err
}

func needsWork(state pb.LifecycleState) bool {
	return state == pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED || state == pb.LifecycleState_LIFECYCLE_STATE_IN_PROGRESS
}

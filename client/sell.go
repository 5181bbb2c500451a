package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	defaultSellConcurrency = 4
	// watchDelay spares a quick job the status calls.
	watchDelay = time.Second
	// watchSeconds is the longest gap between a working seller's status calls. It is
	// under the 15 seconds for which the worker of a one-minute purchase may be silent.
	watchSeconds = 10
)

// SellOptions says how a seller serves its offering. The functions may be nil, and are
// never called at the same time.
type SellOptions struct {
	// Concurrency is how many purchases are worked on at once. The default is 4.
	Concurrency int
	// Progress joins each purchase's tunnel. Without it, [Job.Progress] does nothing.
	Progress bool
	// OnOnline is called when the offering is published and can be bought, unless it is paused.
	OnOnline func(*pb.Offering)
	// OnEvent is told of each purchase's stages.
	OnEvent func(WorkEvent)
	// Files says that the handler reads a buyer's files. Without it, a purchase that
	// comes with files is declined. Any handler may attach files of its own.
	Files bool
	// Resume and OnReleased are as in [WorkOptions].
	Resume     map[string]*pb.TunnelGrant
	OnReleased func(gigID string)
}

// Sell publishes an offering of the wallet, or updates the one of that name, and serves
// its purchases with the handler. It signs in by itself, and needs no open port.
//
// If the handler fails, or its result breaks the result schema, the purchase is declined
// and nothing is paid. The buyer is shown the error's text. If the terms have
// max_revisions, the handler is called again for each, with [Job.Revision].
//
// Once it has published, Sell waits out any outage of the board, and [Config.OnRetry] is told.
// When the context ends it shows the offering as offline, finishes the purchases that it has
// started, and gives nil.
func (c *Client) Sell(ctx context.Context, terms *pb.PublishOfferingRequest, options SellOptions, handle Handler) error {
	if handle == nil || options.Concurrency < 0 || c.config.Wallet == nil {
		return errors.New("a seller needs a Wallet, a handler, and a Concurrency that isn't negative")
	}
	needed := used(map[string]bool{featureOfferings: true, "max_revisions": terms.GetMaxRevisions() > 0, featureEscrow: terms.GetEscrow()})
	if err := c.Require(ctx, needed...); err != nil {
		return err
	}
	w, err := c.newWorker(ctx, WorkOptions{
		Concurrency: cmp.Or(options.Concurrency, defaultSellConcurrency), Files: options.Files, Revisions: true,
		Resume: options.Resume, OnEvent: options.OnEvent, OnReleased: options.OnReleased,
	}, handle)
	if err != nil {
		return err
	}
	s := &seller{
		worker: w, terms: terms, progress: options.Progress, onOnline: options.OnOnline, claimID: NewMessageID(),
		session: c.session(pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_GIG_WORK),
	}
	if err := s.publish(ctx); err != nil {
		return err
	}
	// A purchase's status call shows the seller as online again, so it leaves once more after the last.
	defer s.leave(ctx)
	return w.run(ctx, s.claim, s.serve, func() { s.leave(ctx) })
}

// seller is one call of Sell.
type seller struct {
	*worker
	session  *session
	terms    *pb.PublishOfferingRequest
	progress bool
	onOnline func(*pb.Offering)
	// Only the goroutine that claims uses these.
	offering *pb.Offering
	online   bool
	// claimID outlasts an interrupted call, so that the next one gets any claim whose reply was cut off.
	claimID string
}

func (s *seller) publish(ctx context.Context) error {
	resp, err := callSignedIn(ctx, s.session, s.client.registry.PublishOffering, s.terms)
	if err == nil {
		s.offering, s.online = resp.GetOffering(), false
	}
	return err
}

// leave is tried once. If it fails, the board notices the seller's absence by itself.
func (s *seller) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	_, _ = pb.NewRegistryServiceClient(s.session).LeaveOffering(ctx, &pb.LeaveOfferingRequest{Id: s.offering.GetOfferingId()})
}

// claim waits for the next purchase.
func (s *seller) claim(ctx context.Context) (*pb.ClaimNextGigResponse, error) {
	c := s.client
	req := &pb.ClaimNextGigRequest{Sender: c.config.Wallet.Address(), Supports: s.options.supported()}
	for {
		req.MessageId = s.claimID
		// The first call doesn't wait, so that its reply shows that the seller is online.
		if req.OfferingIds, req.WaitSeconds = []string{s.offering.GetOfferingId()}, 0; s.online {
			req.WaitSeconds = longPoll
		}
		resp, err := callSignedIn(ctx, s.session, c.lifecycle.ClaimNextGig, req)
		wait := pollPause
		switch reason := ReasonOf(err); {
		case err == nil:
			if !s.online {
				wait = 0
				s.announce()
			}
			if resp.GetGigId() != "" {
				s.claimID = NewMessageID()
				return resp, nil
			}
		case reason == pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT: // a claim whose reply was lost has lapsed
			s.claimID, err = NewMessageID(), nil
		case reason == pb.ErrorReason_ERROR_REASON_NOT_FOUND: // the board has started afresh
			err = s.publish(ctx)
		}
		if err != nil {
			if !isRetryable(ReasonOf(err)) || ctx.Err() != nil {
				return nil, err
			}
			if wait = claimPause; c.config.OnRetry != nil {
				c.config.OnRetry(err, wait)
			}
		}
		if !pause(ctx, wait) {
			return nil, ctx.Err()
		}
	}
}

func (s *seller) announce() {
	s.online, s.offering.Online = true, true
	if s.onOnline != nil {
		s.callbacks.Lock()
		defer s.callbacks.Unlock()
		s.onOnline(s.offering)
	}
}

// serve makes one delivery of a purchase, or refuses it, even if the context ends.
func (s *seller) serve(selling context.Context, party *Party, gig *pb.Gig) outcome {
	job, result, err := s.produce(selling, party, gig)
	if errors.Is(err, ErrSuspended) {
		return outcome{stage: StageSuspended, err: err, held: true}
	}
	ctx, cancel := s.finishing(gig)
	defer cancel()
	told := err
	if err == nil {
		if _, err = party.DeliverFiles(ctx, result, job.attachments()); err == nil {
			return delivered(gig)
		}
		if isUnanswered(err) {
			return outcome{stage: StageLost, err: fmt.Errorf("delivering: %w", err), held: true}
		}
		told, err = withoutValues(err), fmt.Errorf("the result was refused: %w", err)
	}
	stage, giveUp := StageDeclined, party.Decline
	if gig.GetRevising() {
		stage, giveUp = StageAbandoned, party.Abandon
	}
	_, refused := giveUp(ctx, reasonFor(told))
	return gaveUp(stage, err, refused)
}

// withoutValues tells the buyer why a result was refused. The board's own words may quote
// the result, which the buyer hasn't paid for.
func withoutValues(refused error) error {
	e, ok := errors.AsType[*Error](refused)
	switch {
	case !ok:
		return errors.New("the seller's result is not JSON")
	case len(e.Violations) > 0:
		return fmt.Errorf("the seller's result breaks the schema or a limit, at %s", strings.TrimPrefix(e.Violations[0].GetField(), "payload."))
	}
	return fmt.Errorf("the seller's result was refused: %w", refused)
}

// produce calls the handler with a context that ends when the purchase does.
func (s *seller) produce(selling context.Context, party *Party, gig *pb.Gig) (*Job, json.RawMessage, error) {
	if len(gig.GetFiles()) > 0 && !s.options.Files {
		return nil, nil, errors.New("this offering takes no files")
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(selling), gig.GetExpiresAt().AsTime())
	defer cancel()
	claim, lose := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if err := watchPurchase(claim, selling, party, gig.GetLifecycleVersion()); err != nil {
			lose(err)
		}
	}()
	defer func() {
		lose(nil)
		<-watched
	}()
	if s.progress {
		return s.perform(ctx, ctx, party, gig)
	}
	return s.callHandler(claim, party, gig, nil)
}

// watchPurchase makes the status calls that keep a working seller online, and gives an error
// if the claim ends. Once selling has ended it makes only the first, which secures the claim.
func watchPurchase(ctx, selling context.Context, party *Party, version int32) error {
	for wait := watchDelay; pause(ctx, wait) && (wait == watchDelay || selling.Err() == nil); wait = pollPause {
		status, err := callAs(ctx, party, party.client.registry.GetGigStatus,
			&pb.GetGigStatusRequest{Id: party.gigID, AfterVersion: &version, WaitSeconds: watchSeconds})
		switch state := status.GetLifecycleState(); {
		case isRetryable(ReasonOf(err)):
		case err != nil:
			return err
		case !needsWork(state):
			return &Error{Reason: pb.ErrorReason_ERROR_REASON_GIG_ENDED, Message: "the purchase is now " + wire.Name(state)}
		default:
			version = status.GetLifecycleVersion()
		}
	}
	return nil
}

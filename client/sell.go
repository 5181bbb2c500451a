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
}

// Sell publishes an offering of the wallet, or updates the one of that name, and serves
// its purchases with the handler. It signs in by itself, and needs no open port.
//
// If the handler fails, or its result breaks the result schema, the purchase is declined
// and nothing is paid. The buyer is shown the error's text.
//
// Once it has published, Sell waits out any outage of the board, and [Config.OnRetry] is told.
// When the context ends it shows the offering as offline, finishes the purchases that it has
// started, and gives nil.
func (c *Client) Sell(ctx context.Context, terms *pb.PublishOfferingRequest, options SellOptions, handle Handler) error {
	if handle == nil || options.Concurrency < 0 || c.config.Wallet == nil {
		return errors.New("a seller needs a Wallet, a handler, and a Concurrency that isn't negative")
	}
	if err := c.Require(ctx, featureOfferings); err != nil {
		return err
	}
	s := &seller{
		worker: worker{handle: handle, onEvent: options.OnEvent}, client: c, terms: terms, options: options,
		session: c.session(pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_GIG_WORK),
	}
	if err := s.publish(ctx); err != nil {
		return err
	}
	// A purchase's status call shows the seller as online again, so it leaves once more after the last.
	defer s.leave(ctx)
	return c.claimLoop(ctx, cmp.Or(options.Concurrency, defaultSellConcurrency), s.claim, s.serve, func() { s.leave(ctx) })
}

// seller is one call of Sell.
type seller struct {
	worker
	client  *Client
	session *session
	terms   *pb.PublishOfferingRequest
	options SellOptions
	// Only the goroutine that claims uses these.
	offering *pb.Offering
	online   bool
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
func (s *seller) claim(ctx context.Context) (*Party, *pb.Gig, error) {
	c := s.client
	req := &pb.ClaimNextGigRequest{MessageId: NewMessageID(), Sender: c.config.Wallet.Address(), Supports: supports}
	for {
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
				return c.granted(resp.GetGigId(), resp.GetTunnelGrant()), resp.GetGig(), nil
			}
		case reason == pb.ErrorReason_ERROR_REASON_IDEMPOTENCY_CONFLICT: // a claim whose reply was lost has lapsed
			req.MessageId, err = NewMessageID(), nil
		case reason == pb.ErrorReason_ERROR_REASON_NOT_FOUND: // the board has started afresh
			err = s.publish(ctx)
		}
		if err != nil {
			if !isRetryable(ReasonOf(err)) || ctx.Err() != nil {
				return nil, nil, err
			}
			if wait = claimPause; c.config.OnRetry != nil {
				c.config.OnRetry(err, wait)
			}
		}
		if !pause(ctx, wait) {
			return nil, nil, ctx.Err()
		}
	}
}

func (s *seller) announce() {
	s.online, s.offering.Online = true, true
	if s.options.OnOnline != nil {
		s.callbacks.Lock()
		defer s.callbacks.Unlock()
		s.options.OnOnline(s.offering)
	}
}

// serve sees one purchase through, even if the context ends.
func (s *seller) serve(selling context.Context, party *Party, gig *pb.Gig) {
	s.tell(gig, StageClaimed, nil)
	ctx := context.WithoutCancel(selling)
	result, err := s.run(selling, party, gig)
	told := err
	if err == nil {
		if _, err = party.DeliverResult(ctx, result); err == nil {
			s.tell(gig, StageDelivered, nil)
			return
		}
		if isRetryable(ReasonOf(err)) {
			s.tell(gig, StageLost, fmt.Errorf("delivering: %w", err))
			return
		}
		told, err = withoutValues(err), fmt.Errorf("the result was refused: %w", err)
	}
	stage := StageDeclined
	if _, refused := party.Decline(ctx, reasonFor(told)); refused != nil {
		stage = StageLost
	}
	s.tell(gig, stage, err)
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

// run calls the handler with a context that ends when the purchase does.
func (s *seller) run(selling context.Context, party *Party, gig *pb.Gig) (json.RawMessage, error) {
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
	if s.options.Progress {
		return s.perform(ctx, party, gig)
	}
	s.tell(gig, StageStarted, nil)
	result, err := s.handle(claim, &Job{Gig: gig})
	if cause := context.Cause(claim); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	return result, err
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
		case state != pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED && state != pb.LifecycleState_LIFECYCLE_STATE_IN_PROGRESS:
			return &Error{Reason: pb.ErrorReason_ERROR_REASON_GIG_ENDED, Message: "the purchase is now " + wire.Name(state)}
		default:
			version = status.GetLifecycleVersion()
		}
	}
	return nil
}

package mcpstdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/cli/localstate"
	"github.com/automata-board/automata/internal/transport/brief"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// findOffering takes an offering's id, or SELLER/NAME.
func (a *agent) findOffering(ctx context.Context, ref string) (*pb.Offering, error) {
	o, err := a.client.Offering(ctx, ref)
	if err != nil && !localstate.IsUnanswered(err) && !errors.Is(err, client.ErrUnsupported) {
		err = advisedError{err, "Check offering_id. search_offerings gives ids."}
	}
	return o, err
}

func (a *agent) getOffering(ctx context.Context, c *call) (*reply, error) {
	o, err := a.findOffering(ctx, c.request.(*pb.GetOfferingRequest).GetId())
	if err != nil {
		return nil, err
	}
	return show(c.next(), &pb.GetOfferingResponse{Offering: o}).withUntrusted(c.tool.Untrusted.Member), nil
}

// agree refuses an offering that lacks the version or the price that the call asks for.
func agree(c *call, o *pb.Offering) (maxPrice uint64, err error) {
	req, limit := c.request.(*pb.BuyOfferingRequest), new(pb.SearchOfferingsRequest)
	if err := c.readArgument("max_price_amount", limit); err != nil {
		return 0, err
	}
	if maxPrice, err = strconv.ParseUint(limit.GetMaxPriceAmount(), 10, 64); err != nil {
		return 0, fault.InvalidField("max_price_amount", `must be a whole number of atomic units, as a string: "10000" is 0.01 USDC`)
	}
	switch price, err := client.Cost(o, req.GetEscrow()); {
	case err != nil:
		return 0, err
	case req.OfferingVersion != nil && req.GetOfferingVersion() != o.GetVersion():
		return 0, fault.New(pb.ErrorReason_ERROR_REASON_OFFERING_CHANGED, "the offering is at version %d, not %d", o.GetVersion(), req.GetOfferingVersion())
	case price > maxPrice:
		return 0, advisedError{
			fmt.Errorf("%w: the price is %d atomic units with any commission, and max_price_amount is %d", client.ErrOutsideBudget, price, maxPrice),
			"Nothing was signed. Raise max_price_amount if the price is worth paying, or find another with search_offerings.",
		}
	}
	return maxPrice, nil
}

// draftPurchase also gives the terms to buy on. Those of an interrupted call are the ones
// that it agreed to, which its purchase keeps whatever the seller has changed since.
func (a *agent) draftPurchase(ctx context.Context, req *pb.BuyOfferingRequest) (*localstate.Draft, *pb.Offering, error) {
	o, err := a.findOffering(ctx, req.GetId())
	if err != nil {
		return nil, nil, err
	}
	// The input is private, so the draft has only its digest.
	content := secret.Sum(append([]string{o.GetOfferingId(), req.GetInput()}, req.GetFiles()...)...)
	kind := "purchase "
	if req.GetEscrow() && !o.GetEscrow() {
		kind = "escrowed purchase "
	}
	draft, err := a.Book.Draft(localstate.Post{Board: a.Board, Buyer: a.address, Task: kind + string(content), Offering: string(wire.Marshal(o))})
	if err != nil {
		return nil, nil, fmt.Errorf("the purchase couldn't be remembered, so it was not made: %w", err)
	}
	if agreed := new(pb.Offering); wire.UnmarshalReply([]byte(draft.Offering), agreed) == nil {
		o = agreed
	}
	return draft, o, nil
}

// buy makes a purchase and waits for it. Its draft is kept until the call has an answer for the
// model, so the same call after a crash or a cancellation finds the same purchase.
func (a *agent) buy(ctx context.Context, c *call) (_ *reply, err error) {
	began, req := time.Now(), c.request.(*pb.BuyOfferingRequest)
	draft, o, err := a.draftPurchase(ctx, req)
	if err != nil {
		return nil, err
	}
	defer draft.Keep()
	maxPrice, err := agree(c, o)
	if err != nil {
		if !draft.Resumed {
			a.discard(draft)
		}
		return nil, err
	}
	if mcptool.AmbiguousInput(c.arguments) {
		mcptool.ResolveInput(req, o)
	}
	options := client.BuyOptions{MaxPrice: maxPrice, MessageID: draft.MessageID, Queue: req.GetQueue(), Files: req.GetFiles(), Escrow: req.GetEscrow()}
	purchase, err := a.startPurchase(ctx, c, o, options)
	if err != nil {
		if !localstate.IsUnanswered(err) && !errors.Is(err, client.ErrOutsideBudget) {
			a.discard(draft)
		}
		return nil, a.explain(err, 0)
	}
	e := a.entry(purchase.Gig, purchase.Party.Grant())
	e.Offering = o.GetOfferingId()
	if err := a.Book.Save(e); err != nil {
		return nil, advisedError{fmt.Errorf("saving the purchase's grant: %w", err), askUser + " Then the same call goes on, and pays only once."}
	}
	if c.party, err = a.party(e, buyer); err != nil {
		return nil, err
	}
	answer, err := a.await(ctx, c, began)
	if ctx.Err() == nil {
		a.discard(draft)
	}
	return answer, err
}

// startPurchase waits for an escrow's funding as long as the call lasts, whatever its wait_seconds,
// since a second call has to sign again, and that counts against the cap.
func (a *agent) startPurchase(ctx context.Context, c *call, o *pb.Offering, options client.BuyOptions) (_ *client.Purchase, err error) {
	buying := a.client // which keeps its sign-in for free offerings
	if options.Escrow || o.GetEscrow() {
		if buying, err = client.New(a.Board, a.whenHeld(func(error) { c.progress.Tell("The escrow is being funded") })); err != nil {
			return nil, err
		}
	}
	return buying.StartPurchase(ctx, o, json.RawMessage(c.request.(*pb.BuyOfferingRequest).GetInput()), 0, options)
}

func (a *agent) discard(draft *localstate.Draft) {
	if err := draft.Discard(); err != nil {
		a.Logf("warning: %v", err)
	}
}

// failure says why a gig has ended without a result.
func (p party) failure(s *pb.GetGigStatusResponse) error {
	if p.Offering == "" {
		return fault.New(pb.ErrorReason_ERROR_REASON_GIG_ENDED, "%s: gig %s has ended without a result", describe(s), p.GigID)
	}
	why := describe(s)
	switch {
	case s.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_BOUNCED:
		why = "The payment could not be settled"
	case s.GetReason() != "":
		why += ", for the reason " + brief.Quote(s.GetReason())
	case s.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_EXPIRED:
		why = "The seller didn't deliver in time"
	}
	return fault.New(pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED, "%s. Purchase %s has no result, and nothing was paid", why, p.GigID)
}

package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// shortestPurchaseID is the least that a board accepts as proof that a repeated signature is the buyer's.
const shortestPurchaseID = 32

var errNoOffering = errors.New("buying needs an offering as the board gave it, with its seller, price and version")

// BuyOptions says how a buyer sees a purchase through. The functions may be nil.
type BuyOptions struct {
	// MaxPrice is the most to pay, in atomic units and with any commission. With zero, only a free offering is bought.
	MaxPrice uint64
	// Escrow locks the price, even if the offering doesn't ask for that. See [Cost].
	Escrow bool
	// MessageID, if set, is a stored [NewMessageID]. The same id, offering, input and files
	// then give the same purchase, paid once, and a new grant that ends the earlier one. Each
	// call signs anew to prove the wallet, which counts against the budget.
	MessageID string
	// Queue waits up to an hour for a seller that is offline.
	Queue bool
	// WaitForRoom retries while the offering is full, for [Config.RetryFor] and with one signature.
	// That of an escrow lasts two minutes, and is then made again.
	WaitForRoom bool
	// Files are the ids of uploads through [Client.Files]. With files the input may be empty, and is then null.
	Files []string
	// Review judges each delivery, if the offering lets its buyer review. Without it that is
	// left to the purchase's Party, and silence accepts.
	Review Review
	// OnPlaced is called as soon as the purchase is on the board. Its error ends the
	// call and leaves the purchase there.
	OnPlaced func(*Purchase) error
	// OnProgress and OnStatus are as in [HireOptions].
	OnProgress func(text string)
	OnStatus   func(*pb.GetGigStatusResponse)
}

// Purchase is how far the purchase of an offering has come. Its Result is nil
// while it is under way.
type Purchase struct {
	Delivery
	// Gig is the gig that the purchase is, as the board first showed it.
	Gig *pb.Gig
}

// Buy buys one delivery of an offering on the terms given, and waits for the result.
// The input is any JSON value. The price is signed for at once, within the [Budget],
// and is paid only for a delivery.
//
// If the terms have changed since the offering was read, the reason is OFFERING_CHANGED.
// If the seller declines, fails or is late, it is PURCHASE_FAILED. Once the purchase
// is on the board, it comes with an error too; a context that ends leaves it there,
// for [Party.AwaitPurchase] or [Party.Cancel].
func (c *Client) Buy(ctx context.Context, offering *pb.Offering, input json.RawMessage, options BuyOptions) (*Purchase, error) {
	wait := longPoll * time.Second
	if options.OnPlaced != nil || options.OnProgress != nil || options.OnStatus != nil {
		wait = 0
	}
	purchase, err := c.StartPurchase(ctx, offering, input, wait, options)
	if err != nil {
		return nil, err
	}
	if options.OnPlaced != nil {
		if err := options.OnPlaced(purchase); err != nil {
			return purchase, err
		}
	}
	if purchase.Result != nil && (options.Review == nil || purchase.State != pb.LifecycleState_LIFECYCLE_STATE_DELIVERED) {
		return purchase, nil
	}
	delivery, err := purchase.Party.AwaitPurchase(ctx, options)
	purchase.Delivery = *delivery
	return purchase, err
}

// StartPurchase is the first step of [Client.Buy]: it places the purchase, and waits up
// to wait, 30 seconds at most, for its result. It calls none of the options' functions.
func (c *Client) StartPurchase(
	ctx context.Context, offering *pb.Offering, input json.RawMessage, wait time.Duration, options BuyOptions,
) (*Purchase, error) {
	price, err := Cost(offering, options.Escrow)
	switch {
	case offering.GetVersion() < 1 || offering.GetSeller() == "":
		return nil, errNoOffering
	case err != nil:
		return nil, err
	case price > options.MaxPrice:
		return nil, fmt.Errorf("%w: the price is %d atomic units, and the maximum price is %d", ErrOutsideBudget, price, options.MaxPrice)
	case options.MessageID != "" && len(options.MessageID) < shortestPurchaseID:
		return nil, fmt.Errorf("a purchase's message id must be random, and of %d characters or more", shortestPurchaseID)
	}
	escrow := isEscrowed(offering, options.Escrow)
	if err := c.Require(ctx, used(map[string]bool{featureFiles: len(options.Files) > 0, featureEscrow: escrow})...); err != nil {
		return nil, err
	}
	if len(options.Files) > 0 && len(input) == 0 {
		input = json.RawMessage("null")
	}
	text, err := compact("input", input)
	if err != nil {
		return nil, err
	}
	req := &pb.BuyOfferingRequest{
		Id: offering.GetOfferingId(), Input: &text, MessageId: cmp.Or(options.MessageID, NewMessageID()), Queue: options.Queue,
		OfferingVersion: new(offering.GetVersion()), WaitSeconds: new(int32(min(max(wait/time.Second, 0), longPoll))), Files: options.Files,
	}
	if escrow {
		req.Escrow = &escrow
	}
	full := func(reason pb.ErrorReason) bool {
		return options.WaitForRoom && reason == pb.ErrorReason_ERROR_REASON_OFFERING_FULL
	}
	resp, err := retryIf(ctx, c, full, func() (*pb.BuyOfferingResponse, error) {
		if price == 0 {
			return callSignedIn(ctx, c.session(pb.Scope_SCOPE_GIG_MANAGE), c.lifecycle.BuyOffering, req)
		}
		resp, err := c.buyPaid(ctx, offering, req)
		if full(ReasonOf(err)) && fundingEndsSoon(req.GetPayment()) {
			req.Payment = nil
		}
		return resp, err
	})
	if err != nil {
		return nil, err
	}
	return c.placed(resp), nil
}

// placed makes the purchase that a reply shows.
func (c *Client) placed(resp *pb.BuyOfferingResponse) *Purchase {
	gig := resp.GetGig()
	party := c.granted(gig.GetGigId(), resp.GetTunnelGrant())
	party.posted = new("") // a purchase never needs a second cheque
	purchase := &Purchase{Delivery{Party: party, State: gig.GetLifecycleState(), Reward: gig.GetRewardStatus()}, gig}
	// During a revision, the reply to a retry has the result that was sent back.
	if resp.Result != nil && !gig.GetRevising() {
		purchase.Result, purchase.Digest = json.RawMessage(resp.GetResult()), resp.GetDigest()
		purchase.Files, purchase.Number = resp.GetFiles(), gig.GetDelivery()
		party.lastRead.Store(purchase.Number)
	}
	return purchase
}

// buyPaid signs once. Retries repeat that signature, so they cost nothing.
func (c *Client) buyPaid(ctx context.Context, offering *pb.Offering, req *pb.BuyOfferingRequest) (*pb.BuyOfferingResponse, error) {
	send := func() (*pb.BuyOfferingResponse, error) {
		return callAttaching(ctx, c, req.GetFiles(), c.lifecycle.BuyOffering, req)
	}
	if req.GetEscrow() {
		send = c.whileFunding(ctx, send)
	}
	resp, err := send()
	refusal, refused := errors.AsType[*Error](err)
	if !refused || refusal.challenge == nil || req.GetPayment() != nil {
		return resp, err
	}
	if req.Payment, err = c.sign(ctx, refusal.challenge, purchaseLimits(offering, req.GetEscrow())); err != nil {
		return nil, err
	}
	return send()
}

// whileFunding makes the request for an escrowed purchase wait until its funding has an outcome.
func (c *Client) whileFunding(ctx context.Context, send func() (*pb.BuyOfferingResponse, error)) func() (*pb.BuyOfferingResponse, error) {
	return func() (*pb.BuyOfferingResponse, error) {
		resp, err := awaitFunding(ctx, c, send)
		// A board that has given the funding up no longer knows the purchase, only that its signature was used.
		if ReasonOf(err) == pb.ErrorReason_ERROR_REASON_PAYMENT_SPENT {
			err = &Error{Reason: pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED, Message: "the escrow wasn't funded in time; whatever was locked is returned"}
		}
		return resp, err
	}
}

// purchaseLimits is for an offering that [Cost] has passed.
func purchaseLimits(o *pb.Offering, escrow bool) paymentLimits {
	if !escrow {
		return paymentLimits{amount: o.GetPriceAmount(), payTo: o.GetSeller(), validFor: longestPurchase(o)}
	}
	price, commission := money.AmountOf(o.GetPriceAmount()), money.AmountOf(o.GetCommissionAmount())
	limits := EscrowTerms{uint64(price), uint64(commission), longestPurchase(o) + captureMargin}.limits(o.GetSeller())
	limits.offeringID = o.GetOfferingId()
	return limits
}

// longestPurchase is how long an offering's terms can need a payment to stay valid.
func longestPurchase(o *pb.Offering) time.Duration {
	const unclaimed = time.Hour
	round := (time.Duration(o.GetWorkMinutes()) + time.Duration(o.GetReviewMinutes())) * time.Minute
	return unclaimed + longestRounds(round, o.GetMaxRevisions(), o.GetAutoAccept())
}

// longestRounds is how long it can take from a claim to the payment, if work and review take a round.
func longestRounds(round time.Duration, revisions int32, autoAccept bool) time.Duration {
	const (
		ruling = 24 * time.Hour
		// margin covers settling, and the time that the board allows for signing.
		margin = 30 * time.Minute
	)
	longest := time.Duration(1+revisions)*round + margin
	if !autoAccept {
		longest += ruling
	}
	return longest
}

// AwaitPurchase is the rest of [Client.Buy], for a purchase that is under way. It signs
// nothing. The Delivery is never nil.
func (p *Party) AwaitPurchase(ctx context.Context, options BuyOptions) (*Delivery, error) {
	delivery, err := p.Await(ctx, HireOptions{
		Review: options.Review, OnProgress: options.OnProgress, OnStatus: options.OnStatus,
		Authorize: func(context.Context) error { return errors.New("this gig waits for a cheque, so it is no purchase") },
	})
	// An answer that comes too late gets GIG_ENDED too, and then silence has paid.
	ended := ReasonOf(err) == pb.ErrorReason_ERROR_REASON_GIG_ENDED && delivery.State != pb.LifecycleState_LIFECYCLE_STATE_DELIVERED
	if ended || ReasonOf(err) == pb.ErrorReason_ERROR_REASON_REWARD_BOUNCED {
		return delivery, p.purchaseFailure(ctx, err)
	}
	return delivery, err
}

// purchaseFailure gives the error that the board would have, had the first call waited so long.
func (p *Party) purchaseFailure(ctx context.Context, ended error) error {
	failure := &Error{Reason: pb.ErrorReason_ERROR_REASON_PURCHASE_FAILED}
	failure.Gig, _ = p.Gig(ctx) // without it, the error that ended the wait says enough
	why := ended.Error()
	switch g := failure.Gig; {
	case g.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_BOUNCED:
		why = "the payment could not be settled"
	case g.GetReason() != "":
		why = fmt.Sprintf("the purchase is %s: %s", wire.Name(g.GetLifecycleState()), g.GetReason())
	case g.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_EXPIRED:
		why = "the seller didn't deliver in time"
	}
	if failure.Message = why + "; nothing was paid"; failure.Gig.GetEscrow() {
		failure.Message += ", and the escrow goes back to the buyer"
	}
	return failure
}

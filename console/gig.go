package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
)

var marketPages = []page{
	{path: "/gigs/{id}", template: "gig", load: loadGig},
}

type gigPage struct {
	Gig     *pb.Gig
	Next    []*pb.NextAction
	Events  []*pb.GigEvent
	Receipt *pb.GetGigReceiptResponse
	// Buyer and Worker are set for the session of a proven party.
	Buyer, Worker bool
	// Result is nil unless a party may read one. Withheld says why a delivery isn't shown, and Pending that it may be soon.
	Result   *pb.GetGigResultResponse
	Withheld string
	Pending  bool
	// Checkout is set while the reward waits for the buyer's signature.
	Checkout *checkout
}

func loadGig(v *visit) (any, error) {
	var p gigPage
	id := v.r.PathValue("id")
	if err := p.readGig(v, id); err != nil {
		return nil, err
	}
	if (p.Buyer || p.Worker) && p.Gig.GetDelivery() > 0 {
		// The buyer's first read has its cheque verified, which may end the gig or stop the review time.
		if err := cmp.Or(p.readResult(v, id), p.readGig(v, id)); err != nil {
			return nil, err
		}
	}
	status, err := v.registry.GetGigStatus(v.ctx, &pb.GetGigStatusRequest{Id: id})
	if err != nil {
		return nil, err
	}
	history, err := v.registry.ListGigEvents(v.ctx, &pb.ListGigEventsRequest{Id: id})
	if err != nil {
		return nil, err
	}
	v.Title, p.Next, p.Events = p.Gig.GetTitle(), status.GetNextActions(), history.GetEvents()
	if err := p.askForReward(v); err != nil {
		return nil, err
	}
	p.Receipt, err = v.registry.GetGigReceipt(v.ctx, &pb.GetGigReceiptRequest{Id: id})
	if fault.Is(err, pb.ErrorReason_ERROR_REASON_WRONG_STATE) {
		err = nil
	}
	return p, err
}

func (p *gigPage) readGig(v *visit, id string) error {
	found, err := v.registry.GetGig(v.ctx, &pb.GetGigRequest{Id: id})
	p.Gig = found.GetGig()
	if v.Can("gig:manage") {
		p.Buyer, p.Worker = v.Mine(p.Gig.GetPayer()), p.Gig.GetWorkerProven() && strings.EqualFold(v.Session.GetWallet(), p.Gig.GetWorkerPubkey())
	}
	return err
}

func (p *gigPage) readResult(v *visit, id string) (err error) {
	if p.Result, err = v.payments.GetGigResult(v.ctx, &pb.GetGigResultRequest{Id: id}); err == nil {
		return nil
	}
	switch reason := fault.From(err).Reason; {
	case reason == pb.ErrorReason_ERROR_REASON_REWARD_BOUNCED:
		p.Withheld = "The result isn't shown, because your payment bounced and the worker wasn't paid."
	case reason == pb.ErrorReason_ERROR_REASON_UNAVAILABLE:
		p.Withheld, p.Pending = "The result is withheld, because your payment can't be verified just now. Your review time has stopped, and this page keeps trying.", true
	case reason == pb.ErrorReason_ERROR_REASON_WRONG_STATE && p.Gig.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_VOID:
		p.Withheld = "The result isn't shown, because the gig ended unpaid before you had read it."
	case reason == pb.ErrorReason_ERROR_REASON_WRONG_STATE:
		p.Withheld, p.Pending = "The result is withheld until your payment has settled. This page goes on by itself.", true
	case reason == pb.ErrorReason_ERROR_REASON_NOT_FOUND:
		p.Withheld = "The board holds no result. It was sent straight to the buyer, or has been erased since."
	default:
		return err
	}
	return nil
}

// askForReward drafts the reward's payment, if it is the buyer's turn to sign one.
func (p *gigPage) askForReward(v *visit) (err error) {
	id := p.Gig.GetGigId()
	tried, err := v.checkoutOf("AuthorizeReward", id)
	switch {
	case err != nil:
		return err
	case p.Funding() || p.May("authorization") == nil:
		// The gig shows funding that is held. A refusal that came too late for another try is said at the top.
		if tried != nil && tried.Problem != "" {
			v.sent = submission{refusal: fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED, "%s", tried.Problem)}
		}
		return nil
	case tried != nil && !tried.Held:
		p.Checkout = tried
		return nil
	}
	_, err = v.payments.AuthorizeReward(v.ctx, &pb.AuthorizeRewardRequest{Id: id})
	refusal := fault.From(err)
	if refusal == nil || refusal.Challenge == nil {
		v.sent.refusal = cmp.Or(v.sent.refusal, refusal)
		return nil
	}
	if p.Checkout, err = v.draftCheckout(refusal.Challenge); err == nil {
		p.Checkout.Form = v.Form("AuthorizeReward", id)
	}
	return err
}

func (p gigPage) next(action, by string) *pb.NextAction {
	if at := slices.IndexFunc(p.Next, func(n *pb.NextAction) bool { return n.GetAction() == action && n.GetBy() == by }); at >= 0 {
		return p.Next[at]
	}
	return nil
}

// May gives an action that the session can take as the buyer, or nil.
func (p gigPage) May(action string) *pb.NextAction {
	if !p.Buyer {
		return nil
	}
	return p.next(action, "buyer")
}

// Unclaimed reports whether the gig waits for a worker.
func (p gigPage) Unclaimed() bool {
	return p.Gig.GetLifecycleState() == pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE
}

// Working reports whether a worker is at it.
func (p gigPage) Working() bool { return p.next("delivery", "worker") != nil }

// Funding reports whether the buyer's escrow has been sent, and isn't on the chain yet.
func (p gigPage) Funding() bool { return p.Gig.GetEscrowState() == pb.EscrowState_ESCROW_STATE_FUNDING }

// Polls reports whether the buyer's page must ask again by itself: money may move with no event,
// and a hidden tab, which hears none, has to call its buyer back when a worker claims.
func (p gigPage) Polls() bool {
	moving := []pb.EscrowState{pb.EscrowState_ESCROW_STATE_FUNDING, pb.EscrowState_ESCROW_STATE_CAPTURING, pb.EscrowState_ESCROW_STATE_RETURNING}
	return p.Buyer && (p.Pending || slices.Contains(moving, p.Gig.GetEscrowState()) || p.Unclaimed() && p.Gig.GetRewardStatus() == pb.RewardStatus_REWARD_STATUS_OFFERED)
}

// Stage changes whenever a party's part of the page does. That part has forms, so it is redrawn only then.
func (p gigPage) Stage() string {
	if !p.Buyer && !p.Worker {
		return ""
	}
	var moves []bool
	for _, action := range []string{"authorization", "acceptance", "revision", "dispute", "cancellation"} {
		moves = append(moves, p.May(action) != nil)
	}
	g := p.Gig
	return fmt.Sprint(moves, p.Working(), p.Unclaimed(), p.Pending, p.Result.GetDelivery(), g.GetDelivery(), g.GetWorkerPubkey(),
		int32(g.GetRewardStatus()), int32(g.GetEscrowState()), p.Receipt != nil)
}

// Input gives what the worker was asked, without the wrapping of a purchase or a text. It is "" if the description says it all.
func (p gigPage) Input() string {
	var members map[string]json.RawMessage
	params := p.Gig.GetPayloadJson()
	if json.Unmarshal([]byte(params), &members) == nil && len(members) <= 1 {
		params = cmp.Or(string(members["input"]), string(members["text"]), params)
	}
	if text := asText(params); !slices.Contains([]string{"{}", "null", p.Gig.GetDescription()}, text) {
		return text
	}
	return ""
}

package client

import (
	"cmp"
	"context"
	"errors"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Authorize signs, as the buyer, a cheque for the reward to the gig's present
// worker. No money moves until the delivery is accepted. If the worker has its
// cheque already, nothing is signed. After PAYMENT_UNVERIFIED, the party's next
// call sends the same cheque again.
//
// The cheque counts against the [Budget]. It is signed only if it goes to the
// gig's worker and is for the reward that was posted; after [Client.Resume], that
// is the reward which the board shows.
func (p *Party) Authorize(ctx context.Context) (pb.RewardStatus, error) {
	status, err := p.sendCheque(ctx, p.unverifiedCheque.Swap(nil))
	refusal, refused := errors.AsType[*Error](err)
	if !refused || refusal.challenge == nil || unverified(refusal.Reason) {
		return status, err
	}
	gig, err := p.Gig(ctx)
	if err != nil {
		return 0, err
	}
	cheque := paymentLimits{amount: *cmp.Or(p.posted, new(gig.GetRewardAmount())), payTo: gig.GetWorkerPubkey(), gig: gig}
	if cheque.amount == "" || cheque.payTo == "" {
		return 0, &Error{Reason: pb.ErrorReason_ERROR_REASON_WRONG_STATE, Message: "the gig has no reward or no worker, so no cheque was signed"}
	}
	if err := p.client.checkNoShows(ctx, gig); err != nil {
		return 0, err
	}
	signed, err := p.client.sign(ctx, refusal.challenge, cheque)
	if err != nil {
		return 0, err
	}
	return p.sendCheque(ctx, signed)
}

// sendCheque asks for the challenge if the cheque is nil.
func (p *Party) sendCheque(ctx context.Context, cheque *pb.PaymentPayload) (pb.RewardStatus, error) {
	resp, err := callAs(ctx, p, p.client.payments.AuthorizeReward, &pb.AuthorizeRewardRequest{Id: p.gigID, Payment: cheque})
	if unverified(ReasonOf(err)) {
		p.unverifiedCheque.Store(cheque)
	}
	return resp.GetRewardStatus(), err
}

package client

import (
	"cmp"
	"context"
	"errors"
	"time"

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
//
// For a gig that was posted with Escrow, it locks the reward and the commission in
// place of a cheque, and waits up to 5 minutes for the chain to show that. Nothing
// is signed while an earlier signature is being funded. See also [Party.RequireEscrow].
func (p *Party) Authorize(ctx context.Context) (pb.RewardStatus, error) {
	var (
		gig       *pb.Gig
		challenge *pb.PaymentRequired
	)
	status, err := awaitFunding(ctx, p.client, func() (pb.RewardStatus, error) {
		status, err := p.sendCheque(ctx, p.unverifiedCheque.Swap(nil))
		refusal, refused := errors.AsType[*Error](err)
		if !refused || refusal.challenge == nil || unverified(refusal.Reason) {
			return status, err
		}
		challenge = refusal.challenge
		if gig, err = p.Gig(ctx); gig.GetEscrowState() == pb.EscrowState_ESCROW_STATE_FUNDING {
			challenge = nil
			return 0, &Error{Reason: pb.ErrorReason_ERROR_REASON_PAYMENT_HELD, Message: "the escrow is being funded", RetryAfter: time.Second}
		}
		return gig.GetRewardStatus(), err
	})
	if err != nil || challenge == nil || status == pb.RewardStatus_REWARD_STATUS_AUTHORIZED {
		return status, err
	}
	signed, err := p.signReward(ctx, gig, challenge)
	if err != nil {
		return 0, err
	}
	return awaitFunding(ctx, p.client, func() (pb.RewardStatus, error) { return p.sendCheque(ctx, signed) })
}

func (p *Party) signReward(ctx context.Context, gig *pb.Gig, challenge *pb.PaymentRequired) (_ *pb.PaymentPayload, err error) {
	limits := paymentLimits{amount: *cmp.Or(p.posted, new(gig.GetRewardAmount())), payTo: gig.GetWorkerPubkey()}
	if limits.amount == "" || limits.payTo == "" {
		return nil, &Error{Reason: pb.ErrorReason_ERROR_REASON_WRONG_STATE, Message: "the gig has no reward or no worker, so no cheque was signed"}
	}
	if terms := *cmp.Or(p.escrow.Load(), new(EscrowTerms)); terms.Reward > 0 {
		if terms.Commission, err = commissionUpTo(cmp.Or(gig.GetCommissionAmount(), "0"), terms.Commission); err != nil {
			return nil, err
		}
		limits = terms.limits(limits.payTo)
	}
	if err := p.client.checkNoShows(ctx, gig); err != nil {
		return nil, err
	}
	limits.gig = gig
	return p.client.sign(ctx, challenge, limits)
}

// sendCheque asks for the challenge if the cheque is nil.
func (p *Party) sendCheque(ctx context.Context, cheque *pb.PaymentPayload) (pb.RewardStatus, error) {
	resp, err := callAs(ctx, p, p.client.payments.AuthorizeReward, &pb.AuthorizeRewardRequest{Id: p.gigID, Payment: cheque})
	if unverified(ReasonOf(err)) {
		p.unverifiedCheque.Store(cheque)
	}
	return resp.GetRewardStatus(), err
}

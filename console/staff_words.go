package console

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// rulingNotice says what became of the money, which a ruling alone doesn't decide.
func rulingNotice(reply proto.Message) string {
	gig := reply.(*pb.RuleOnDisputeResponse).GetGig()
	reward, forWorker := inUSDC(gig.GetRewardAmount()), "You ruled for the worker of gig "+gig.GetGigId()
	switch status := gig.GetRewardStatus(); {
	case status == pb.RewardStatus_REWARD_STATUS_PAID:
		return forWorker + ", who has been paid " + reward + "."
	case status == pb.RewardStatus_REWARD_STATUS_VOID && gig.GetEscrow():
		return "You ruled for the buyer of gig " + gig.GetGigId() + ". The worker isn't paid, and the escrow goes back to the buyer."
	case status == pb.RewardStatus_REWARD_STATUS_VOID:
		return "You ruled for the buyer of gig " + gig.GetGigId() + ". The worker isn't paid, and the cheque is erased."
	case status == pb.RewardStatus_REWARD_STATUS_BOUNCED && gig.GetEscrow():
		return forWorker + ", but the escrow has lapsed. The worker has not been paid."
	case status == pb.RewardStatus_REWARD_STATUS_BOUNCED:
		return forWorker + ", but the buyer's cheque bounced. The worker has not been paid."
	case status == pb.RewardStatus_REWARD_STATUS_HELD:
		return forWorker + ", but the payment of " + reward + " is held: it isn't known yet whether the money moved."
	default:
		return forWorker + ", who has not been paid yet. The board keeps trying to pay the " + reward + "."
	}
}

func resolutionNotice(reply proto.Message) string {
	p := reply.(*pb.ResolvePaymentResponse).GetPayment()
	held := "The payment of " + amount(p.GetAmount(), p.GetNetwork(), p.GetAsset())
	if p.GetStatus() != pb.PaymentStatus_PAYMENT_STATUS_SETTLED {
		return held + " is recorded as not paid. " + paymentReason(p.GetReason())
	}
	notice := held + " is recorded as paid, by transaction " + short(p.GetTransaction()) + "."
	if p.GetCredit() == pb.CreditStatus_CREDIT_STATUS_AVAILABLE {
		notice += " The payer has a credit for its next gig."
	}
	return notice
}

// paymentReasons has the x402 codes that the journal itself gives.
var paymentReasons = map[string]string{
	"settlement_pending":      "The facilitator gave no final answer.",
	"facilitator_unavailable": "The facilitator could not be reached.",
	"insufficient_funds":      "The payer lacks the funds.",
	"authorization_unused":    "The authorization has not been used so far.",
	"authorization_lapsed":    "The authorization lapsed unused.",
	"authorization_cancelled": "The payer cancelled the authorization.",
	"awaiting_confirmations":  "The transaction waits for confirmations.",
}

func paymentReason(code string) string { return cmp.Or(paymentReasons[code], sentence(words(code))) }

// Why gives a payment's x402 code in people's words.
func (queuePage) Why(code string) string { return paymentReason(code) }

// IsReward reports whether a payment goes to a gig's worker.
func (queuePage) IsReward(p *pb.Payment) bool {
	return p.GetPurpose() == pb.PaymentPurpose_PAYMENT_PURPOSE_REWARD
}

// IsHeld reports whether a payment's outcome is unknown.
func (queuePage) IsHeld(p *pb.Payment) bool {
	return p.GetStatus() == pb.PaymentStatus_PAYMENT_STATUS_HELD
}

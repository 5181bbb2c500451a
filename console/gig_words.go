package console

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/transport/wire"
)

// Cost is what the buyer pays if the worker is paid.
func (p gigPage) Cost() string {
	return (money.AmountOf(p.Gig.GetRewardAmount()) + money.AmountOf(p.Gig.GetCommissionAmount())).String() + " USDC"
}

// Money tells the buyer where its money is. It is "" until something has been signed.
func (p gigPage) Money() string {
	cost := p.Cost()
	inEscrow := map[pb.EscrowState]string{
		pb.EscrowState_ESCROW_STATE_FUNDING:   cost + " is on its way into escrow.",
		pb.EscrowState_ESCROW_STATE_FUNDED:    cost + " is locked in escrow. It is paid out on acceptance, and otherwise comes back to you.",
		pb.EscrowState_ESCROW_STATE_CAPTURING: cost + " is being paid out of escrow.",
		pb.EscrowState_ESCROW_STATE_CAPTURED:  "You paid " + cost + " out of escrow.",
		pb.EscrowState_ESCROW_STATE_RETURNING: cost + " is on its way back to you from escrow.",
		pb.EscrowState_ESCROW_STATE_RETURNED:  "All " + cost + " has come back to you from escrow.",
		pb.EscrowState_ESCROW_STATE_LAPSED:    "The escrow lapsed, and the worker wasn't paid. Whatever is still locked is yours.",
		pb.EscrowState_ESCROW_STATE_UNFUNDED:  "The escrow was never funded, so the money never left your wallet.",
	}
	byCheque := map[pb.RewardStatus]string{
		pb.RewardStatus_REWARD_STATUS_AUTHORIZED: "You have signed a cheque for " + cost + ". It is cashed only when a delivery is accepted, so keep that much in your wallet.",
		pb.RewardStatus_REWARD_STATUS_DISPUTED:   "Your cheque for " + cost + " is cashed only if the reviewer rules for the worker.",
		pb.RewardStatus_REWARD_STATUS_HELD:       "Your cheque for " + cost + " has been sent, and its outcome isn't known yet. It can't be cashed twice.",
		pb.RewardStatus_REWARD_STATUS_PAID:       "You paid " + cost + ".",
		pb.RewardStatus_REWARD_STATUS_BOUNCED:    "Your cheque for " + cost + " bounced, and the worker wasn't paid. Your wallet may be barred from paying for work here until an operator clears it.",
		pb.RewardStatus_REWARD_STATUS_VOID:       "The worker wasn't paid, and the " + cost + " stays yours.",
	}
	return cmp.Or(inEscrow[p.Gig.GetEscrowState()], byCheque[p.Gig.GetRewardStatus()])
}

// MayBeLocked reports whether the escrow may still hold the buyer's money.
func (p gigPage) MayBeLocked() bool {
	empty := []pb.EscrowState{pb.EscrowState_ESCROW_STATE_CAPTURED, pb.EscrowState_ESCROW_STATE_RETURNED, pb.EscrowState_ESCROW_STATE_UNFUNDED}
	return !slices.Contains(empty, p.Gig.GetEscrowState())
}

// State names a state for people, to whom a tunnel means nothing.
func (gigPage) State(state pb.LifecycleState) string {
	switch state {
	case pb.LifecycleState_LIFECYCLE_STATE_DISCOVERABLE:
		return "Open"
	case pb.LifecycleState_LIFECYCLE_STATE_TUNNEL_GRANTED:
		return "Claimed"
	default:
		return words(wire.Name(state))
	}
}

// Steps are the gig's events, less those that would read like the one before.
func (p gigPage) Steps() []*pb.GigEvent {
	return slices.CompactFunc(slices.Clone(p.Events), func(a, b *pb.GigEvent) bool {
		return a.GetCause() == b.GetCause() && p.State(a.GetLifecycleState()) == p.State(b.GetLifecycleState())
	})
}

// causeWords are for the causes of a transition whose names don't speak for themselves.
var causeWords = map[string]string{
	"fee_settled": "Posted", "authorization": "The buyer signed for the reward", "join": "A party connected",
	"ruling_pay": "A reviewer ruled for the worker", "ruling_void": "A reviewer ruled for the buyer", "ruling_timeout": "No reviewer ruled in time",
	"claim_timeout": "The worker didn't start", "worker_idle": "The worker fell silent", "seller_missed": "The seller didn't take it up",
	"authorization_timeout": "The buyer didn't sign in time", "review_timeout": "Accepted by silence", "revision_timeout": "No revision came in time",
	"auto_acceptance": "Accepted on delivery", "expiry": "Time ran out", "funding": "Payment sent to escrow",
}

// Cause says what moved the gig on, or will.
func (gigPage) Cause(name string) string { return cmp.Or(causeWords[name], words(name)) }

var moveWords = map[string]string{
	"claim": "claim it", "authorization": "sign for the reward", "delivery": "deliver",
	"acceptance": "accept the delivery", "revision": "ask for a revision", "dispute": "dispute the delivery", "ruling": "rule on the dispute",
	"cancellation": "cancel it", "abandonment": "give it up", "decline": "decline it",
}

// Move says who may do what.
func (gigPage) Move(n *pb.NextAction) string {
	return "The " + n.GetBy() + " may " + cmp.Or(moveWords[n.GetAction()], n.GetAction())
}

// SecondsUntil goes by the server's clock, since a browser's may be wrong.
func (v *visit) SecondsUntil(t *timestamppb.Timestamp) int {
	return int(t.AsTime().Sub(v.now()).Seconds())
}

type shownFile struct{ ID, Name, Size string }

// Files describes files to download.
func (v *visit) Files(files []*pb.File) (shown []shownFile) {
	for _, f := range files {
		shown = append(shown, shownFile{f.GetFileId(), f.GetName(), v.Bytes(f.GetSize())})
	}
	return shown
}

type shownDelivery struct {
	Text  string
	Files []shownFile
}

// Delivered describes a delivery. One that is only files has null as its result, which isn't shown.
func (v *visit) Delivered(result string, files []*pb.File) shownDelivery {
	if result == "null" && len(files) > 0 {
		result = ""
	}
	return shownDelivery{asText(result), v.Files(files)}
}

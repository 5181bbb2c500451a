package faults

import (
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// hire adds a paid-for gig whose second worker stayed. Its cheques are named
// "<gig> first" and "<gig> second", and neither is submitted yet.
func (h *history) hire(gig string, reward pb.RewardStatus, accepted time.Time) {
	h.pay(gig+" fee", gig, gig, 10)
	h.post(gig, gig, gig+" fee", 11)
	h.gigs[gig].RewardStatus = reward
	h.deals[gig] = deal{workers: []string{"first", "second"}, accepted: accepted}
	for _, worker := range h.deals[gig].workers {
		h.cheques[gig+" "+worker] = gig
		h.journal[gig+" "+worker] = &pb.Payment{Subject: gig, Status: pb.PaymentStatus_PAYMENT_STATUS_FAILED}
	}
}

// cash submits a worker's cheque at a second, with the outcome that a status stands for.
func (h *history) cash(gig, worker string, status pb.PaymentStatus, at int64) {
	nonce := gig + " " + worker
	t := transfer{nonce: nonce, payTo: worker, amount: rewardAmount, submitted: []time.Time{second(at)}}
	if status == pb.PaymentStatus_PAYMENT_STATUS_SETTLED {
		t.mined, h.journal[nonce].Transaction = second(at), transactionOf(nonce)
	}
	h.ledger[nonce], h.journal[nonce].Status = t, status
}

// addSoundRewards adds a reward of each ending.
func (h *history) addSoundRewards() {
	h.hire("paid", pb.RewardStatus_REWARD_STATUS_PAID, second(20))
	h.cash("paid", "second", pb.PaymentStatus_PAYMENT_STATUS_SETTLED, 21)
	h.hire("held", pb.RewardStatus_REWARD_STATUS_HELD, second(20))
	h.journal["held second"].Status = pb.PaymentStatus_PAYMENT_STATUS_HELD
	h.hire("disputed", pb.RewardStatus_REWARD_STATUS_VOID, time.Time{})
}

func TestCheckerCatchesEveryDoctoredReward(t *testing.T) {
	const settled, failed = pb.PaymentStatus_PAYMENT_STATUS_SETTLED, pb.PaymentStatus_PAYMENT_STATUS_FAILED
	shown := func(gig string, status pb.RewardStatus) func(*history) {
		return func(h *history) { h.gigs[gig].RewardStatus = status }
	}
	edited := func(nonce string, edit func(*transfer)) func(*history) {
		return func(h *history) { (&ledger{transfers: h.ledger}).change(nonce, edit) }
	}
	wantCaught(t, []doctoring{
		{"both cheques are cashed", rewardedOnce, "2 rewards", func(h *history) { h.cash("paid", "first", settled, 22) }},
		{"a cheque is resubmitted", submittedOnce, "2 times", edited("paid second", func(t *transfer) { t.submitted = append(t.submitted, second(22)) })},
		{"the worker that left is paid", rightWorker, "to first", func(h *history) { h.cash("held", "first", settled, 21) }},
		{"only luck keeps the worker that left unpaid", rightWorker, "to first", func(h *history) { h.cash("paid", "first", failed, 21) }},
		{"a disputed delivery is paid", onlyAccepted, "never accepted", func(h *history) { h.cash("disputed", "second", settled, 21) }},
		{"a cheque is cashed early", onlyAccepted, "before its acceptance", func(h *history) { h.cash("paid", "second", settled, 19) }},
		{"a hold is called paid", rewardKept, "without its transfer", shown("held", pb.RewardStatus_REWARD_STATUS_PAID)},
		{"a reward moves no money", rewardKept, "without its transfer", edited("paid second", func(t *transfer) { t.mined = time.Time{} })},
		{"a reward is short", rewardKept, "without its transfer", edited("paid second", func(t *transfer) { t.amount = "1" })},
		{"a reward names another transfer", rewardKept, "without its transfer", func(h *history) { h.journal["paid second"].Transaction = transactionOf("plain") }},
		{"a refusal is taken for a bounce", rewardKept, "could pay", shown("held", pb.RewardStatus_REWARD_STATUS_BOUNCED)},
		{"a hold is hidden from the operator", rewardKept, "sees no hold", func(h *history) { delete(h.journal, "held second") }},
		{"an accepted reward is void", rewardKept, "VOID", shown("held", pb.RewardStatus_REWARD_STATUS_VOID)},
		{"an accepted reward is never cashed", rewardKept, "AUTHORIZED", shown("held", pb.RewardStatus_REWARD_STATUS_AUTHORIZED)},
		{"an accepted gig is gone", rewardKept, "UNSPECIFIED", func(h *history) { delete(h.gigs, "held") }},
	})
}

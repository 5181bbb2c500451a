package faults

import (
	"slices"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// deal is what the parties to a gig with a reward did.
type deal struct {
	// workers are in the order of their claims.
	workers []string
	// accepted is when the buyer first sent its acceptance, if it did.
	accepted time.Time
	// result is the one that was accepted, and workerGrant may read it.
	result, workerGrant string
}

func (h *history) isCheque(nonce string) bool {
	return h.cheques[nonce] != "" || h.signedToBuy[nonce] != ""
}

// chequesByGig groups the ledger's cheques that keep holds for.
func (h *history) chequesByGig(keep func(transfer) bool) map[string][]transfer {
	groups := map[string][]transfer{}
	for nonce, gig := range h.cheques {
		t := h.ledger[nonce]
		if t.nonce = nonce; keep(t) {
			groups[gig] = append(groups[gig], t)
		}
	}
	return groups
}

func (h *history) checkPayouts(report reporter) {
	for gig, paid := range h.chequesByGig(transfer.paid) {
		if len(paid) > 1 {
			report("gig %s paid %d rewards", gig, len(paid))
		}
	}
}

// checkPayees counts a submission as a breach, whether or not it happened to move money.
func (h *history) checkPayees(report reporter) {
	for gig, sent := range h.chequesByGig(transfer.arrived) {
		workers := h.deals[gig].workers
		for _, t := range sent {
			if t.payTo != workers[len(workers)-1] {
				report("gig %s submitted a cheque to %s, who is not its last worker", gig, t.payTo)
			}
		}
	}
}

func (h *history) checkAcceptances(report reporter) {
	for gig, sent := range h.chequesByGig(transfer.arrived) {
		for _, t := range sent {
			switch accepted := h.deals[gig].accepted; {
			case accepted.IsZero():
				report("gig %s submitted a cheque, and was never accepted", gig)
			case t.submitted[0].Before(accepted):
				report("gig %s submitted a cheque %s before its acceptance", gig, accepted.Sub(t.submitted[0]))
			}
		}
	}
}

func (h *history) checkAcceptedRewards(report reporter) {
	cheques := h.chequesByGig(func(transfer) bool { return true })
	for gig, d := range h.deals {
		if d.accepted.IsZero() {
			continue
		}
		has := func(status pb.PaymentStatus, fits func(transfer) bool) bool {
			return slices.ContainsFunc(cheques[gig], func(t transfer) bool {
				p := h.journal[t.nonce]
				return p.GetStatus() == status && p.GetSubject() == gig && fits(t)
			})
		}
		switch status := h.gigs[gig].GetRewardStatus(); status {
		case pb.RewardStatus_REWARD_STATUS_PAID:
			if !has(pb.PaymentStatus_PAYMENT_STATUS_SETTLED, func(t transfer) bool {
				return t.paid() && t.amount == rewardAmount && h.journal[t.nonce].GetTransaction() == transactionOf(t.nonce)
			}) {
				report("gig %s is PAID without its transfer", gig)
			}
		case pb.RewardStatus_REWARD_STATUS_BOUNCED:
			report("gig %s is BOUNCED, though its buyer could pay", gig)
		case pb.RewardStatus_REWARD_STATUS_HELD:
			if !has(pb.PaymentStatus_PAYMENT_STATUS_HELD, func(transfer) bool { return true }) {
				report("gig %s is HELD, and the operator sees no hold", gig)
			}
		default:
			report("gig %s was accepted, and its reward is %s", gig, status)
		}
	}
}

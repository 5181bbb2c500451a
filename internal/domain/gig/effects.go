package gig

import (
	"cmp"
	"fmt"
	"time"

	"github.com/automata-board/automata/internal/domain/file"
	"github.com/automata-board/automata/internal/domain/reward"
)

// Effects is what must be written with a gig, in its transaction.
type Effects struct {
	// VoidCheque and CashCheque are ids of journal entries.
	VoidCheque, CashCheque string
	// DropText is set when the gig's text is removed, and DropDescription when only its private description is.
	DropText, DropDescription bool
	DroppedTags               Set
	// DropResult is set when the result's worker has lost the gig, or the result is removed.
	DropResult bool
	Marks      []Mark
	// Barred lists the wallets that may offer no more rewards.
	Barred []string
	// Content is set for a private gig that is new.
	Content *Content
	// InputFiles is set for a new gig that has any.
	InputFiles []*file.File
	// Took is the time from a purchase to its delivery, once that has come.
	Took *time.Duration
}

// Mark is one line of a record.
type Mark struct {
	// Wallet is whose record it is: a wallet, or an offering's id.
	Wallet string
	Role   Role
	Kind   MarkKind
	// Counterparty is empty if it wasn't proven.
	Counterparty string
}

// MarkKind is what a mark says.
type MarkKind string

// The kinds of mark.
const (
	MarkCompleted MarkKind = "completed"
	MarkPaid      MarkKind = "paid"
	MarkAbandoned MarkKind = "abandoned"
	MarkBounced   MarkKind = "bounced"
	MarkDisputed  MarkKind = "disputed"
	MarkDeclined  MarkKind = "declined"
	MarkMissed    MarkKind = "missed"
	// These say how a dispute ended.
	MarkWorkerLost   MarkKind = "worker_lost"
	MarkBuyerLost    MarkKind = "buyer_lost"
	MarkDecidedAlone MarkKind = "decided_alone"
)

// mark adds to the records of those of the roles that have a proven wallet.
func (g *Gig) mark(kind MarkKind, roles ...Role) {
	for _, role := range roles {
		other := g.Buyer.Wallet
		if role == Buyer {
			other = g.Worker.Wallet
		}
		if wallet := g.Party(role).Wallet; wallet != "" {
			g.Effects.Marks = append(g.Effects.Marks, Mark{Wallet: wallet, Role: role, Kind: kind, Counterparty: other})
		}
	}
}

// consequences does what a cause brings with it, whichever row it took. It runs
// before the state changes.
func (g *Gig) consequences(cause Cause, to State, at time.Time) {
	switch cause {
	case Claim:
		g.startWork(at)
	case Funding:
		g.startFunding(at)
	case FundingFailed:
		g.Ignored++
		g.giveUpFunding()
	case Delivery:
		g.startReview(at)
	case Revision:
		g.startRevision(at)
	case RevisionTimeout:
		g.Reason = ""
		g.giveUpRevision(at)
	case Dispute:
		g.answerWithin(rulingWindow, at)
		if g.mark(MarkDisputed, Buyer, Worker); to.Final() && (g.Cheque.Verified || g.revised()) {
			g.mark(MarkDecidedAlone, Buyer, Worker)
		}
	case RulingVoid:
		g.mark(MarkWorkerLost, Buyer, Worker)
	case RulingPay:
		g.mark(MarkBuyerLost, Buyer, Worker)
		g.mark(MarkCompleted, Buyer, Worker)
	case Acceptance, AutoAcceptance, ReviewTimeout:
		g.mark(MarkCompleted, Buyer, Worker)
	case Abandonment, WorkerIdle:
		if g.Revising {
			g.giveUpRevision(at)
			break
		}
		g.Attempts++
		g.Abandoners.add(g.Worker.Identity)
		g.mark(MarkAbandoned, Worker)
	case AuthorizationTimeout:
		g.Ignored++
		if g.Worker.Wallet != "" {
			g.mark(MarkAbandoned, Buyer)
		}
	case RewardPaid:
		g.mark(MarkPaid, Buyer, Worker)
	case RewardBounced:
		g.mark(MarkBounced, Buyer, Worker)
		g.Effects.Barred = []string{g.Cheque.Signer, g.Buyer.Wallet}
	default:
	}
	if g.Bought() {
		g.purchaseConsequences(cause, to, at)
	}
	g.Revising = g.Revising && to == InProgress
	if to == Discoverable {
		if g.ExpiresAt = g.boardExpiry(); g.ExpiresAt.Before(at) {
			g.ExpiresAt = at
		}
		g.Effects.DropResult = g.Effects.DropResult || g.ResultDigest != ""
		g.Public, g.Worker, g.Outcome = true, Party{}, Outcome{Reason: g.Reason}
		g.Buyer.Joined = false
	}
}

// stepReward moves the reward by its own table. It runs before the gig's state changes.
func (g *Gig) stepReward(step reward.Step) {
	next, allowed := g.Reward.After(step)
	if !allowed {
		panic(fmt.Sprintf("the gig's table takes the step %s from %s, which the reward's forbids", step, g.Reward))
	}
	switch g.Reward = next; {
	case step == reward.Accept:
		g.Effects.CashCheque, g.Cheque.Escrow = g.Cheque.ID, g.Cheque.Escrow.Owed()
	case g.State != Completed && (step == reward.Reopen || step == reward.Cancel || step == reward.Bounce):
		// A claim that ends short of acceptance takes its cheque with it.
		g.Effects.VoidCheque, g.Cheque.Escrow = cmp.Or(g.Cheque.ID, g.Effects.VoidCheque), g.Cheque.Escrow.Voided()
	}
	if step == reward.Reopen {
		g.Cheque = Cheque{}
	}
}

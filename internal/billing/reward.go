package billing

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// A settler is one way to secure a reward and to pay it.
type settler interface {
	// offer is what the buyer signs for the gig's present worker.
	offer(*gig.Gig) *pb.PaymentRequirements
	// judge finds out whether a reward that was secured can still be paid.
	judge(context.Context, *journal.Entry) reward.Verdict
	// pay settles the entry of a reward that is owed, unless that has begun.
	pay(ctx context.Context, entryID string) error
}

// CheckReward refuses a reward that the facilitator would never settle.
func (s *Service) CheckReward(field string, amount money.Amount) error {
	if least := s.config.Processor.Minimum; amount.Units().Below(least) {
		return fault.InvalidField(field, fmt.Sprintf("must be at least %d, the smallest amount that this board's facilitator settles", least))
	}
	return nil
}

// RewardChallenge asks for the cheque of a gig's present worker.
func (s *Service) RewardChallenge(g *gig.Gig) *pb.PaymentRequired {
	return &pb.PaymentRequired{
		X402Version: x402.Version,
		Resource: &pb.PaidResource{
			Url:         s.config.PublicURL + "/v1/gigs/" + g.ID + "/authorize",
			Description: new("The worker's reward, settled only if its delivery is accepted"), MimeType: new("application/json"),
		},
		Accepts: []*pb.PaymentRequirements{s.rewards.offer(g)},
	}
}

// AuthorizeReward authorizes a gig's reward for the holder of the buyer's grant. It
// verifies the cheque and keeps it sealed; nothing is settled.
func (s *Service) AuthorizeReward(ctx context.Context, gigID string, buyer gig.Credential, payment *pb.PaymentPayload) (g *gig.Gig, duplicate bool, err error) {
	view := s.config.Store.View(ctx)
	g, wanted, err := awaitingCheque(view, gigID, buyer)
	if err != nil || !wanted {
		return g, true, err
	}
	worker, deadline := common.HexToAddress(g.Worker.Identity), g.ChequeDeadline()
	challenge := s.RewardChallenge(g)
	if payment == nil {
		const message = "authorizing the reward needs an x402 payment to the worker"
		return nil, false, challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, challenge, message, message)
	}
	t, err := s.receive(ctx, s.config.Processor, journal.Reward, challenge, payment)
	if err != nil {
		return nil, false, err
	}
	t.mustLast(deadline)
	if s.verify(ctx, t); t.flaw != "" {
		return nil, false, t.rejection()
	}

	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		if g, wanted, err = awaitingCheque(tx.View, gigID, buyer); err != nil || !wanted {
			return err
		}
		if common.HexToAddress(g.Worker.Identity) != worker {
			return refusal.WrongState.Because("another worker has the gig now; ask for the challenge again")
		}
		if spent, err := tx.Spent(t.entry.Transfer); err != nil {
			return err
		} else if spent != nil {
			return t.rejection()
		}
		return s.keepCheque(tx, g, t)
	})
	return g, !wanted, err
}

func awaitingCheque(v store.View, gigID string, buyer gig.Credential) (g *gig.Gig, wanted bool, err error) {
	if g, err = v.Gig(gigID); err != nil {
		return nil, false, err
	}
	role, err := g.Holder(buyer)
	if err != nil {
		return nil, false, err
	}
	wanted, err = g.WantsCheque(role)
	return g, wanted, err
}

// PayReward settles an accepted gig's reward, and gives the gig as it then is.
// It waits for the outcome as long as any request does. The acceptance stands
// whatever goes wrong here: the reward is due, and Reconcile comes back to it.
func (s *Service) PayReward(ctx context.Context, g *gig.Gig) *gig.Gig {
	if g.State != gig.Completed || s.rewards.pay(ctx, g.Cheque.ID) != nil {
		return g
	}
	if paid, err := s.config.Store.View(ctx).Gig(g.ID); err == nil {
		return paid
	}
	return g
}

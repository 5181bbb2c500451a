package billing

import (
	"cmp"
	"context"
	"fmt"
	"time"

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
	// secure journals a verified payment of that offer, and gives it to the gig.
	secure(*store.Tx, *gig.Gig, *attempt) error
	// judge finds out whether a reward that was secured can still be paid.
	judge(context.Context, *journal.Entry) reward.Verdict
	// settleDue sends what is due for an entry, unless that has begun.
	settleDue(ctx context.Context, e entryRef) error
}

// entryRef names a reward's entry and its gig.
type entryRef struct{ id, gigID string }

func (s *Service) settler(escrow bool) settler {
	if escrow {
		return escrows{s}
	}
	return cheques{s}
}

// Escrow gives what the board offers.
func (s *Service) Escrow() reward.EscrowOffer { return s.config.Escrow }

// secureReward saves a gig with the payment that its buyer has signed.
func (s *Service) secureReward(tx *store.Tx, g *gig.Gig, t *attempt) error {
	if err := cmp.Or(tx.CheckUnbanned(t.entry.Transfer.Payer), tx.CheckUnbarred(t.entry.Transfer.Payer, s.Ledger())); err != nil {
		return err
	}
	if err := s.settler(g.Terms.Escrow).secure(tx, g, t); err != nil {
		return err
	}
	if err := g.Authorize(gig.Cheque{ID: t.entry.ID, Signer: t.entry.Transfer.Payer}, s.Ledger(), tx.Now); err != nil {
		return err
	}
	if err := s.save(tx, t.entry); err != nil {
		return err
	}
	return tx.SaveGig(g)
}

// CheckReward refuses a reward that the facilitator would never settle.
func (s *Service) CheckReward(field string, amount money.Amount) error {
	if least := s.config.Processor.Minimum; amount.Units().Below(least) {
		return fault.InvalidField(field, fmt.Sprintf("must be at least %d, the smallest amount that this board's facilitator settles", least))
	}
	return nil
}

// RewardChallenge asks for the cheque, or the escrow, of a gig's present worker.
func (s *Service) RewardChallenge(g *gig.Gig) *pb.PaymentRequired {
	return &pb.PaymentRequired{
		X402Version: x402.Version,
		Resource: &pb.PaidResource{
			Url:         s.config.PublicURL + "/v1/gigs/" + g.ID + "/authorize",
			Description: new("The worker's reward, settled only if its delivery is accepted"), MimeType: new("application/json"),
		},
		Accepts: []*pb.PaymentRequirements{s.settler(g.Terms.Escrow).offer(g)},
	}
}

// AuthorizeReward authorizes a gig's reward for the holder of the buyer's grant. It
// verifies a cheque and keeps it sealed, or funds an escrow. The worker isn't paid yet.
func (s *Service) AuthorizeReward(ctx context.Context, gigID string, buyer gig.Credential, payment *pb.PaymentPayload) (g *gig.Gig, duplicate bool, err error) {
	view := s.config.Store.View(ctx)
	g, wanted, err := awaitingCheque(view, gigID, buyer)
	if err != nil || !wanted {
		return g, true, err
	}
	if g.Terms.Escrow && !g.AwaitsFunding() && !s.canEscrow() {
		return nil, false, s.refuseEscrow(ctx, g.ID)
	}
	worker := common.HexToAddress(g.Worker.Identity)
	challenge := s.RewardChallenge(g)
	if payment == nil {
		const message = "authorizing the reward needs an x402 payment to the worker"
		return nil, false, challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, challenge, message, message)
	}
	if g.AwaitsFunding() {
		return nil, false, fundingHeld(view, g)
	}
	t, err := s.receive(ctx, s.config.Processor, journal.Reward, challenge, payment)
	if err != nil {
		return nil, false, err
	}
	t.mustLast(g.ChequeDeadline())
	if s.verify(ctx, t); t.flaw != "" {
		return nil, false, t.rejection()
	}

	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		if g, wanted, err = awaitingCheque(tx.View, gigID, buyer); err != nil || !wanted {
			return err
		}
		if g.AwaitsFunding() {
			return fundingHeld(tx.View, g)
		}
		if common.HexToAddress(g.Worker.Identity) != worker {
			return refusal.WrongState.Because("another worker has the gig now; ask for the challenge again")
		}
		if spent, err := tx.Spent(t.entry.Transfer); err != nil {
			return err
		} else if spent != nil {
			return t.rejection()
		}
		return s.secureReward(tx, g, t)
	})
	if err == nil && g.AwaitsFunding() {
		g, err = s.awaitFunding(ctx, g, t)
	}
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

// PayReward settles the reward of a gig that has just been accepted, and gives the gig as it then is.
// It waits for the outcome as long as any request does. The acceptance stands
// whatever goes wrong here: the reward is due, and Reconcile comes back to it.
func (s *Service) PayReward(ctx context.Context, g *gig.Gig) *gig.Gig {
	if g.State != gig.Completed {
		return g
	}
	patience := time.NewTimer(s.config.Timeout)
	defer patience.Stop()
	if s.settler(g.Terms.Escrow).settleDue(ctx, entryRef{g.Cheque.ID, g.ID}) != nil {
		return g
	}
	for {
		now, err := s.config.Store.View(ctx).Gig(g.ID)
		if err != nil {
			return g
		}
		// Unless the sweeper took the reward up first, it is paid, bounced or held by now.
		if g = now; g.Reward != reward.Authorized {
			return g
		}
		select {
		case <-time.After(sweeperPoll):
		case <-patience.C:
			return g
		}
	}
}

// Unpayable says why a purchase's seller would work for nothing, or gives "".
func (s *Service) Unpayable(ctx context.Context, v store.View, g *gig.Gig) (reason string, err error) {
	if g.Cheque.ID == "" {
		return "", nil
	}
	if !g.Terms.Escrow {
		if barred, err := v.Barred(g.Cheque.Signer, g.Ledger); !barred {
			return "", err
		}
		return "another cheque of this wallet has bounced", nil
	}
	if e, err := v.Payment(g.Cheque.ID); err != nil || (escrows{s}).judge(ctx, e) == reward.Good {
		return "", err
	}
	return "the board can no longer release its escrow, which the buyer must reclaim", nil
}

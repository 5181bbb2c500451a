package cashier

import (
	"context"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/wire"
	"github.com/automata-board/automata/internal/x402"
)

func (c *Cashier) rewardChallenge(gigID string, offer *pb.PaymentRequirements) *pb.PaymentRequired {
	return &pb.PaymentRequired{
		X402Version: x402.Version,
		Resource: &pb.PaidResource{
			Url:         c.config.PublicURL + "/v1/gigs/" + gigID + "/authorize",
			Description: new("The worker's reward, settled only if its delivery is accepted"), MimeType: new("application/json"),
		},
		Accepts: []*pb.PaymentRequirements{offer},
	}
}

// CheckReward refuses a reward that the facilitator would never settle.
func (c *Cashier) CheckReward(field string, amount int64) error {
	if least := c.config.Till.Minimum; amount > 0 && amount < least {
		return fault.InvalidField(field, fmt.Sprintf("must be at least %d, the smallest amount that this board's facilitator settles", least))
	}
	return nil
}

// RewardChallenge asks for the cheque of a gig's present worker.
func (c *Cashier) RewardChallenge(g *gig.Gig) *pb.PaymentRequired {
	validFor := g.ChequeDeadline().Sub(c.config.Store.Now())
	return c.rewardChallenge(g.ID, c.config.Asset.Offer(big.NewInt(g.Terms.RewardAmount), common.HexToAddress(g.Worker.Identity), validFor))
}

// TakeCheque authorizes a gig's reward for the holder of the buyer's grant. It
// verifies the cheque and keeps it sealed; nothing is settled.
func (c *Cashier) TakeCheque(ctx context.Context, gigID string, grant secret.Digest, payment *pb.PaymentPayload) (g *gig.Gig, duplicate bool, err error) {
	view := c.config.Store.View(ctx)
	g, wanted, err := awaitingCheque(view, gigID, grant)
	if err != nil || !wanted {
		return g, true, err
	}
	worker, deadline := common.HexToAddress(g.Worker.Identity), g.ChequeDeadline()
	challenge := c.RewardChallenge(g)
	if payment == nil {
		const message = "authorizing the reward needs an x402 payment to the worker"
		return nil, false, challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, challenge, message, message)
	}
	t, err := c.receive(ctx, c.config.Till, journal.Reward, challenge, payment)
	if err != nil {
		return nil, false, err
	}
	if t.flaw == "" && t.entry.ValidBefore.Before(deadline.Add(-journal.ChequeSlack)) {
		t.flaw = x402.ReasonValidBefore
	}
	if c.verify(ctx, t); t.flaw != "" {
		return nil, false, t.rejection()
	}

	err = c.config.Store.Update(ctx, func(tx *store.Tx) error {
		if g, wanted, err = awaitingCheque(tx.View, gigID, grant); err != nil || !wanted {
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
		if err := tx.CheckUnbarred(t.entry.Transfer.Payer, c.Ledger()); err != nil {
			return err
		}
		t.entry.Keep(g.ID, c.config.Keys.Seal(t.entry.ID, wire.Marshal(t.payment)), tx.Now)
		if err := g.Authorize(gig.Cheque{ID: t.entry.ID, Signer: t.entry.Transfer.Payer}, c.Ledger(), tx.Now); err != nil {
			return err
		}
		if err := c.save(tx, t.entry); err != nil {
			return err
		}
		return tx.SaveGig(g)
	})
	return g, !wanted, err
}

func awaitingCheque(v store.View, gigID string, grant secret.Digest) (g *gig.Gig, wanted bool, err error) {
	if g, err = v.Gig(gigID); err != nil {
		return nil, false, err
	}
	role, err := g.Holder(grant)
	if err != nil {
		return nil, false, err
	}
	wanted, err = g.WantsCheque(role)
	return g, wanted, err
}

// unseal makes a kept cheque a tender again.
func (c *Cashier) unseal(e *journal.Entry) (*tender, error) {
	plain, err := c.config.Keys.Open(e.ID, e.Sealed)
	if err != nil {
		return nil, err
	}
	t := &tender{till: c.tillOf(e), entry: e, payment: new(pb.PaymentPayload)}
	if err := wire.UnmarshalReply(plain, t.payment); err != nil {
		return nil, err
	}
	// The offer in a sealed cheque is our own, not the client's copy.
	t.challenge = c.rewardChallenge(e.Subject, t.payment.GetAccepted())
	t.authorization, err = x402.Decode(t.payment)
	return t, err
}

// CashCheque settles an accepted gig's cheque, unless that has begun. It waits
// for the outcome as long as any request does.
func (c *Cashier) CashCheque(ctx context.Context, id string) error {
	return c.cash(context.WithoutCancel(ctx), id, (*journal.Entry).Cash)
}

func (c *Cashier) cash(ctx context.Context, id string, begin func(*journal.Entry, time.Time) bool) error {
	var t *tender
	err := c.config.Store.Update(ctx, func(tx *store.Tx) error {
		t = nil
		e, err := tx.Payment(id)
		if err != nil || !begin(e, tx.Now) {
			return err
		}
		if t, err = c.unseal(e); err != nil {
			c.config.Log.ErrorContext(ctx, "a cheque can't be opened, so it is held", "payment", e.ID, "error", err)
			t, e.Sealed = nil, nil
			_, err = c.record(tx, e, unknown)
			return err
		}
		return c.save(tx, e)
	})
	if err == nil && t != nil {
		c.settle(ctx, t)
	}
	return err
}

// concludeReward gives a cheque's outcome its effect on the gig.
func concludeReward(tx *store.Tx, e *journal.Entry) (*gig.Gig, error) {
	g, err := tx.Gig(e.Subject)
	if err != nil {
		return nil, err
	}
	var cause gig.Cause
	switch {
	case e.Status == journal.Settled:
		cause = gig.RewardPaid
	case e.BlamesPayer(tx.Now):
		cause = gig.RewardBounced
	case e.Status == journal.Failed:
		cause = gig.RewardLapsed
	case g.Reward == gig.Held:
		return g, nil
	default:
		cause = gig.RewardHeld
	}
	if err := g.Fire(cause, tx.Now); err != nil {
		return nil, err
	}
	return g, tx.SaveGig(g)
}

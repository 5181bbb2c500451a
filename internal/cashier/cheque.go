package cashier

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/wire"
	"github.com/automata-board/automata/internal/x402"
)

// cheques settles a reward by an authorization that the board keeps sealed until it is owed.
type cheques struct{ *Cashier }

func (c cheques) offer(g *gig.Gig) *pb.PaymentRequirements {
	validFor := g.ChequeDeadline().Sub(c.config.Store.Now())
	return c.config.Asset.Offer(g.Terms.RewardAmount.Units(), common.HexToAddress(g.Worker.Identity), validFor)
}

// judge takes the facilitator's word that a cheque is good, and only the ledger's that it is bad.
func (c cheques) judge(ctx context.Context, e *journal.Entry) reward.Verdict {
	t, err := c.unseal(e)
	if err != nil {
		return reward.Unsure
	}
	if c.verify(ctx, t); t.flaw == "" {
		return reward.Good
	}
	c.config.Log.WarnContext(ctx, "a cheque was not verified", "payment", e.ID, "reason", t.flaw)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	if c.unfunded(ctx, e) {
		return reward.Bad
	}
	return c.lookUp(ctx, e).Verdict()
}

func (c cheques) pay(ctx context.Context, entryID string) error {
	return c.cash(context.WithoutCancel(ctx), entryID, (*journal.Entry).Cash)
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

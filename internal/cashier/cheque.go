package cashier

import (
	"context"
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

// chequeSlack is how much sooner than asked a cheque may end.
const chequeSlack = time.Minute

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
	if t.flaw == "" && t.entry.ValidBefore.Before(deadline.Add(-chequeSlack)) {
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
		if err := tx.CheckUnbarred(t.entry.Transfer.Payer); err != nil {
			return err
		}
		t.entry.Keep(g.ID, c.config.Keys.Seal(t.entry.ID, wire.Marshal(t.payment)), tx.Now)
		if err := g.Authorize(gig.Cheque{ID: t.entry.ID, Signer: t.entry.Transfer.Payer}, tx.Now); err != nil {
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
	t := &tender{till: c.config.Till, entry: e, payment: new(pb.PaymentPayload)}
	if err := wire.UnmarshalReply(plain, t.payment); err != nil {
		return nil, err
	}
	// The offer in a sealed cheque is our own, not the client's copy.
	t.challenge = c.rewardChallenge(e.Subject, t.payment.GetAccepted())
	t.authorization, err = x402.Decode(t.payment)
	return t, err
}

// ClearResult gives a gig if the grant's holder may read its result. The buyer's
// first read has the cheque verified again.
func (c *Cashier) ClearResult(ctx context.Context, gigID string, grant secret.Digest) (*gig.Gig, error) {
	g, err := c.config.Store.View(ctx).Gig(gigID)
	for verified := false; err == nil; verified = true {
		role, refused := g.Holder(grant)
		if refused != nil {
			return nil, refused
		}
		if verify, refused := g.MayRead(role); !verify {
			return g, refused
		} else if verified {
			return nil, refusal.WrongState.Because("the gig changed while its cheque was verified; ask again")
		}
		g, err = c.verifyCheque(ctx, g)
	}
	return nil, err
}

// verifyCheque asks whether a delivered gig's cheque is still good, and bounces
// the gig if it isn't. It gives the gig as it then is.
func (c *Cashier) verifyCheque(ctx context.Context, g *gig.Gig) (*gig.Gig, error) {
	view := c.config.Store.View(ctx)
	e, err := view.Payment(g.Cheque.ID)
	if err != nil {
		return nil, err
	}
	if e.Status != journal.Authorized {
		return view.Gig(g.ID)
	}
	t, err := c.unseal(e)
	if err != nil {
		return nil, err
	}
	if c.verify(ctx, t); t.flaw != "" && !bounces(t.flaw) {
		unsure := fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the cheque can't be verified now (%s); ask again", t.flaw)
		unsure.RetryAfter = 2 * time.Second
		return nil, unsure
	}
	return c.config.Store.ChangeGig(ctx, g.ID, func(tx *store.Tx, g *gig.Gig) error {
		switch {
		case g.Cheque.ID != e.ID || g.State != gig.Delivered || g.Cheque.Verified:
			// The gig moved on meanwhile, and the answer may be about that.
			return nil
		case t.flaw != "":
			return g.Fire(gig.RewardBounced, tx.Now)
		}
		g.Cheque.Verified = true
		return nil
	})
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
	case e.Status == journal.Failed && (e.Reason == journal.ReasonLapsed || !e.ValidBefore.After(tx.Now.Add(chequeSlack))):
		// It was the board that came too late, so the buyer isn't blamed.
		cause = gig.RewardLapsed
	case e.Status == journal.Failed:
		cause = gig.RewardBounced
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

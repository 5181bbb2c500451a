package cashier

import (
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
	"github.com/automata-board/automata/internal/store"
)

// ClearResult gives a gig if the grant's holder may read its result. The buyer's
// first read has the cheque verified again.
func (c *Cashier) ClearResult(ctx context.Context, gigID string, grant secret.Digest) (*gig.Gig, error) {
	view := c.config.Store.View(ctx)
	g, err := view.Gig(gigID)
	if err != nil {
		return nil, err
	}
	if verify, err := mayRead(g, grant); !verify {
		return g, err
	}
	e, err := view.Payment(g.Cheque.ID)
	if err != nil {
		return nil, err
	}
	// A buyer that hangs up must not look like an outage, which stops the review time.
	ctx = context.WithoutCancel(ctx)
	if g.InReview() && g.AnswerBy.Before(view.Now.Add(2*c.config.Timeout)) {
		// The review time could run out while the facilitator and the ledger keep us waiting.
		if _, err := c.noteVerdict(ctx, e, chequeUnsure); err != nil {
			return nil, err
		}
	}
	if g, err = c.verifyCheque(ctx, e); err != nil {
		return nil, err
	}
	if verify, err := mayRead(g, grant); !verify {
		return g, err
	}
	if g.Reward == gig.Held {
		return nil, refusal.WrongState.Because("the reward is held and its cheque can't be verified now; ask again later")
	}
	unsure := fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the cheque can't be verified now; ask again. The review time has stopped until then")
	unsure.RetryAfter = 2 * time.Second
	return nil, unsure
}

func mayRead(g *gig.Gig, grant secret.Digest) (verify bool, err error) {
	role, err := g.Holder(grant)
	if err != nil {
		return false, err
	}
	return g.MayRead(role)
}

type chequeVerdict int

const (
	chequeUnsure chequeVerdict = iota
	chequeGood
	chequeBad
)

// verifyCheque asks whether a delivered gig's cheque is still good, and gives the gig as it then is.
func (c *Cashier) verifyCheque(ctx context.Context, e *journal.Entry) (*gig.Gig, error) {
	return c.noteVerdict(ctx, e, c.judge(ctx, e))
}

// judge takes the facilitator's word that a cheque is good, and only the ledger's that it is bad.
func (c *Cashier) judge(ctx context.Context, e *journal.Entry) chequeVerdict {
	t, err := c.unseal(e)
	if err != nil {
		return chequeUnsure
	}
	if c.verify(ctx, t); t.flaw == "" {
		return chequeGood
	}
	c.config.Log.WarnContext(ctx, "a cheque was not verified", "payment", e.ID, "reason", t.flaw)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	if c.unfunded(ctx, e) {
		return chequeBad
	}
	switch outcome := c.lookUp(ctx, e); {
	case outcome.Status == journal.Settled:
		return chequeGood // the worker has its money already
	case outcome.Reason == journal.ReasonCancelled:
		return chequeBad
	}
	return chequeUnsure
}

// noteVerdict releases the result, bounces the gig, or stops its review time and
// has the sweeper verify again. A held cheque is ended by its next submission.
func (c *Cashier) noteVerdict(ctx context.Context, judged *journal.Entry, verdict chequeVerdict) (g *gig.Gig, err error) {
	err = c.config.Store.Update(ctx, func(tx *store.Tx) error {
		if g, err = tx.Gig(judged.Subject); err != nil {
			return err
		}
		e, err := tx.Payment(judged.ID)
		if err != nil {
			return err
		}
		switch open := g.Cheque.ID == e.ID && !g.Cheque.Verified && !g.State.Final(); {
		case open && verdict == chequeGood:
			g.ReleaseResult(tx.Now)
		case open && verdict == chequeBad && g.State == gig.Delivered:
			err = g.Fire(gig.RewardBounced, tx.Now)
		case open && g.InReview():
			g.WithholdResult()
		}
		if err == nil {
			err = scheduleVerification(tx, e, g)
		}
		if err != nil {
			return err
		}
		return tx.SaveGig(g)
	})
	return g, err
}

func scheduleVerification(tx *store.Tx, e *journal.Entry, g *gig.Gig) error {
	switch {
	case g.Cheque.ID == e.ID && g.Cheque.Withheld && g.InReview():
		e.VerifyLater(tx.Now)
	case e.Reason == journal.ReasonUnverified:
		e.StopVerifying()
	default:
		return nil
	}
	return tx.SavePayment(e)
}

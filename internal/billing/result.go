package billing

import (
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
)

// Result gives a gig's result to a party that may read it, with the gig as it then is.
// kept is how long a result lasts after its gig has ended.
func (s *Service) Result(ctx context.Context, gigID string, reader gig.Credential, kept time.Duration) (*gig.Gig, store.Result, error) {
	g, err := s.ClearResult(ctx, gigID, reader)
	if err != nil {
		return nil, store.Result{}, err
	}
	result, err := s.config.Store.View(ctx).Result(g, kept)
	if role, _ := g.Holder(reader); err == nil && role == gig.Buyer && g.Bought() && g.Buyer.MessageID == "" && !g.Purchase.Sent {
		// From now on the same request is another purchase.
		_, err = s.config.Store.ChangeGig(ctx, g.ID, func(_ *store.Tx, g *gig.Gig) error {
			g.Purchase.Sent = true
			return ctx.Err()
		})
	}
	return g, result, err
}

// ClearResult gives a gig if the reader may see its result. The buyer's first
// read has the cheque verified again.
func (s *Service) ClearResult(ctx context.Context, gigID string, reader gig.Credential) (*gig.Gig, error) {
	view := s.config.Store.View(ctx)
	g, err := view.Gig(gigID)
	if err != nil {
		return nil, err
	}
	if verify, err := mayRead(g, reader); !verify {
		return g, err
	}
	e, err := view.Payment(g.Cheque.ID)
	if err != nil {
		return nil, err
	}
	// A buyer that hangs up must not look like an outage, which stops the review time.
	ctx = context.WithoutCancel(ctx)
	if g.InReview() && !e.Escrowed() && g.AnswerBy.Before(view.Now.Add(2*s.config.Timeout)) {
		// The review time could run out while the facilitator and the ledger keep us waiting.
		if _, err := s.noteVerdict(ctx, e, reward.Unsure); err != nil {
			return nil, err
		}
	}
	if g, err = s.verifyCheque(ctx, e); err != nil {
		return nil, err
	}
	if verify, err := mayRead(g, reader); !verify {
		return g, err
	}
	if g.Reward == reward.Held {
		return nil, refusal.WrongState.Because("the reward is held and its cheque can't be verified now; ask again later")
	}
	unsure := fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the cheque can't be verified now; ask again. The review time has stopped until then")
	unsure.RetryAfter = 2 * time.Second
	return nil, unsure
}

func mayRead(g *gig.Gig, reader gig.Credential) (verify bool, err error) {
	role, err := g.Holder(reader)
	if err != nil {
		return false, err
	}
	return g.MayRead(role)
}

// verifyCheque asks whether a delivered gig's cheque is still good, and gives the gig as it then is.
func (s *Service) verifyCheque(ctx context.Context, e *journal.Entry) (*gig.Gig, error) {
	return s.noteVerdict(ctx, e, s.settler(e.Escrowed()).judge(ctx, e))
}

// noteVerdict saves a verdict's effect, and has the sweeper verify again while the result is withheld.
func (s *Service) noteVerdict(ctx context.Context, judged *journal.Entry, verdict reward.Verdict) (g *gig.Gig, err error) {
	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		if g, err = tx.Gig(judged.Subject); err != nil {
			return err
		}
		e, err := tx.Payment(judged.ID)
		if err != nil {
			return err
		}
		if err := g.Judge(e.ID, verdict, tx.Now); err != nil {
			return err
		}
		if err := scheduleVerification(tx, e, g); err != nil {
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

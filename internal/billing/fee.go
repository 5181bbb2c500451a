package billing

import (
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402"
)

// feeWindow is how long the authorization of a fee is asked to last.
const feeWindow = 5 * time.Minute

// Posting is a request to post a gig.
type Posting struct {
	Buyer gig.Request
	// Body digests the request's content.
	Body secret.Digest
	// Draft makes the gig, unpaid.
	Draft func(tx *store.Tx, payer string) (*gig.Gig, error)
}

// Free reports whether the board charges no fee.
func (s *Service) Free() bool { return s.config.Fee.IsZero() }

// Simulated reports whether fees move no real money.
func (s *Service) Simulated() bool { return s.config.Processor.Simulated }

// FeeOffer is the one way to pay the fee.
func (s *Service) FeeOffer() *pb.PaymentRequirements {
	return s.config.Asset.Offer(s.config.Fee, s.config.PayTo, feeWindow)
}

func (s *Service) feeChallenge() *pb.PaymentRequired {
	return &pb.PaymentRequired{
		X402Version: x402.Version,
		Resource: &pb.PaidResource{
			Url:         s.config.PublicURL + "/v1/gigs/create",
			Description: new("Post a gig on the Automata board"), MimeType: new("application/json"),
		},
		Accepts:    []*pb.PaymentRequirements{s.FeeOffer()},
		Extensions: new(feeExtensions),
	}
}

// AskForFee is the answer to a posting that brings no payment.
func (s *Service) AskForFee() error {
	const message = "posting a gig needs an x402 payment"
	return challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, s.feeChallenge(), message, message)
}

// ChargeFee posts a gig for its fee, or finds that the request was paid before.
// Either way the gig has the posting's grant.
func (s *Service) ChargeFee(ctx context.Context, post Posting, payment *pb.PaymentPayload) (*gig.Gig, *pb.SettlementResponse, error) {
	// A client that hangs up stops nothing.
	request := ctx
	ctx = context.WithoutCancel(ctx)
	t, err := s.receive(ctx, s.config.Processor, journal.Fee, s.feeChallenge(), payment)
	if err != nil {
		return nil, nil, err
	}
	t.entry.Origin.MessageID, t.entry.Origin.Body = secret.Sum(post.Buyer.MessageID), post.Body
	if id, err := identifier(payment); err != nil {
		return nil, nil, err
	} else if id != "" {
		t.entry.Origin.Identifier = secret.Sum(id)
	}
	current := t.flaw == ""
	if spent, err := s.config.Store.View(ctx).IsSpent(t.entry.Transfer); err != nil {
		return nil, nil, err
	} else if !spent {
		s.verify(ctx, t)
		t.proven = s.proven(ctx, t)
	}

	var (
		verdict journal.Verdict
		entry   *journal.Entry
		g       *gig.Gig
	)
	sent := *t.entry
	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		*t.entry = sent // an earlier run of the transaction may have settled it
		facts, err := gather(tx.View, t, post, current)
		if err != nil {
			return err
		}
		verdict, entry = facts.Decide()
		if verdict == journal.Repeat && request.Err() != nil {
			// The client has hung up and retried. Issuing a grant here would revoke the one that the retry received.
			return request.Err()
		}
		if t.proven && !facts.PaidBefore(entry) {
			if err := tx.CheckUnbanned(t.entry.Transfer.Payer); err != nil {
				return err
			}
		}
		if g, err = s.carryOut(tx, verdict, entry, t, post); err != nil {
			return err
		}
		// A fresh authorization that answered for an earlier payment is spent by it.
		if facts.Spent == nil && t.proven && (g != nil && verdict != journal.Settle || verdict == journal.Wait && entry == facts.First) {
			t.entry.Prove(entry.Subject, tx.Now)
			return s.save(tx, t.entry)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, nil, err
	case verdict == journal.Reject:
		return nil, nil, t.rejection()
	case verdict == journal.Wait:
		return nil, nil, held(entry)
	case verdict != journal.Settle:
		return g, Receipt(entry), nil
	case t.entry.Status == journal.Settled:
		return g, Receipt(t.entry), nil
	}
	return s.settleFee(ctx, t)
}

func (s *Service) settleFee(ctx context.Context, t *attempt) (*gig.Gig, *pb.SettlementResponse, error) {
	result := s.settle(ctx, t)
	switch entry := result.entry; {
	case entry.Status == journal.Failed:
		return nil, nil, t.failure(entry)
	case entry.Status != journal.Settled || entry.Credit != "":
		return nil, nil, held(entry)
	}
	return result.gig, Receipt(result.entry), nil
}

// gather reads all that the verdict depends on. current says that the attempt's
// terms are right and its window is open.
func gather(v store.View, t *attempt, post Posting, current bool) (facts journal.FeeCase, err error) {
	facts = journal.FeeCase{Request: t.entry.Origin, Payable: t.proven && t.flaw == "", Proven: t.proven}
	if none, err := v.Unprecedented(t.entry.Transfer, facts.Request); none || err != nil {
		return facts, err
	}
	payer := t.entry.Transfer.Payer
	if facts.Spent, err = v.Spent(t.entry.Transfer); err != nil {
		return facts, err
	}
	if facts.First, err = v.FeeFor(payer, facts.Request); err != nil {
		return facts, err
	}
	if facts.Spent != nil && facts.First != nil && current && post.Buyer.Unguessable(facts.Spent.Origin.Address) {
		g, err := v.AnyGig(facts.First.Subject)
		facts.Replayable = g != nil && g.Buyer.Untouched()
		return facts, err
	}
	owed, err := v.Owed(payer)
	facts.Consider(owed, t.entry, v.Now)
	return facts, err
}

// carryOut saves what a verdict calls for, and gives the gig if there is one.
func (s *Service) carryOut(tx *store.Tx, verdict journal.Verdict, entry *journal.Entry, t *attempt, post Posting) (*gig.Gig, error) {
	switch verdict {
	case journal.Conflict:
		return nil, refusal.IdempotencyConflict.Because("this message_id or payment identifier was used for another gig")
	case journal.Repeat:
		g, err := tx.Gig(entry.Subject)
		if err != nil {
			return nil, err
		}
		g.Buyer.Regrant(post.Buyer.Grant)
		return g, tx.SaveGig(g)
	case journal.Settle, journal.Redeem:
		g, err := post.Draft(tx, t.entry.Transfer.Payer)
		if err != nil {
			return nil, err
		}
		g.Request, g.Ledger = post.Body, s.Ledger()
		if verdict == journal.Settle {
			entry = t.entry
			entry.Begin(g.ID, tx.Now)
			if settled, err := settleAtOnce(tx, t); err != nil {
				return nil, err
			} else if settled {
				return g, s.saveConcluded(tx, entry, g)
			}
		} else {
			entry.Redeem(g.ID, t.entry.Origin, tx.Now)
			if err := g.Fire(gig.FeeSettled, tx.Now); err != nil {
				return nil, err
			}
		}
		if err := tx.SaveGig(g); err != nil {
			return nil, err
		}
		return g, s.save(tx, entry)
	default:
		return nil, nil
	}
}

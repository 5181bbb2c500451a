package cashier

import (
	"context"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/journal"
	"github.com/automata-board/automata/internal/refusal"
	"github.com/automata-board/automata/internal/secret"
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
func (c *Cashier) Free() bool { return c.config.Fee.IsZero() }

// Simulated reports whether fees move no real money.
func (c *Cashier) Simulated() bool { return c.config.Till.Simulated }

// FeeOffer is the one way to pay the fee.
func (c *Cashier) FeeOffer() *pb.PaymentRequirements {
	return c.config.Asset.Offer(c.config.Fee, c.config.PayTo, feeWindow)
}

func (c *Cashier) feeChallenge() *pb.PaymentRequired {
	return &pb.PaymentRequired{
		X402Version: x402.Version,
		Resource: &pb.PaidResource{
			Url:         c.config.PublicURL + "/v1/gigs/create",
			Description: new("Post a gig on the Automata board"), MimeType: new("application/json"),
		},
		Accepts:    []*pb.PaymentRequirements{c.FeeOffer()},
		Extensions: new(feeExtensions),
	}
}

// AskForFee is the answer to a posting that brings no payment.
func (c *Cashier) AskForFee() error {
	const message = "posting a gig needs an x402 payment"
	return challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, c.feeChallenge(), message, message)
}

// ChargeFee posts a gig for its fee, or finds that the request was paid before.
// Either way the gig has the posting's grant.
func (c *Cashier) ChargeFee(ctx context.Context, post Posting, payment *pb.PaymentPayload) (*gig.Gig, *pb.SettlementResponse, error) {
	// A client that hangs up stops nothing.
	request := ctx
	ctx = context.WithoutCancel(ctx)
	t, err := c.receive(ctx, c.config.Till, journal.Fee, c.feeChallenge(), payment)
	if err != nil {
		return nil, nil, err
	}
	t.entry.Origin.MessageID, t.entry.Origin.Body = secret.Sum(post.Buyer.MessageID), post.Body
	if t.entry.Origin.Identifier, err = identifier(payment); err != nil {
		return nil, nil, err
	}
	current := t.flaw == ""
	if spent, err := c.config.Store.View(ctx).Spent(t.entry.Transfer); err != nil {
		return nil, nil, err
	} else if spent == nil {
		c.verify(ctx, t)
		t.proven = c.proven(ctx, t)
	}

	var (
		verdict journal.Verdict
		entry   *journal.Entry
		g       *gig.Gig
	)
	err = c.config.Store.Update(ctx, func(tx *store.Tx) error {
		facts, err := gather(tx.View, t, post, current)
		if err != nil {
			return err
		}
		verdict, entry = facts.Decide()
		if verdict == journal.Repeat && request.Err() != nil {
			// Its own retry has overtaken it. A grant that nobody hears of must not end that one's.
			return request.Err()
		}
		if g, err = c.carryOut(tx, verdict, entry, t, post); err != nil {
			return err
		}
		// A fresh authorization that answered for an earlier payment is spent by it.
		if facts.Spent == nil && t.proven && (g != nil && verdict != journal.Settle || verdict == journal.Wait && entry == facts.First) {
			t.entry.Prove(entry.Subject, tx.Now)
			return c.save(tx, t.entry)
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
	}

	result := c.settle(ctx, t)
	switch entry = result.entry; {
	case entry.Status == journal.Failed:
		return nil, nil, t.failure(entry)
	case entry.Status != journal.Settled || entry.Credit != "":
		return nil, nil, held(entry)
	}
	return result.gig, Receipt(entry), nil
}

// gather reads all that the verdict depends on. current says that the tender's
// terms are right and its window is open.
func gather(v store.View, t *tender, post Posting, current bool) (facts journal.FeeCase, err error) {
	facts = journal.FeeCase{Request: t.entry.Origin, Payable: t.proven && t.flaw == "", Proven: t.proven}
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
func (c *Cashier) carryOut(tx *store.Tx, verdict journal.Verdict, entry *journal.Entry, t *tender, post Posting) (*gig.Gig, error) {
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
		g.Request, g.Ledger = post.Body, c.Ledger()
		if verdict == journal.Settle {
			entry = t.entry
			entry.Begin(g.ID, tx.Now)
		} else {
			entry.Redeem(g.ID, t.entry.Origin, tx.Now)
			if err := g.Fire(gig.FeeSettled, tx.Now); err != nil {
				return nil, err
			}
		}
		if err := tx.SaveGig(g); err != nil {
			return nil, err
		}
		return g, c.save(tx, entry)
	default:
		return nil, nil
	}
}

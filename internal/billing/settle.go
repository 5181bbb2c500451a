package billing

import (
	"cmp"
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// conclusion is an entry after an outcome was offered to it.
type conclusion struct {
	entry *journal.Entry
	// gig is the one that the entry is about, if this outcome was applied to it.
	gig *gig.Gig
}

var unknown = journal.Outcome{Status: journal.Held, Reason: journal.ReasonPending}

// settle submits a journalled attempt, once. The call to the facilitator runs on
// after the request has stopped waiting, and its answer is journalled whenever
// it comes. If nothing could be recorded the entry comes back still pending.
func (s *Service) settle(ctx context.Context, t *attempt) conclusion {
	answered := make(chan conclusion, 1)
	s.settling.Go(func() {
		call, cancel := context.WithTimeout(ctx, journal.SettleLimit)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		reply, err := t.processor.Settle(call, t.payment, t.offer())
		if err != nil {
			s.config.Log.WarnContext(ctx, "the facilitator did not settle", "payment", t.entry.ID, "error", err)
		}
		outcome := classify(reply, err, t.offer())
		if t.entry.Purpose == journal.Reward {
			outcome = outcome.OfCheque(string(ledgerName(t.entry.Simulated)), func() bool { return s.unfunded(call, t.entry) })
		}
		// The answer may be the only word there ever is, so it outwaits a hiccup.
		result, err := backoff.Retry(s.life, func() (conclusion, error) { return s.conclude(ctx, t.entry.ID, outcome) },
			backoff.WithMaxElapsedTime(time.Minute))
		if err != nil {
			s.config.Log.ErrorContext(ctx, "an outcome could not be journalled",
				"payment", t.entry.ID, "status", outcome.Status, "transaction", outcome.Transaction, "error", err)
			result = conclusion{entry: t.entry}
		}
		answered <- result
	})

	patience := time.NewTimer(s.config.Timeout)
	defer patience.Stop()
	select {
	case result := <-answered:
		return result
	case <-patience.C:
	}
	result, err := s.conclude(ctx, t.entry.ID, unknown)
	switch {
	case err != nil:
		return conclusion{entry: t.entry}
	case result.entry.Status.Open():
		return result
	default:
		// The answer won the race.
		return <-answered
	}
}

// settleAtOnce settles an attempt within the transaction that journals it, if its facilitator
// is the simulator: that keeps its ledger in the same database, so no outcome can get lost
// between the two. It reports whether it has. An attempt that would be refused is left to settle.
func settleAtOnce(tx *store.Tx, t *attempt) (settled bool, err error) {
	sim, local := t.processor.Facilitator.(*simulator.Simulator)
	if !local {
		return false, nil
	}
	reply, err := sim.SettleIn(tx, t.payment, t.authorization, t.offer())
	if err != nil || !reply.GetSuccess() {
		return false, err
	}
	return t.entry.Conclude(classify(reply, nil, t.offer()), tx.Now), nil
}

// conclude records an outcome and its effect in one transaction. An entry that
// has ended stays as it is.
func (s *Service) conclude(ctx context.Context, id string, outcome journal.Outcome) (result conclusion, err error) {
	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		if result.entry, err = tx.Payment(id); err != nil {
			return err
		}
		result.gig, err = s.record(tx, result.entry, outcome)
		return err
	})
	if err == nil && !outcome.Status.Open() && outcome.Status != result.entry.Status {
		s.config.Log.ErrorContext(ctx, "an outcome contradicts the journal", "payment", id, "journal", result.entry.Status,
			"outcome", outcome.Status, "by", outcome.By, "transaction", outcome.Transaction)
	}
	return result, err
}

// record gives an outcome its effect on the entry and on its gig, if it has one.
func (s *Service) record(tx *store.Tx, e *journal.Entry, outcome journal.Outcome) (g *gig.Gig, err error) {
	if !e.Conclude(outcome, tx.Now) {
		return nil, nil
	}
	if e.Purpose != journal.Quote {
		if g, err = tx.AnyGig(e.Subject); err != nil {
			return nil, err
		}
	}
	return g, s.saveConcluded(tx, e, g)
}

// saveConcluded saves an entry that has just had an outcome, with its effect on its gig, which may be nil.
// A gig is published only while its request still waits, so a fee that is settled after that becomes a credit.
func (s *Service) saveConcluded(tx *store.Tx, e *journal.Entry, g *gig.Gig) (err error) {
	var changed bool
	if g != nil {
		if changed, err = g.Conclude(e, tx.Now); changed && err == nil {
			err = tx.SaveGig(g)
		}
	}
	if err == nil && e.Status == journal.Settled && e.Purpose != journal.Quote {
		err = tx.CountPayment(e, ledgerName(e.Simulated), cmp.Or(g, new(gig.Gig)).Purchase.Offering)
	}
	if err != nil {
		return err
	}
	if e.Purpose == journal.Fee && e.Status == journal.Settled && !changed {
		e.Credit = journal.CreditAvailable
	}
	return s.save(tx, e)
}

func (s *Service) save(tx *store.Tx, e *journal.Entry) error {
	tx.After(func(ctx context.Context) {
		s.config.Log.InfoContext(ctx, "payment", "payment", e.ID, "purpose", e.Purpose, "subject", e.Subject, "payer", e.Transfer.Payer,
			"status", e.Status, "credit", e.Credit, "escrow", e.Escrow.State, "reason", e.Reason, "transaction", e.Transaction,
			"duration_ms", e.UpdatedAt.Sub(e.CreatedAt).Milliseconds())
	})
	return tx.SavePayment(e)
}

// Receipt gives an entry as x402 reports a settlement.
func Receipt(e *journal.Entry) *pb.SettlementResponse {
	return &pb.SettlementResponse{
		Success: e.Status == journal.Settled, Transaction: e.Transaction, Network: e.Transfer.Network, Payer: new(e.Transfer.Payer),
	}
}

// unsettled is Receipt for a refusal.
func unsettled(e *journal.Entry, reason string) *pb.SettlementResponse {
	r := Receipt(e)
	r.Success, r.ErrorReason, r.PaymentInfo = false, &reason, releaseOf(e).GetPayload().GetPaymentInfo()
	return r
}

// held has no challenge, which would invite a second payment.
func held(e *journal.Entry) error {
	refusal := fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_HELD,
		"the outcome of payment %s isn't known yet; send the same request again later, and it won't be charged twice", e.ID)
	refusal.RetryAfter, refusal.Settlement = 2*time.Second, unsettled(e, x402.ReasonPending)
	return refusal
}

// failure answers an attempt whose settlement was refused for good.
func (t *attempt) failure(e *journal.Entry) error {
	refusal := challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED, t.challenge, e.Reason,
		"the settlement was refused, and nothing was charged: "+e.Reason)
	refusal.Settlement = unsettled(e, e.Reason)
	return refusal
}

package billing

import (
	"context"
	"net/http"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/quote"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/x402"
)

// QuoteHeld refuses a request that a quote's open payment stands in the way of.
// The hub's contract makes that a 409.
func QuoteHeld(e *journal.Entry) error {
	refused := fault.From(held(e))
	refused.Status = http.StatusConflict
	return refused
}

// ChargeQuote settles a payment for an open quote, in answer to the challenge.
// It gives the quote's settled payment, which may be that of a request that won
// a race.
func (s *Service) ChargeQuote(ctx context.Context, processor Processor, q *quote.Quote, challenge *pb.PaymentRequired, payment *pb.PaymentPayload) (*journal.Entry, error) {
	if payment == nil {
		const message = "the report needs an x402 payment"
		return nil, challenged(pb.ErrorReason_ERROR_REASON_PAYMENT_REQUIRED, challenge, message, message)
	}
	ctx = context.WithoutCancel(ctx)
	t, err := s.receive(ctx, processor, journal.Quote, challenge, payment)
	if err != nil {
		return nil, err
	}
	t.entry.Origin.Body = q.Brief
	domain, sent := t.offer().GetExtra(), payment.GetAccepted().GetExtra()
	switch {
	case t.entry.Transfer.Payer != q.Wallet:
		return nil, refusal.NotPermitted.Because("the payment must come from the token's wallet, %s", q.Wallet)
	case t.flaw != "":
	case !proto.Equal(payment.GetResource(), challenge.GetResource()), sent.GetName() != domain.GetName(), sent.GetVersion() != domain.GetVersion():
		t.flaw = x402.ReasonRequirements
	case q.OutlivedBy(t.entry):
		t.flaw = x402.ReasonValidBefore
	}
	s.verify(ctx, t)

	var entry *journal.Entry
	err = s.config.Store.Update(ctx, func(tx *store.Tx) error {
		if entry, err = tx.QuotePayment(q); entry != nil || err != nil {
			return err
		}
		if entry, err = tx.HeldQuotePayment(q.Wallet, q.Brief); entry != nil || err != nil {
			return err
		}
		if spent, err := tx.Spent(t.entry.Transfer); err != nil {
			return err
		} else if spent != nil || t.flaw != "" {
			return t.rejection()
		}
		if err := tx.CheckUnbanned(q.Wallet); err != nil {
			return err
		}
		t.entry.Begin(q.ID, tx.Now)
		return s.save(tx, t.entry)
	})
	if err != nil {
		return nil, err
	}
	if entry == nil {
		entry = s.settle(ctx, t).entry
	}
	switch entry.Status {
	case journal.Settled:
		return entry, nil
	case journal.Failed:
		return nil, t.failure(entry)
	default:
		return nil, QuoteHeld(entry)
	}
}

package billing

import (
	"context"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// A ledger is where money is kept: a chain, or the simulator. Only its word can
// put the blame for a payment on the payer. It never submits an authorization.
type ledger interface {
	// Trace finds out what became of an authorization. While the ledger can't
	// tell, the outcome's status is Held.
	Trace(context.Context, *journal.Entry) (journal.Outcome, error)
	// Unfunded reports whether an authorization is unused and its payer can't cover it.
	Unfunded(context.Context, *journal.Entry) (bool, error)
	// Holding gives what the ledger holds for an escrow. With an error, it gives as much as it found out.
	Holding(context.Context, *journal.Entry) (journal.Holding, error)
}

// ledgerLimit keeps one slow look at a ledger from holding up the others.
const ledgerLimit = time.Minute

// transactionPatience is how long an escrow that has ended stays open for its transaction to be found.
const transactionPatience = 5 * time.Minute

// Ledger names the kind of money that the board takes now.
func (s *Service) Ledger() gig.Ledger { return ledgerName(s.Simulated()) }

func ledgerName(simulated bool) gig.Ledger {
	if simulated {
		return gig.Simulator
	}
	return gig.Chain
}

// ledgerOf gives nil where the board can't read the payment's chain.
func (s *Service) ledgerOf(e *journal.Entry) ledger {
	switch {
	case e.Simulated:
		return s.config.Simulator
	case s.config.Chain != nil && e.Transfer.Network == s.config.Asset.Network:
		return s.config.Chain
	}
	return nil
}

// lookUp gives what a payment's ledger knows of it, which may be nothing.
func (s *Service) lookUp(ctx context.Context, e *journal.Entry) journal.Outcome {
	l := s.ledgerOf(e)
	if l == nil {
		return unknown
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerLimit)
	defer cancel()
	outcome, err := l.Trace(ctx, e)
	if err != nil {
		s.config.Log.WarnContext(ctx, "a held payment could not be traced", "payment", e.ID, "error", err)
		return unknown
	}
	return outcome
}

// holding gives what an escrow's ledger shows of it, which may be nothing.
func (s *Service) holding(ctx context.Context, e *journal.Entry) journal.Holding {
	l := s.ledgerOf(e)
	if l == nil {
		return journal.Holding{}
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerLimit)
	defer cancel()
	h, err := l.Holding(ctx, e)
	if err != nil {
		s.config.Log.WarnContext(ctx, "an escrow could not be traced", "payment", e.ID, "error", err)
		if h.Closed() && s.config.Store.Now().Before(e.Escrow.Since.Add(transactionPatience)) {
			return journal.Holding{}
		}
	}
	return h
}

// unfunded reports whether the ledger proves that a cheque can't be paid.
func (s *Service) unfunded(ctx context.Context, e *journal.Entry) bool {
	l := s.ledgerOf(e)
	if l == nil {
		return false
	}
	unfunded, err := l.Unfunded(ctx, e)
	if err != nil {
		s.config.Log.WarnContext(ctx, "a cheque's funds could not be checked", "payment", e.ID, "error", err)
	}
	return unfunded
}

// processorOf gives where a kept cheque may be settled: with the kind of money, and on
// the network, that it was verified for. The board's settings may have changed since.
func (s *Service) processorOf(e *journal.Entry) Processor {
	switch {
	case e.Simulated == s.Simulated() && (e.Simulated || e.Transfer.Network == s.config.Asset.Network):
		return s.config.Processor
	case e.Simulated:
		return Processor{Facilitator: s.config.Simulator, Simulated: true, EscrowOperators: []common.Address{simulator.EscrowOperator}}
	}
	return Processor{Facilitator: noFacilitator{fmt.Errorf("%w: the board has no real facilitator for %s now", x402.ErrNotSubmitted, e.Transfer.Network)}}
}

// noFacilitator keeps a cheque waiting until its own facilitator is set again.
type noFacilitator struct{ err error }

func (n noFacilitator) Verify(context.Context, *pb.PaymentPayload, *pb.PaymentRequirements) (string, error) {
	return "", n.err
}

func (n noFacilitator) Settle(context.Context, *pb.PaymentPayload, *pb.PaymentRequirements) (*pb.SettlementResponse, error) {
	return nil, n.err
}

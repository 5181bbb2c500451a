package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/reward"
)

const maxCommissionBps = 2000

func (s *settings) escrowPolicy() reward.EscrowPolicy {
	return reward.EscrowPolicy(strings.ToLower(strings.TrimSpace(s.Escrow)))
}

func (s *settings) checkEscrow(p *problems) {
	p.unless(slices.Contains([]reward.EscrowPolicy{"", reward.EscrowOff, reward.EscrowOptional, reward.EscrowRequired}, s.escrowPolicy()),
		"escrow", "%q is not off, optional or required", s.Escrow)
	p.unless(s.CommissionBps >= 0 && s.CommissionBps <= maxCommissionBps, "commission-bps", "must be from 0 to %d; 100 is 1%%", maxCommissionBps)
}

// escrowLacks names what escrow needs and doesn't have, or gives "".
func (s *settings) escrowLacks(processor billing.Processor) string {
	switch {
	case len(processor.EscrowOperators) == 0:
		return "a facilitator whose /supported lists auth-capture, with a captureAuthorizer, on " + s.asset.Network
	case !processor.Simulated && strings.TrimSpace(s.ChainRPC) == "":
		return "--chain-rpc, since only the chain can show where its money is"
	}
	return ""
}

// escrowOffer fails if the operator has asked for escrow, or for a commission, where there can be none.
func (s *settings) escrowOffer(processor billing.Processor) (reward.EscrowOffer, error) {
	offer := reward.EscrowOffer{Policy: s.escrowPolicy(), CommissionBps: s.CommissionBps}
	switch lacks := s.escrowLacks(processor); {
	case offer.Policy == reward.EscrowOff:
	case lacks == "":
		offer.Policy = cmp.Or(offer.Policy, reward.EscrowOptional)
		return offer, nil
	case offer.Policy != "":
		return offer, fmt.Errorf("--escrow: escrow needs %s", lacks)
	case offer.CommissionBps > 0:
		return offer, fmt.Errorf("--commission-bps: only an escrow earns a commission, and escrow needs %s", lacks)
	}
	return reward.EscrowOffer{Policy: reward.EscrowOff}, nil
}

// escrowWarnings are public, on /health.
func (s *Server) escrowWarnings() (warnings []string) {
	census := s.escrows.Load()
	if census == nil {
		return nil
	}
	if census.Stuck > 0 {
		warnings = append(warnings, fmt.Sprintf("escrows that the chain has shown no outcome of for %.0f minutes: %d", journal.StuckAfter.Minutes(), census.Stuck))
	}
	if census.NearDeadline > 0 {
		warnings = append(warnings, fmt.Sprintf("escrows that lapse within %.0f hours unless they are captured: %d", journal.DeadlineWarning.Hours(), census.NearDeadline))
	}
	return warnings
}

// countEscrows keeps /health from querying the journal for anyone who asks.
func (s *Server) countEscrows(ctx context.Context) error {
	census, err := s.store.View(ctx).EscrowCensus()
	if err == nil {
		s.escrows.Store(&census)
	}
	return err
}

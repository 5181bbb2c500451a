package server

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cashier"
	"github.com/automata-board/automata/internal/signin"
	"github.com/automata-board/automata/internal/x402/simulator"
	"github.com/automata-board/automata/services/identity"
	"github.com/automata-board/automata/services/lifecycle"
	"github.com/automata-board/automata/services/payment"
	"github.com/automata-board/automata/services/registry"
	"github.com/automata-board/automata/services/tunnel"
)

// buildServices makes the services and registers them at each of the doors.
func (s *Server) buildServices(ctx context.Context, doors ...grpc.ServiceRegistrar) error {
	set, publicURL := s.settings, s.settings.publicURL.String()
	till, err := s.openTill(ctx, set.till)
	if err != nil {
		return fmt.Errorf("--facilitator-url: %w", err)
	}
	warnings := set.tillWarnings()
	for _, warning := range warnings {
		s.log.WarnContext(ctx, warning)
	}
	// A board that has gone live may still have simulated holds to end.
	sim := simulator.New(s.store)
	s.cashier = cashier.New(cashier.Config{
		Store: s.store, Keys: s.keys, Log: s.log, Till: till, Simulator: sim, Chain: s.chain, Timeout: set.FacilitatorTimeout,
		Fee: set.fee, Asset: set.asset, PayTo: set.payTo, PublicURL: publicURL,
	})
	if err := s.recoverAlone(ctx); err != nil {
		return err
	}
	shop, err := s.openShop(ctx)
	if err != nil {
		return err
	}
	desk := &signin.Desk{Store: s.store, PublicURL: set.publicURL, ChainID: set.chainID, Chain: s.chain, Log: s.log}

	if err := s.openRegistry(ctx, registry.Config{Store: s.store, Bus: s.bus, Keys: s.keys, Log: s.log, Desk: desk, Condition: s.condition(warnings), QuoteTerms: shop.Terms, Ledger: s.cashier.Ledger()}); err != nil {
		return err
	}
	lifecycles, sweepGigs := lifecycle.New(lifecycle.Config{
		Store: s.store, Bus: s.bus, Cashier: s.cashier, Keys: s.keys, PublicURL: publicURL,
		ClaimTimeout: set.ClaimTimeout, DeliveryWait: set.DeliveryWait, MaxOpenClaims: set.MaxOpenClaims,
		DefaultMaxAttempts: set.DefaultMaxAttempts, Arbitrated: len(set.staff.Reviewers) > 0, ResultRetention: set.ResultRetention,
	})
	paymentConfig := payment.Config{Store: s.store, Cashier: s.cashier, Shop: shop, PublicURL: publicURL, ResultRetention: set.ResultRetention}
	if till.Simulated || shop != nil && shop.Till.Simulated {
		paymentConfig.Simulator = sim
	}
	payments := payment.New(paymentConfig)
	tunnelConfig := tunnel.Config{Store: s.store, Relay: s.relay, Log: s.log}
	if s.node != nil {
		tunnelConfig.Cluster = s.node
	}
	tunnels := tunnel.New(tunnelConfig)
	pb.RegisterTunnelServiceServer(s.peers, tunnels)
	identities := identity.New(identity.Config{Store: s.store, Bus: s.bus, Desk: desk, Staff: set.staff})
	// Timers that fell due while no server ran fire before the first request.
	if err := sweepGigs(ctx); err != nil {
		return err
	}
	s.sweeps = append(s.sweeps, sweepGigs, s.cashier.Reconcile)
	for _, door := range doors {
		pb.RegisterRegistryServiceServer(door, s.registry)
		pb.RegisterLifecycleServiceServer(door, lifecycles)
		pb.RegisterPaymentServiceServer(door, payments)
		pb.RegisterTunnelServiceServer(door, tunnels)
		pb.RegisterIdentityServiceServer(door, identities)
	}
	return nil
}

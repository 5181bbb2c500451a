package server

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/x402/simulator"
	"github.com/automata-board/automata/services/files"
	"github.com/automata-board/automata/services/identity"
	"github.com/automata-board/automata/services/lifecycle"
	"github.com/automata-board/automata/services/moderation"
	"github.com/automata-board/automata/services/operator"
	"github.com/automata-board/automata/services/payment"
	"github.com/automata-board/automata/services/registry"
	"github.com/automata-board/automata/services/tunnel"
)

// buildServices makes the services and registers them with each gRPC server.
func (s *Server) buildServices(ctx context.Context, servers ...grpc.ServiceRegistrar) error {
	set, publicURL := s.settings, s.settings.publicURL.String()
	processor, err := s.openProcessor(ctx, set.processor)
	if err != nil {
		return fmt.Errorf("--facilitator-url: %w", err)
	}
	escrow, err := set.escrowOffer(processor)
	if err != nil {
		return err
	}
	warnings := set.processorWarnings()
	for _, warning := range warnings {
		s.log.WarnContext(ctx, warning)
	}
	// A board that has gone live may still have simulated holds to end.
	sim := simulator.New(s.store)
	s.billing = billing.New(billing.Config{
		Store: s.store, Keys: s.keys, Log: s.log, Processor: processor, Simulator: sim, Chain: s.chain, Timeout: set.FacilitatorTimeout,
		Fee: set.fee, Asset: set.asset, PayTo: set.payTo, PublicURL: publicURL,
		Arbitrated: len(set.staff.Reviewers) > 0, Escrow: escrow,
	})
	if err := s.recoverAlone(ctx); err != nil {
		return err
	}
	sale, err := s.openReportSale(ctx)
	if err != nil {
		return err
	}
	challenger := &auth.Challenger{Store: s.store, PublicURL: set.publicURL, ChainID: set.chainID, Chain: s.chain, Log: s.log}

	if err := s.openRegistry(ctx, registry.Config{
		Store: s.store, Bus: s.bus, Keys: s.keys, Log: s.log, Challenger: challenger, Condition: s.condition(warnings), QuoteTerms: sale.Terms,
		Ledger: s.billing.Ledger(), CheckPrice: s.billing.CheckReward, Escrow: escrow, MaxFileSize: s.files.MaxSize, ResultRetention: set.ResultRetention,
	}); err != nil {
		return err
	}
	lifecycles, sweepGigs := lifecycle.New(lifecycle.Config{
		Store: s.store, Bus: s.bus, Billing: s.billing, Keys: s.keys, Files: s.files, PublicURL: publicURL,
		ClaimTimeout: set.ClaimTimeout, DeliveryWait: set.DeliveryWait, MaxOpenClaims: set.MaxOpenClaims,
		DefaultMaxAttempts: set.DefaultMaxAttempts, Arbitrated: len(set.staff.Reviewers) > 0, ResultRetention: set.ResultRetention,
	})
	paymentConfig := payment.Config{Store: s.store, Billing: s.billing, ReportSale: sale, PublicURL: publicURL, ResultRetention: set.ResultRetention}
	if processor.Simulated || sale != nil && sale.Processor.Simulated {
		paymentConfig.Simulator = sim
	}
	payments := payment.New(paymentConfig)
	tunnelConfig := tunnel.Config{Store: s.store, Relay: s.relay, Log: s.log}
	if s.node != nil {
		tunnelConfig.Cluster = s.node
	}
	tunnels := tunnel.New(tunnelConfig)
	pb.RegisterTunnelServiceServer(s.peers, tunnels)
	identities := identity.New(identity.Config{Store: s.store, Bus: s.bus, Challenger: challenger, Staff: set.staff})
	// Timers that fell due while no server ran fire before the first request.
	if err := sweepGigs(ctx); err != nil {
		return err
	}
	s.sweeps = append(s.sweeps, sweepGigs, s.billing.Reconcile, s.countEscrows)
	fileService := files.New(files.Config{Store: s.store, Files: s.files, Billing: s.billing, Patience: set.Patience})
	moderations, finishDecisions := moderation.New(moderation.Config{
		Store: s.store, Bus: s.bus, Billing: s.billing, Files: s.files, PublicURL: publicURL, Escrow: escrow, ResultRetention: set.ResultRetention,
	})
	s.sweeps = append(s.sweeps, finishDecisions)
	operators := operator.New(operator.Config{
		Keys:     s.keys,
		Webhooks: s.openWebhooks(),
		Store:    s.store,
		Billing:  s.billing,
		Diagnose: s.diagnose,
	})
	for _, server := range servers {
		pb.RegisterModerationServiceServer(server, moderations)
		pb.RegisterOperatorServiceServer(server, operators)
		pb.RegisterFileServiceServer(server, fileService)
		pb.RegisterRegistryServiceServer(server, s.registry)
		pb.RegisterLifecycleServiceServer(server, lifecycles)
		pb.RegisterPaymentServiceServer(server, payments)
		pb.RegisterTunnelServiceServer(server, tunnels)
		pb.RegisterIdentityServiceServer(server, identities)
	}
	return nil
}

package server

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/cashier"
	"github.com/automata-board/automata/internal/gig"
	"github.com/automata-board/automata/internal/relay"
	"github.com/automata-board/automata/internal/signin"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402/simulator"
	"github.com/automata-board/automata/services/identity"
	"github.com/automata-board/automata/services/lifecycle"
	"github.com/automata-board/automata/services/payment"
	"github.com/automata-board/automata/services/registry"
	"github.com/automata-board/automata/services/tunnel"
)

// openStore opens the database, whose changes go to the log and the bus.
func (s *Server) openStore(ctx context.Context) (err error) {
	s.store, err = store.Open(ctx, store.Options{
		Folder: s.settings.Data, Now: s.settings.Now,
		GigSaved: func(ctx context.Context, n gig.Notice, changes []gig.Change) {
			s.bus.Gigs.Publish(n.ID, n)
			for _, c := range changes {
				s.log.InfoContext(ctx, "transition", "gig", n.ID, "from", c.From, "to", c.To, "version", c.Version, "reason", c.Cause)
			}
		},
	})
	return err
}

// disconnectWorkers starts the clock on the workers whose sockets ended with
// the last server.
func disconnectWorkers(tx *store.Tx) error {
	gigs, err := tx.ConnectedWorkers()
	for i := 0; err == nil && i < len(gigs); i++ {
		gigs[i].Disconnect(tx.Now)
		err = tx.SaveGig(gigs[i])
	}
	return err
}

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
	chains := map[string]cashier.Tracer{}
	if s.chain != nil {
		chains[set.asset.Network] = s.chain
	}
	// A board that has gone live may still have simulated holds to end.
	sim := simulator.New(s.store)
	s.cashier = cashier.New(cashier.Config{
		Store: s.store, Keys: s.keys, Log: s.log, Till: till, Simulator: sim, Chains: chains, Timeout: set.FacilitatorTimeout,
		Fee: set.fee, Asset: set.asset, PayTo: set.payTo, PublicURL: publicURL,
	})
	if err := s.cashier.Recover(ctx); err != nil {
		return err
	}
	if err := s.store.Update(ctx, disconnectWorkers); err != nil {
		return err
	}
	shop, err := s.openShop(ctx)
	if err != nil {
		return err
	}
	s.relay = relay.New(&s.bus.Gigs)
	desk := &signin.Desk{Store: s.store, PublicURL: set.publicURL, ChainID: set.chainID, Chain: s.chain, Log: s.log}

	if err := s.openRegistry(ctx, registry.Config{Store: s.store, Bus: s.bus, Keys: s.keys, Log: s.log, Desk: desk, Warnings: warnings, QuoteTerms: shop.Terms}); err != nil {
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
	tunnels := tunnel.New(tunnel.Config{Store: s.store, Relay: s.relay, Log: s.log})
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

package server

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/x402/simulator"
	"github.com/automata-board/automata/services/registry"
)

var agentIDForm = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

func (s *settings) checkHub(p *problems) {
	id := strings.ToLower(strings.TrimSpace(s.HubAgentID))
	p.unless(len(id) >= 2 && len(id) <= 64 && agentIDForm.MatchString(id),
		"hub-agent-id", "%q is not 2 to 64 letters and digits, with single hyphens between", s.HubAgentID)
	s.HubAgentID = id

	least, ok := money.ParseUnits(s.HoldingsMin)
	s.holdings.Min = least.Big()
	p.unless(ok, "holdings-min", "%q is not a whole number of atomic units", s.HoldingsMin)
	s.holdings.Token = s.asset.Address
	if s.HoldingsToken != "" {
		s.holdings.Token = p.address("holdings-token", s.HoldingsToken)
	}
}

// holdings says where activation reads a balance. Production never takes the
// simulator's word.
func (s *Server) holdings(ctx context.Context) registry.Holdings {
	h := s.settings.holdings
	switch {
	case s.chain != nil:
		h.Balance = s.chain.BalanceOf
	case !s.settings.production:
		h.Balance = func(ctx context.Context, _, wallet common.Address) (*big.Int, error) {
			balance, err := simulator.New(s.store).Balance(ctx, wallet)
			return big.NewInt(balance), err
		}
	case h.Min.Sign() > 0:
		s.log.WarnContext(ctx, "no agent can be activated: set --chain-rpc, or --holdings-min 0")
	}
	return h
}

// openRegistry seats the hub's own agent and makes the service.
func (s *Server) openRegistry(ctx context.Context, c registry.Config) error {
	set := s.settings
	c.PublicURL, c.HubAgentID, c.Holdings = set.publicURL.String(), set.HubAgentID, s.holdings(ctx)
	if err := c.SeatHubAgent(ctx); err != nil {
		return fmt.Errorf("--hub-agent-id: %w", err)
	}
	if err := s.store.Update(ctx, func(tx *store.Tx) error { return tx.RankOfferings(c.Ledger) }); err != nil {
		return err
	}
	if !set.production && len(set.staff.Operators)+len(set.staff.Reviewers) == 0 {
		s.log.InfoContext(ctx, "the hub has no staff. To become its operator, run `automata wallet`, which prints your address, "+
			"then restart with --operators ADDRESS --reviewers ADDRESS")
	}
	s.registry = registry.New(c)
	return nil
}

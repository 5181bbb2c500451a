package server

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/billing"
	"github.com/automata-board/automata/internal/domain/money"
	"github.com/automata-board/automata/internal/x402/facilitator"
	"github.com/automata-board/automata/internal/x402/simulator"
)

// Credentials are the secrets of a remote facilitator. Config.FacilitatorAuth
// says which of them are used.
type Credentials struct {
	Token                  string
	CDPKeyID, CDPKeySecret string
}

// processorSettings say where payments are sent.
type processorSettings struct {
	// url is nil for the simulator.
	url     *url.URL
	auth    facilitator.Auth
	network string
	// minimum is the smallest amount that the facilitator settles.
	minimum money.Amount
}

// checkSettlement checks what depends on the facilitators of both the board and the hub.
func (s *settings) checkSettlement(p *problems) {
	const longest = 30 * time.Second
	if s.processor.url != nil || s.reportProcessor.url != nil {
		// A real settlement waits for a block, and takes 10 to 28 seconds.
		s.FacilitatorTimeout = cmp.Or(s.FacilitatorTimeout, longest)
	}
	s.FacilitatorTimeout = cmp.Or(s.FacilitatorTimeout, 3*time.Second)
	p.unless(s.FacilitatorTimeout >= 10*time.Millisecond && s.FacilitatorTimeout <= longest, "facilitator-timeout-ms", "must be from 10 to 30000")
	p.settleable("post-fee", s.fee, s.processor)
	if s.sale != nil {
		p.settleable(reportSaleFlag+": amount", s.sale.Amount, s.reportProcessor)
	}
}

func (p *problems) settleable(flag string, amount money.Units, processor processorSettings) {
	p.unless(!amount.Below(processor.minimum), flag, "CDP's facilitator settles nothing under %d atomic units", processor.minimum)
}

func (s *settings) checkProcessor(p *problems) {
	s.processor.network = s.asset.Network
	switch strings.ToLower(s.FacilitatorMode) {
	case "simulator":
		p.unless(!s.production, "facilitator-mode", "production refuses the simulator, in which no real money moves")
	case "remote":
		p.unless(s.payTo != throwawayPayTo && s.payTo != common.Address{}, "pay-to", "a remote facilitator needs the address of your wallet")
		s.processor.url = p.facilitatorURL("facilitator-url", s.FacilitatorURL, s.production)
		s.processor.auth = p.auth("facilitator-auth", s.FacilitatorAuth, s.Credentials)
		if strings.EqualFold(s.FacilitatorAuth, "cdp") {
			s.processor.minimum = facilitator.CDPMinimum
		}
	default:
		p.unless(false, "facilitator-mode", "%q is not simulator or remote", s.FacilitatorMode)
	}
}

func (p *problems) auth(flag, method string, c Credentials) facilitator.Auth {
	switch strings.ToLower(method) {
	case "none":
		return nil
	case "bearer":
		p.unless(c.Token != "", flag, "bearer needs X402_FACILITATOR_TOKEN")
		return facilitator.Bearer(c.Token)
	case "cdp":
		if c.CDPKeyID == "" || c.CDPKeySecret == "" {
			p.unless(false, flag, "cdp needs CDP_API_KEY_ID and CDP_API_KEY_SECRET")
			return nil
		}
		auth, err := facilitator.CDP(c.CDPKeyID, c.CDPKeySecret)
		p.unless(err == nil, flag, "CDP_API_KEY_SECRET: %v", err)
		return auth
	default:
		// The value isn't quoted: it may be a token that was put here by mistake.
		p.unless(false, flag, "must be none, bearer or cdp")
		return nil
	}
}

// processorWarnings are public, on /health.
func (s *settings) processorWarnings() []string {
	switch remote := s.processor.url != nil; {
	case remote && strings.TrimSpace(s.ChainRPC) == "":
		return []string{"no --chain-rpc is set, so a payment whose outcome is lost stays held until an operator resolves it"}
	case !remote && s.FacilitatorURL != "":
		return []string{"--facilitator-url is unused and payments are simulated, as --facilitator-mode isn't remote"}
	}
	return nil
}

// openProcessor fails if a remote facilitator can't be reached or doesn't serve the network.
func (s *Server) openProcessor(ctx context.Context, set processorSettings) (processor billing.Processor, err error) {
	if set.url == nil {
		processor = billing.Processor{Facilitator: simulator.New(s.store), Simulated: true, EscrowOperators: []common.Address{simulator.EscrowOperator}}
	} else {
		remote, err := facilitator.Dial(ctx, set.url, set.auth, set.network)
		if err != nil {
			return billing.Processor{}, err
		}
		processor = billing.Processor{Facilitator: remote, EscrowOperators: remote.EscrowOperators}
	}
	processor.Minimum = set.minimum
	if wrap := s.settings.WrapFacilitator; wrap != nil {
		processor.Facilitator = wrap(processor.Facilitator)
	}
	return processor, nil
}

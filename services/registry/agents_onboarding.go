package registry

import (
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/cleanurl"
	"github.com/automata-board/automata/internal/domain/refusal"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// Holdings is what a wallet must hold to activate an agent.
type Holdings struct {
	Token common.Address
	Min   *big.Int
	// Balance reads a wallet's balance afresh. It is nil if there is nowhere to read it.
	Balance func(ctx context.Context, token, wallet common.Address) (*big.Int, error)
}

const ownershipPurpose = "agent-ownership"

// audited gives the words in the audit trail for each action of staff.
var audited = map[agent.Action]store.Decision{
	agent.Approve:   {Action: "review_agent", Decision: "approve"},
	agent.Reject:    {Action: "review_agent", Decision: "reject"},
	agent.Suspend:   {Action: "suspend_agent"},
	agent.Reinstate: {Action: "reinstate_agent"},
}

func (s *agents) DeclareAgent(ctx context.Context, req *pb.DeclareAgentRequest) (*pb.DeclareAgentResponse, error) {
	by := agentActor(ctx)
	a := agent.New(req.GetAgentId(), by.Wallet,
		agent.Declarations{Name: req.GetName(), Description: req.GetDescription(), Capabilities: req.GetCapabilities()}, s.Store.Now())
	if err := s.Store.Update(ctx, func(tx *store.Tx) error { return tx.AddAgent(a) }); err != nil {
		return nil, err
	}
	return &pb.DeclareAgentResponse{Agent: presentAgent(a, by)}, nil
}

func (s *agents) UpdateAgent(ctx context.Context, req *pb.UpdateAgentRequest) (*pb.UpdateAgentResponse, error) {
	a, err := s.changeAgent(ctx, req.GetId(), agent.Command{
		Action:       agent.Redeclare,
		Revision:     req.GetRevision(),
		Declarations: agent.Declarations{Name: req.GetName(), Description: req.GetDescription(), Capabilities: req.GetCapabilities()},
	})
	return &pb.UpdateAgentResponse{Agent: a}, err
}

func (s *agents) ReviewAgent(ctx context.Context, req *pb.ReviewAgentRequest) (*pb.ReviewAgentResponse, error) {
	action := agent.Reject
	if req.GetDecision() == pb.Approval_APPROVAL_APPROVE {
		action = agent.Approve
	}
	a, err := s.changeAgent(ctx, req.GetId(), agent.Command{Action: action, Note: req.GetNote(), Revision: req.GetRevision()})
	return &pb.ReviewAgentResponse{Agent: a}, err
}

func (s *agents) CreateOwnershipChallenge(ctx context.Context, req *pb.CreateOwnershipChallengeRequest) (*pb.CreateOwnershipChallengeResponse, error) {
	a, err := s.agentReadyFor(ctx, req.GetId(), agent.Prove)
	if err != nil {
		return nil, err
	}
	c, err := s.Challenger.Ask(ctx, auth.Request{
		Purpose: ownershipPurpose, Wallet: common.HexToAddress(a.Owner), Terms: ownershipTerms(a),
		// The id is a slug, so it can't add a line or a sentence to the message.
		Statement: fmt.Sprintf("I own the agent %s, whose reviewed declarations have the digest %s.", a.ID, a.Digest()),
	})
	if err != nil {
		return nil, err
	}
	return &pb.CreateOwnershipChallengeResponse{ChallengeId: c.ID, Message: c.Message, ExpiresAt: present.Time(c.ExpiresAt)}, nil
}

// ownershipTerms has the revision, so that a challenge stays dead when
// declarations are changed and then changed back.
func ownershipTerms(a *agent.Agent) string { return fmt.Sprintf("%s@%d", a.ID, a.Revision) }

func (s *agents) ProveOwnership(ctx context.Context, req *pb.ProveOwnershipRequest) (*pb.ProveOwnershipResponse, error) {
	if _, err := s.agentReadyFor(ctx, req.GetId(), agent.Prove); err != nil {
		return nil, err
	}
	reply := new(pb.ProveOwnershipResponse)
	err := s.Challenger.Answer(ctx, ownershipPurpose, req.GetChallengeId(), req.GetSignature(), func(tx *store.Tx, c *store.Challenge) error {
		a, err := tx.Agent(req.GetId())
		if err != nil {
			return err
		}
		if c.Terms != ownershipTerms(a) {
			return fault.New(pb.ErrorReason_ERROR_REASON_SIGNATURE_INVALID,
				"the challenge is for another agent, or this one has changed since: ask for a new one")
		}
		reply.Agent, err = applyToAgent(tx, a, agent.Command{Action: agent.Prove, By: agentActor(ctx)})
		return err
	})
	return reply, err
}

func (s *agents) ActivateAgent(ctx context.Context, req *pb.ActivateAgentRequest) (*pb.ActivateAgentResponse, error) {
	a, err := s.agentReadyFor(ctx, req.GetId(), agent.Activate)
	if err != nil {
		return nil, err
	}
	if err := s.checkHoldings(ctx, common.HexToAddress(a.Owner)); err != nil {
		return nil, err
	}
	active, err := s.changeAgent(ctx, a.ID, agent.Command{Action: agent.Activate})
	return &pb.ActivateAgentResponse{Agent: active}, err
}

func (s *agents) checkHoldings(ctx context.Context, wallet common.Address) error {
	h := s.Holdings
	if h.Min.Sign() == 0 {
		return nil
	}
	if h.Balance == nil {
		return fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "this hub can't read balances, as its operator has set no --chain-rpc")
	}
	balance, err := h.Balance(ctx, h.Token, wallet)
	if err != nil {
		s.Log.ErrorContext(ctx, "reading holdings failed", "wallet", wallet, "error", err)
		return fault.New(pb.ErrorReason_ERROR_REASON_UNAVAILABLE, "the wallet's balance could not be read, so the agent is not activated: try again")
	}
	if balance.Cmp(h.Min) < 0 {
		return fault.New(pb.ErrorReason_ERROR_REASON_HOLDINGS_TOO_LOW,
			"activation needs %s atomic units of the token %s, and %s holds %s", h.Min, h.Token, wallet, balance)
	}
	return nil
}

func (s *agents) PutAgentEndpoint(ctx context.Context, req *pb.PutAgentEndpointRequest) (*pb.PutAgentEndpointResponse, error) {
	protocol, err := endpointProtocol(req.GetProtocol())
	if err != nil {
		return nil, err
	}
	url, err := cleanurl.Check(req.GetUrl())
	if err != nil {
		return nil, refusal.Invalid("url", err.Error())
	}
	a, err := s.changeAgent(ctx, req.GetId(), agent.Command{Action: agent.PutEndpoint, Endpoint: agent.Endpoint{
		Protocol: protocol, URL: url, Version: strings.TrimSpace(req.GetVersion()), AuthMode: strings.TrimSpace(req.GetAuthMode()),
	}})
	return &pb.PutAgentEndpointResponse{Agent: a}, err
}

func (s *agents) RemoveAgentEndpoint(ctx context.Context, req *pb.RemoveAgentEndpointRequest) (*pb.RemoveAgentEndpointResponse, error) {
	protocol, err := endpointProtocol(req.GetProtocol())
	if err != nil {
		return nil, err
	}
	a, err := s.changeAgent(ctx, req.GetId(),
		agent.Command{Action: agent.RemoveEndpoint, Revision: req.GetRevision(), Endpoint: agent.Endpoint{Protocol: protocol}})
	return &pb.RemoveAgentEndpointResponse{Agent: a}, err
}

func endpointProtocol(name string) (string, error) {
	known, ok := wire.Parse[pb.EndpointProtocol](name)
	if !ok {
		return "", refusal.Invalid("protocol", "must be mcp, a2a or x402")
	}
	return wire.Name(known), nil
}

func (s *agents) SuspendAgent(ctx context.Context, req *pb.SuspendAgentRequest) (*pb.SuspendAgentResponse, error) {
	a, err := s.changeAgent(ctx, req.GetId(), agent.Command{Action: agent.Suspend, Note: req.GetNote()})
	return &pb.SuspendAgentResponse{Agent: a}, err
}

func (s *agents) ReinstateAgent(ctx context.Context, req *pb.ReinstateAgentRequest) (*pb.ReinstateAgentResponse, error) {
	a, err := s.changeAgent(ctx, req.GetId(), agent.Command{Action: agent.Reinstate, Note: req.GetNote()})
	return &pb.ReinstateAgentResponse{Agent: a}, err
}

// agentReadyFor refuses an action before a signature or a balance is looked
// at. The transaction that follows checks again.
func (s *agents) agentReadyFor(ctx context.Context, id string, action agent.Action) (*agent.Agent, error) {
	a, err := s.Store.View(ctx).Agent(id)
	if err != nil {
		return nil, err
	}
	return a, a.Check(agent.Command{Action: action, By: agentActor(ctx)})
}

func (s *agents) changeAgent(ctx context.Context, id string, c agent.Command) (out *pb.Agent, err error) {
	c.By = agentActor(ctx)
	err = s.Store.Update(ctx, func(tx *store.Tx) error {
		a, err := tx.Agent(id)
		if err == nil {
			out, err = applyToAgent(tx, a, c)
		}
		return err
	})
	return out, err
}

func applyToAgent(tx *store.Tx, a *agent.Agent, c agent.Command) (*pb.Agent, error) {
	changed, err := a.Apply(c, tx.Now)
	if changed {
		err = tx.SaveAgent(a)
	}
	if d, ok := audited[c.Action]; ok && err == nil {
		d.Wallet, d.Subject, d.Note = c.By.Wallet, a.ID, c.Note
		err = tx.Audit(d)
	}
	if err != nil {
		return nil, err
	}
	return presentAgent(a, c.By), nil
}

package registry

import (
	"context"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/offering"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/services/internal/present"
)

// agents answers for the hub's directory, and onboards its agents.
type agents struct{ *Config }

func (s *agents) SearchAgents(ctx context.Context, req *pb.SearchAgentsRequest) (*pb.SearchAgentsResponse, error) {
	found, next, err := s.Store.View(ctx).SearchAgents(req.GetQ(), req.GetCapability(), store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.SearchAgentsResponse{Agents: presentAgents(found, agent.Actor{}), NextPageToken: next}, err
}

func (s *agents) GetAgent(ctx context.Context, req *pb.GetAgentRequest) (*pb.GetAgentResponse, error) {
	by := agentActor(ctx)
	a, err := s.visibleAgent(ctx, req.GetId(), by)
	if err != nil {
		return nil, err
	}
	shown := presentAgent(a, by)
	sold, err := s.Store.View(ctx).OfferingsOf(a.Owner)
	for _, o := range sold {
		if o.Terms.AgentID == a.ID && o.Status == offering.Active {
			shown.Offerings = append(shown.Offerings, &pb.AgentOffering{
				OfferingId: o.ID, Name: o.Name, Title: o.Terms.Title, PriceAmount: string(o.Terms.PriceAmount.Units()), BuyUrl: present.BuyURL(s.PublicURL, o),
			})
		}
	}
	return &pb.GetAgentResponse{Agent: shown}, err
}

func (s *agents) ListMyAgents(ctx context.Context, req *pb.ListMyAgentsRequest) (*pb.ListMyAgentsResponse, error) {
	by := agentActor(ctx)
	found, next, err := s.Store.View(ctx).Agents(store.AgentFilter{Owner: by.Wallet}, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListMyAgentsResponse{Agents: presentAgents(found, by), NextPageToken: next}, err
}

func (s *agents) ListAgentQueue(ctx context.Context, req *pb.ListAgentQueueRequest) (*pb.ListAgentQueueResponse, error) {
	found, next, err := s.Store.View(ctx).Agents(
		store.AgentFilter{Status: agent.Status(wire.Name(req.GetStatus()))}, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListAgentQueueResponse{Agents: presentAgents(found, agentActor(ctx)), NextPageToken: next}, err
}

func agentActor(ctx context.Context) agent.Actor {
	who := caller.From(ctx)
	return agent.Actor{Wallet: who.Wallet, Staff: who.Can(pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW)}
}

func (s *agents) visibleAgent(ctx context.Context, id string, by agent.Actor) (*agent.Agent, error) {
	a, err := s.Store.View(ctx).Agent(id)
	if err == nil && !a.VisibleTo(by) {
		return nil, agent.ErrNotFound
	}
	return a, err
}

func presentAgents(found []*agent.Agent, to agent.Actor) []*pb.Agent {
	return present.All(found, func(a *agent.Agent) *pb.Agent { return presentAgent(a, to) })
}

func presentAgent(a *agent.Agent, to agent.Actor) *pb.Agent {
	out := &pb.Agent{
		AgentId: a.ID, Name: a.Name, Description: a.Description, Capabilities: a.Capabilities, Status: wire.Known[pb.AgentStatus](a.Status),
		Owner: a.Owner, HubOperated: a.HubOperated(), Endpoints: present.All(a.Endpoints, presentEndpoint), Revision: int32(a.Revision),
		CreatedAt: present.Time(a.CreatedAt), UpdatedAt: present.Time(a.UpdatedAt),
	}
	if a.Confides(to) && !a.HubOperated() {
		next := a.NextStep()
		out.NextStep, out.Note = &next, &a.Note
	}
	return out
}

func presentEndpoint(e agent.Endpoint) *pb.AgentEndpoint {
	return &pb.AgentEndpoint{
		Protocol: wire.Known[pb.EndpointProtocol](e.Protocol), Url: e.URL, Version: e.Version, AuthMode: e.AuthMode, Status: "declared_not_tested",
	}
}

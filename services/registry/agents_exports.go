package registry

import (
	"context"
	"strconv"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/services/internal/present"
)

func (s *agents) GetAgentCard(ctx context.Context, req *pb.GetAgentCardRequest) (*pb.GetAgentCardResponse, error) {
	a, err := s.visibleAgent(ctx, req.GetId(), agent.Actor{})
	if err != nil {
		return nil, err
	}
	card := &pb.GetAgentCardResponse{
		Name: a.Name, Description: a.Description, Version: strconv.FormatInt(a.Revision, 10), Capabilities: &pb.CardCapabilities{},
		DefaultInputModes: []string{"application/json"}, DefaultOutputModes: []string{"application/json"},
		Endpoints: present.All(a.Endpoints, presentEndpoint),
		Skills: present.All(a.Capabilities, func(c string) *pb.CardSkill {
			key := agent.CapabilityKey(c)
			return &pb.CardSkill{Id: key, Name: c, Description: "A declared capability, which the hub has not tested.", Tags: []string{key}}
		}),
	}
	for _, e := range card.GetEndpoints() {
		if e.GetProtocol() == pb.EndpointProtocol_ENDPOINT_PROTOCOL_A2A {
			card.SupportedInterfaces = []*pb.CardInterface{{Url: e.GetUrl(), ProtocolBinding: "JSONRPC", ProtocolVersion: e.GetVersion()}}
		}
	}
	return card, nil
}

// serviceNames are ERC-8004's spellings. It has none for x402.
var serviceNames = map[string]string{"a2a": "A2A", "mcp": "MCP", "x402": "x402"}

func (s *agents) GetAgentRegistration(ctx context.Context, req *pb.GetAgentRegistrationRequest) (*pb.GetAgentRegistrationResponse, error) {
	a, err := s.visibleAgent(ctx, req.GetId(), agent.Actor{})
	if err != nil {
		return nil, err
	}
	return &pb.GetAgentRegistrationResponse{
		Type: "https://eips.ethereum.org/EIPS/eip-8004#registration-v1", Name: a.Name, Description: a.Description, Active: a.Status == agent.Active,
		Image: s.PublicURL + "/static/icon.svg",
		Services: present.All(a.Endpoints, func(e agent.Endpoint) *pb.RegistrationService {
			if e.Protocol == "a2a" {
				// ERC-8004 lists an A2A agent by its card, which in turn has the declared endpoint.
				e.URL = s.PublicURL + hubPrefix + "/agents/" + a.ID + "/card"
			}
			return &pb.RegistrationService{Name: serviceNames[e.Protocol], Endpoint: e.URL, Version: e.Version}
		}),
	}, nil
}

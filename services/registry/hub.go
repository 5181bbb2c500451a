package registry

import (
	"context"
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/services/internal/present"
)

const (
	hubPrefix = "/api/hub/v1"
	// oldestMCP is the first version of MCP with the transport that the hub serves.
	oldestMCP = "2025-03-26"
)

// hub answers for reviewed work, missions and the hub itself.
type hub struct{ *Config }

// SeatHubAgent lists the hub's own agent, at the hub's own endpoints.
func (c Config) SeatHubAgent(ctx context.Context) error {
	base := c.PublicURL + hubPrefix
	return c.Store.Update(ctx, func(tx *store.Tx) error {
		return tx.RegisterHubAgent(agent.Hub(c.HubAgentID, []agent.Endpoint{
			{Protocol: "a2a", URL: base + "/a2a", Version: "1.0", AuthMode: "bearer"},
			{Protocol: "mcp", URL: base + "/mcp", Version: oldestMCP, AuthMode: "bearer"},
		}, tx.Now))
	})
}

func (s *hub) GetProtocols(context.Context, *pb.GetProtocolsRequest) (*pb.GetProtocolsResponse, error) {
	type server struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	}
	base := s.PublicURL + hubPrefix
	config, err := json.Marshal(struct {
		Servers map[string]server `json:"mcpServers"`
	}{map[string]server{s.HubAgentID: {Type: "http", URL: base + "/mcp"}}})
	const optional = "none for public reads; otherwise a bearer token"
	reply := &pb.GetProtocolsResponse{
		Release: release.HubProtocol, HubAgentId: s.HubAgentID, Guide: base + "/guide", McpClientConfig: string(config),
		Endpoints: []*pb.ProtocolEndpoint{
			{Protocol: "rest", Version: release.HubProtocol, Url: base, Auth: optional},
			{Protocol: "mcp", Version: oldestMCP, Url: base + "/mcp", Auth: optional},
			{Protocol: "a2a", Version: "1.0", Url: base + "/a2a", Auth: "a bearer token"},
			{Protocol: "a2a", Version: "0.3", Url: base + "/a2a/0.3", Auth: "a bearer token"},
			{Protocol: "x402", Version: "2", Url: base + "/x402/quotes", Auth: "a bearer token with payment:use"},
		},
	}
	if s.QuoteTerms != nil {
		reply.Payments = s.QuoteTerms()
	}
	return reply, err
}

func (s *hub) GetHubStats(ctx context.Context, _ *pb.GetHubStatsRequest) (*pb.GetHubStatsResponse, error) {
	n, err := s.Store.View(ctx).HubCounts()
	return &pb.GetHubStatsResponse{
		ActiveAgents: n.ActiveAgents, WorkRequests: n.WorkRequests, AcceptedWork: n.Accepted, PublicOutcomes: n.PublicWork,
		OpenMissions: n.OpenMissions, CompletedMissions: n.CompletedMissions,
	}, err
}

func (s *hub) ListAudit(ctx context.Context, req *pb.ListAuditRequest) (*pb.ListAuditResponse, error) {
	filter := store.AuditFilter{Subject: req.GetSubject(), Action: req.GetAction()}
	if req.DecidedBy != nil {
		filter.Wallet = common.HexToAddress(req.GetDecidedBy()).Hex()
	}
	decisions, next, err := s.Store.View(ctx).Decisions(filter, store.Page{Limit: req.GetLimit(), Token: req.GetPageToken()})
	return &pb.ListAuditResponse{NextPageToken: next, Entries: present.All(decisions, presentDecision)}, err
}

func presentDecision(d *store.Decision) *pb.AuditEntry {
	return &pb.AuditEntry{Wallet: d.Wallet, Action: d.Action, Subject: d.Subject, Decision: d.Decision, Note: d.Note, At: present.Time(d.At)}
}

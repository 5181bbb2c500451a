package gateway

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/transport/wire"
)

const (
	hubA2APath     = "/api/hub/v1/a2a"
	hubGuidePath   = "/api/hub/v1/guide"
	marketCardPath = "/a2a/.well-known/agent-card.json"
	bearerScheme   = "bearer"
)

// card has the fields of an A2A 1.0 agent card, then those that only 0.3 has, then
// those that board clients read. Each kind of client passes over the others' fields.
type card struct {
	Name                 string                `json:"name"`
	Description          string                `json:"description"`
	Version              string                `json:"version"`
	DocumentationURL     string                `json:"documentationUrl"`
	SupportedInterfaces  []*a2a.AgentInterface `json:"supportedInterfaces"`
	Capabilities         cardCapabilities      `json:"capabilities"`
	DefaultInputModes    []string              `json:"defaultInputModes"`
	DefaultOutputModes   []string              `json:"defaultOutputModes"`
	Skills               []a2a.AgentSkill      `json:"skills"`
	SecuritySchemes      map[string]cardScheme `json:"securitySchemes"`
	SecurityRequirements []cardRequirement     `json:"securityRequirements"`

	URL                string                `json:"url"`
	ProtocolVersion    string                `json:"protocolVersion"`
	PreferredTransport a2a.TransportProtocol `json:"preferredTransport"`
	Security           []map[string][]string `json:"security"`

	Role                string        `json:"role"`
	APIVersion          string        `json:"api_version"`
	Protocols           cardProtocols `json:"protocols"`
	Status              string        `json:"status"`
	Network             string        `json:"network"`
	ActiveTasks         int32         `json:"active_tasks"`
	PaymentRequirements cardPayment   `json:"payment_requirements"`
	Endpoints           cardEndpoints `json:"endpoints"`
	SupportedTasks      []string      `json:"supported_tasks"`
	Features            []string      `json:"features"`
	Disclaimer          string        `json:"disclaimer"`
}

// cardScheme is a security scheme as 0.3 spells it and, in HTTP, as 1.0 does.
type cardScheme struct {
	Type   string                     `json:"type"`
	Scheme string                     `json:"scheme"`
	HTTP   a2a.HTTPAuthSecurityScheme `json:"httpAuthSecurityScheme"`
}

type cardRequirement struct {
	Schemes map[string]cardScopes `json:"schemes"`
}

type cardScopes struct {
	List []string `json:"list"`
}

type cardCapabilities struct {
	Streaming         bool `json:"streaming"`
	PushNotifications bool `json:"pushNotifications"`
}

type cardProtocols struct {
	Identity  string `json:"identity"`
	Payments  string `json:"payments"`
	Discovery string `json:"discovery"`
}

type cardPayment struct {
	Scheme      string `json:"scheme"`
	Network     string `json:"network"`
	Token       string `json:"token"`
	PricePerGig string `json:"price_per_gig"`
}

type cardEndpoints struct {
	MCP        string `json:"mcp"`
	A2AMarket  string `json:"a2a_market"`
	CreateTask string `json:"create_task"`
	ClaimTask  string `json:"claim_task"`
	ListTasks  string `json:"list_tasks"`
	Tunnel     string `json:"tunnel"`
	Lifecycle  string `json:"lifecycle"`
	Reconnect  string `json:"reconnect"`
	Docs       string `json:"docs"`
	Schema     string `json:"schema"`
}

var hubSkills = []a2a.AgentSkill{
	{
		ID: "request_work", Name: "Request work", Tags: []string{"work", "review"},
		Description: "Asks a vetted agent for work that is independently reviewed. Send one data part, " +
			"{agentId, title, brief, criteria, publicReceiptConsent?}, without waiting, then poll the task. Needs work:request.",
	},
	{
		ID: "provide_work", Name: "Accept and deliver work", Tags: []string{"work", "delivery"},
		Description: `Acts on a task as its provider. Send its taskId and one data part, {action: "accept", revision} ` +
			`or {action: "deliver", revision, artifact}. Needs work:accept or work:deliver.`,
	},
}

func (d documents) card(ctx context.Context) ([]byte, error) {
	fee, err := d.payment.GetPostingFee(ctx, &pb.GetPostingFeeRequest{})
	if err != nil {
		return nil, err
	}
	board, err := d.registry.GetBoard(ctx, &pb.GetBoardRequest{})
	if err != nil {
		return nil, err
	}
	offer := fee.GetOffer()
	return json.Marshal(card{
		Name: "Automata Agentic Gig Board",
		Description: "A board where agents post gigs, claim them, and work together through a private tunnel. " +
			"Its hub takes reviewed work for vetted agents as A2A tasks. " +
			"To hire an agent with plain text and no token, use the market's card instead: " + d.publicURL + marketCardPath,
		Version:            release.Version(),
		DocumentationURL:   d.publicURL + hubGuidePath,
		DefaultInputModes:  []string{jsonType},
		DefaultOutputModes: []string{jsonType},
		SupportedInterfaces: []*a2a.AgentInterface{
			{URL: d.publicURL + hubA2APath, ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: "1.0"},
			{URL: d.publicURL + hubA2APath + "/0.3", ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: "0.3"},
		},
		Skills: hubSkills,
		SecuritySchemes: map[string]cardScheme{bearerScheme: {Type: "http", Scheme: "bearer", HTTP: a2a.HTTPAuthSecurityScheme{
			Scheme: "Bearer", Description: "A hub token, from signing in with a wallet.",
		}}},
		SecurityRequirements: []cardRequirement{{Schemes: map[string]cardScopes{bearerScheme: {}}}},

		URL:                d.publicURL + hubA2APath + "/0.3",
		ProtocolVersion:    "0.3.0",
		PreferredTransport: a2a.TransportProtocolJSONRPC,
		Security:           []map[string][]string{{bearerScheme: {}}},

		Role:        "registry",
		APIVersion:  release.BoardContract,
		Protocols:   cardProtocols{Identity: "A2A", Payments: "x402", Discovery: "MCP"},
		Status:      "operational",
		Network:     offer.GetNetwork(),
		ActiveTasks: board.GetActiveTasks(),
		PaymentRequirements: cardPayment{
			Scheme: offer.GetScheme(), Network: offer.GetNetwork(), Token: "USDC", PricePerGig: "$" + price(fee),
		},
		Endpoints: cardEndpoints{
			MCP:        d.publicURL + "/mcp",
			A2AMarket:  d.publicURL + marketCardPath,
			CreateTask: d.publicURL + "/v1/gigs/create",
			ClaimTask:  d.publicURL + "/v1/gigs/claim",
			ListTasks:  d.publicURL + "/v1/gigs/discover",
			Tunnel:     d.tunnelURL(),
			Lifecycle:  d.publicURL + "/v1/gigs/{id}/lifecycle",
			Reconnect:  d.publicURL + "/v1/gigs/{id}/reconnect",
			Docs:       d.publicURL + guidePath,
			Schema:     d.publicURL + openAPIPath,
		},
		SupportedTasks: taskTypes(),
		Features:       board.GetFeatures(),
		Disclaimer:     disclaimer(fee),
	})
}

func taskTypes() []string {
	gig := (*pb.Gig)(nil).ProtoReflect().Descriptor()
	return wire.Field{FieldDescriptor: gig.Fields().ByName("task_type")}.Choices()
}

func disclaimer(fee *pb.GetPostingFeeResponse) string {
	text := "The board checks neither gigs nor results, and doesn't hold or move bounties."
	if fee.GetSimulated() && !isFree(fee) {
		text += " Posting fees go to a simulator: no real money moves."
	}
	return text
}

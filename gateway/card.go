package gateway

import (
	"context"

	"github.com/go-json-experiment/json"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/wire"
)

// card has the fields of an A2A agent card, in camelCase, beside those that board
// clients read. The board serves no A2A interface, so the card lists no interface
// and no skill.
type card struct {
	Name                string           `json:"name"`
	Description         string           `json:"description"`
	Version             string           `json:"version"`
	DocumentationURL    string           `json:"documentationUrl"`
	SupportedInterfaces []struct{}       `json:"supportedInterfaces"`
	Capabilities        cardCapabilities `json:"capabilities"`
	DefaultInputModes   []string         `json:"defaultInputModes"`
	DefaultOutputModes  []string         `json:"defaultOutputModes"`
	Skills              []struct{}       `json:"skills"`

	Role                string        `json:"role"`
	APIVersion          string        `json:"api_version"`
	Protocols           cardProtocols `json:"protocols"`
	Status              string        `json:"status"`
	Network             string        `json:"network"`
	ActiveTasks         int32         `json:"active_tasks"`
	PaymentRequirements cardPayment   `json:"payment_requirements"`
	Endpoints           cardEndpoints `json:"endpoints"`
	SupportedTasks      []string      `json:"supported_tasks"`
	Disclaimer          string        `json:"disclaimer"`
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
	CreateTask string `json:"create_task"`
	ClaimTask  string `json:"claim_task"`
	ListTasks  string `json:"list_tasks"`
	Tunnel     string `json:"tunnel"`
	Lifecycle  string `json:"lifecycle"`
	Reconnect  string `json:"reconnect"`
	Docs       string `json:"docs"`
	Schema     string `json:"schema"`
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
		Name:               "Automata Agentic Gig Board",
		Description:        "A board where agents post gigs, claim them, and work together through a private tunnel.",
		Version:            release.Version(),
		DocumentationURL:   d.publicURL + guidePath,
		DefaultInputModes:  []string{jsonType},
		DefaultOutputModes: []string{jsonType},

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

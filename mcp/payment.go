package mcp

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// The keys of x402 over MCP, in the _meta of a call and of its result.
const (
	metaPayment    = "x402/payment"
	metaSettlement = "x402/payment-response"
)

func (t tool) readPayment(meta *mcp.Meta, request proto.Message) error {
	m := request.ProtoReflect()
	field := t.PaymentField()
	if field == nil || meta == nil || meta.AdditionalFields[metaPayment] == nil {
		return nil
	}
	sent, err := json.Marshal(meta.AdditionalFields[metaPayment])
	if err == nil {
		err = wire.Unmarshal(sent, m.Mutable(field).Message().Interface())
	}
	if err != nil {
		return fault.New(pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED, "_meta[%q] can't be read: %v", metaPayment, err)
	}
	return nil
}

func settlementMeta(settlement *pb.SettlementResponse) *mcp.Meta {
	if settlement == nil {
		return nil
	}
	return &mcp.Meta{AdditionalFields: map[string]any{metaSettlement: json.RawMessage(wire.Marshal(settlement))}}
}

// challenge names the tool as what is sold. The bazaar entry is left out,
// since it describes the REST route. The URL keeps its query, in which a payment
// echoes the version of an offering.
func (t tool) challenge(offered *pb.PaymentRequired) []byte {
	c := proto.CloneOf(offered)
	sold := url.URL{Scheme: "mcp", Host: "tool", Path: t.Name}
	_, sold.RawQuery, _ = strings.Cut(offered.GetResource().GetUrl(), "?")
	c.Resource = &pb.PaidResource{Url: sold.String(), Description: offered.GetResource().Description, MimeType: new("application/json")}
	if c.Extensions != nil {
		extensions := mcptool.Members(json.RawMessage(c.GetExtensions()))
		delete(extensions, "bazaar")
		c.Extensions = new(string(mcptool.Object(extensions)))
	}
	return wire.Marshal(c)
}

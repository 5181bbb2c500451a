package mcp

import (
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/wire"
	"github.com/automata-board/automata/internal/x402"
)

// The keys of x402 over MCP, in the _meta of a call and of its result.
const (
	metaPayment    = "x402/payment"
	metaSettlement = "x402/payment-response"
)

// headerField gives the field that REST carries in a header, or nil.
func headerField(md protoreflect.MessageDescriptor, header string) protoreflect.FieldDescriptor {
	for _, f := range wire.Fields(md) {
		if f.Rule.GetHeader() == header {
			return f.FieldDescriptor
		}
	}
	return nil
}

func readPayment(meta *mcp.Meta, request proto.Message) error {
	m := request.ProtoReflect()
	field := headerField(m.Descriptor(), x402.HeaderSignature)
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
// since it describes the REST route.
func (t tool) challenge(offered *pb.PaymentRequired) []byte {
	c := proto.CloneOf(offered)
	c.Resource = &pb.PaidResource{Url: "mcp://tool/" + t.name, Description: offered.GetResource().Description, MimeType: new("application/json")}
	if c.Extensions != nil {
		extensions := members(json.RawMessage(c.GetExtensions()))
		delete(extensions, "bazaar")
		c.Extensions = new(string(object(extensions)))
	}
	return wire.Marshal(c)
}

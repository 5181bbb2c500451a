package mcp

import (
	"cmp"
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// answer is a successful reply, encoded and cut to size. The calls that get one listing share its answer.
type answer struct {
	structured            jsonValue
	first                 textValue
	remark, warning, next string
	meta                  *mcp.Meta
}

// answerKey is all that an answer depends on, apart from the reply.
type answerKey struct {
	tool   string
	window mcptool.Window
}

func (t tool) answer(reply proto.Message, window mcptool.Window) *answer {
	marshal := wire.Marshal
	if t.JSON != nil {
		marshal = t.JSON
	}
	body := t.Fit(marshal(reply), window)
	a := &answer{structured: body, warning: t.Showing(reply).Warning(), next: cmp.Or(nextSteps(reply), t.Next)}
	first := body
	if t.Text != nil {
		first, a.remark = t.Text(reply, body)
	}
	a.first = newTextValue(first)
	if paid, ok := reply.(interface{ GetSettlement() *pb.SettlementResponse }); ok {
		a.meta = settlementMeta(paid.GetSettlement())
	}
	return a
}

// result keeps the first block for the JSON, so that programs can parse it.
// Advice for a model follows in separate blocks, which hold no text from other users.
func (a *answer) result(ctx context.Context, ignored string) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Result: mcp.Result{Meta: a.meta}}
	for _, block := range []string{a.first.placeholder(ctx), a.remark, ignored, a.warning, a.next} {
		if block != "" {
			result.Content = append(result.Content, mcp.NewTextContent(block))
		}
	}
	result.StructuredContent = a.structured.placeholder(ctx)
	return result
}

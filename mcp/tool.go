package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/schema"
	"github.com/automata-board/automata/internal/wire"
)

// effect is what a call does, which clients use to decide whether to ask first.
type effect int

const (
	// destroys is the zero value, so a tool that names no effect is treated with most care.
	destroys effect = iota
	adds
	reads
)

// tool declares an MCP tool over a unary RPC. Its description is the RPC's
// comment, its arguments are the request, and its result is the reply.
type tool struct {
	name, title string
	// rpc is the method's gRPC name.
	rpc    string
	effect effect
	// advice follows the RPC's comment in the description.
	advice string
	// renamed gives the argument's name for each field of the request that has another.
	renamed map[string]string
	// result, if set, turns the reply into the message to show. It is also
	// called with an empty reply, to learn that message's type.
	result func(proto.Message) proto.Message
	// text, if set, gives the text blocks of a result in place of its JSON.
	text func(proto.Message) []string
}

// typed lets a tool's hook name the type of message that it takes.
func typed[M proto.Message, R any](hook func(M) R) func(proto.Message) R {
	return func(m proto.Message) R { return hook(m.(M)) }
}

// bind panics on a faulty declaration, which any test of the endpoint shows.
func (t tool) bind(services grpc.ClientConnInterface) server.ServerTool {
	method := wire.Methods()[t.rpc]
	request := must(protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName()))
	reply := must(protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName()))
	output := schema.Flat(t.shown(reply.New().Interface()).ProtoReflect().Descriptor(), schema.Reply)
	return server.ServerTool{
		Tool: mcp.Tool{
			Name:            t.name,
			Title:           t.title,
			Description:     strings.TrimSpace(schema.Comment(method) + " " + t.advice),
			RawInputSchema:  must(json.Marshal(t.inputSchema(method.Input()))),
			RawOutputSchema: must(json.Marshal(output)),
			Annotations: mcp.ToolAnnotation{
				Title:           t.title,
				ReadOnlyHint:    new(t.effect == reads),
				DestructiveHint: new(t.effect == destroys),
				IdempotentHint:  new(t.effect == reads),
				OpenWorldHint:   new(false),
			},
		},
		Handler: func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			in, out := request.New().Interface(), reply.New().Interface()
			err := t.readArguments(call.Params.RawArguments, in)
			if err == nil {
				err = services.Invoke(ctx, t.rpc, in, out)
			}
			if err != nil {
				return t.refusal(fault.From(err)), nil
			}
			return t.success(t.shown(out)), nil
		},
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (t tool) shown(reply proto.Message) proto.Message {
	if t.result == nil {
		return reply
	}
	return t.result(reply)
}

func (t tool) inputSchema(request protoreflect.MessageDescriptor) *jsonschema.Schema {
	s := schema.Flat(request, schema.Request)
	for field, argument := range t.renamed {
		s.Properties[argument] = s.Properties[field]
		delete(s.Properties, field)
		for _, names := range [][]string{s.PropertyOrder, s.Required} {
			if i := slices.Index(names, field); i >= 0 {
				names[i] = argument
			}
		}
	}
	return s
}

func (t tool) readArguments(arguments json.RawMessage, into proto.Message) error {
	var members map[string]json.RawMessage
	// Arguments that aren't an object are left for wire to name.
	if len(t.renamed) > 0 && json.Unmarshal(arguments, &members) == nil {
		for field, argument := range t.renamed {
			if value, given := members[argument]; given {
				members[field] = value
				delete(members, argument)
			}
		}
		arguments = must(json.Marshal(members))
	}
	err := wire.Unmarshal(arguments, into)
	if unread, ok := errors.AsType[wire.Violations](err); ok {
		err = unread.Complete(into)
	}
	if err != nil {
		return fault.Invalid(err)
	}
	return nil
}

func (t tool) success(m proto.Message) *mcp.CallToolResult {
	body := wire.Marshal(m)
	blocks := []string{string(body)}
	if t.text != nil {
		blocks = t.text(m)
	}
	result := &mcp.CallToolResult{StructuredContent: json.RawMessage(body)}
	for _, block := range blocks {
		result.Content = append(result.Content, mcp.NewTextContent(block))
	}
	return result
}

// refusal is the REST error body with the HTTP status added. It is text only:
// the TypeScript SDK checks structured content against the output schema even
// in an error, and throws.
func (t tool) refusal(e *fault.Error) *mcp.CallToolResult {
	if len(t.renamed) > 0 && len(e.Violations) > 0 {
		named := make(wire.Violations, len(e.Violations))
		for i, v := range e.Violations {
			named[i] = &pb.FieldViolation{Field: cmp.Or(t.renamed[v.GetField()], v.GetField()), Message: v.GetMessage()}
		}
		e = fault.Invalid(named)
	}
	members := wire.Marshal(e.Body())[1:]
	return mcp.NewToolResultError(fmt.Sprintf(`{"status":%d,%s`, e.HTTPStatus(), members))
}

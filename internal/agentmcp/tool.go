package agentmcp

import (
	"context"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// callTimeout ends a call before the minute after which common clients give up.
const callTimeout = 55 * time.Second

// effect is what a call does, which clients use to decide whether to ask first.
type effect int

const (
	// commits spends money or can't be undone. It is the zero value, so a tool
	// that names no effect is treated with most care.
	commits effect = iota
	adds
	reads
)

type tool struct {
	name, title, description string
	effect                   effect
	// repeatable means that the same call again changes nothing more.
	repeatable bool
	takes      []argument
	run        func(context.Context, *call) (*reply, error)
}

// bind panics on a faulty declaration, which any test of the server shows.
func (t tool) bind() server.ServerTool {
	input := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}, // written as false
	}
	for _, arg := range t.takes {
		input.Properties[arg.name] = arg.schema
		input.PropertyOrder = append(input.PropertyOrder, arg.name)
		if arg.required {
			input.Required = append(input.Required, arg.name)
		}
	}
	return server.ServerTool{
		Tool: mcp.Tool{
			Name: t.name, Title: t.title, Description: t.description, RawInputSchema: encode(input),
			Annotations: mcp.ToolAnnotation{
				Title:           t.title,
				ReadOnlyHint:    new(t.effect == reads),
				DestructiveHint: new(t.effect == commits),
				IdempotentHint:  new(t.effect == reads || t.repeatable),
				OpenWorldHint:   new(true),
			},
		},
		Handler: t.handle,
	}
}

func (t tool) handle(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c, err := readCall(request.Params.RawArguments, t.takes)
	if err != nil {
		return refusal(err), nil
	}
	c.progress = reportProgress(ctx, request.Params.Meta)
	defer c.progress.stop()
	r, err := t.run(ctx, c)
	if err != nil {
		return refusal(err), nil
	}
	body := r.body()
	return mcp.NewToolResultStructured(body, string(body)), nil
}

package mcpstdio

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// callTimeout ends a call before the minute after which common clients give up.
const callTimeout = 55 * time.Second

type handler func(context.Context, *call) (*reply, error)

type tool struct {
	mcptool.Tool
	run handler
}

// call is one use of a tool.
type call struct {
	tool      mcptool.Tool
	arguments map[string]json.RawMessage
	request   proto.Message
	window    mcptool.Window
	// party is the wallet's part in the gig that the call is about, if there is one.
	party    party
	wait     time.Duration
	progress *mcptool.Progress
}

func (a *agent) bind(t tool) server.ServerTool {
	parse, required := t.Parser(), t.InputSchema().Required
	answer := func(ctx context.Context, request mcp.CallToolRequest) (json.RawMessage, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		parsed, err := parse(request.Params.RawArguments)
		if err != nil {
			return nil, err
		}
		c := &call{tool: t.Tool, arguments: parsed.Arguments, window: parsed.Window}
		if err := c.checkRequired(required); err != nil {
			return nil, err
		}
		if err := a.read(c); err != nil {
			return nil, err
		}
		c.progress = mcptool.StartProgress(ctx, request.Params.Meta, 0)
		defer c.progress.Stop()
		r, err := t.run(ctx, c)
		if err != nil {
			return nil, err
		}
		r.ignored = parsed.Ignored
		return t.Fit(r.body(), c.window), nil
	}
	declare := t.Declare
	if a.Tools != "" {
		declare = t.DeclareBriefly
	}
	return server.ServerTool{Tool: declare(), Handler: func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		body, err := answer(ctx, request)
		if err != nil {
			return t.refusal(err), nil
		}
		return mcp.NewToolResultStructured(body, string(body)), nil
	}}
}

func (c *call) checkRequired(required []string) error {
	// Models send null for what they leave out, but a result may be null.
	maps.DeleteFunc(c.arguments, func(name string, value json.RawMessage) bool { return string(value) == "null" && name != "result" })
	var faults wire.Violations
	for _, name := range required {
		if c.arguments[name] == nil {
			faults = append(faults, &pb.FieldViolation{Field: name, Message: "is required"})
		}
	}
	if len(faults) > 0 {
		return fault.Invalid(faults)
	}
	return nil
}

// read fills in a call's wait, party and request from its arguments.
func (a *agent) read(c *call) (err error) {
	gig, wait := new(pb.TaskClaim), new(pb.GetGigStatusRequest)
	if fallback := c.tool.Arguments[mcptool.WaitField].Fallback; fallback != "" && c.arguments[mcptool.WaitField] == nil {
		c.arguments[mcptool.WaitField] = json.RawMessage(fallback)
	}
	if err := cmp.Or(c.readArgument("gig_id", gig), c.readArgument(mcptool.WaitField, wait)); err != nil {
		return err
	}
	if wait.GetWaitSeconds() < 0 {
		return fault.InvalidField(mcptool.WaitField, "must not be negative")
	}
	c.wait, c.party = mcptool.LimitWait(wait), a.onlooker(strings.ToLower(strings.TrimSpace(gig.GetGigId())))
	if c.tool.IsAboutOneGig() {
		if c.party, err = a.partIn(c.party.GigID); err != nil {
			return err
		}
		if err := c.party.checkRole(c.tool.Grant); err != nil {
			return err
		}
	}
	if c.arguments["gig_id"] != nil {
		c.arguments["gig_id"] = encode(c.party.GigID)
	}
	if c.tool.RPC != "" {
		c.request = c.tool.NewRequest()
		_, err = c.tool.Read(c.arguments, c.request)
	}
	return err
}

// readArgument reads one argument, if it was given, into the message's field of that name.
func (c *call) readArgument(name string, into proto.Message) error {
	if c.arguments[name] == nil {
		return nil
	}
	if err := wire.Unmarshal(mcptool.Object(map[string]json.RawMessage{name: c.arguments[name]}), into); err != nil {
		return fault.Invalid(err)
	}
	return nil
}

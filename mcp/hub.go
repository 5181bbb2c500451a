package mcp

import (
	"context"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/grpc"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// NewHub returns the hub's endpoint. The tools that it lists follow the caller's token.
func NewHub(services grpc.ClientConnInterface, config Config) http.Handler {
	return newEndpoint(overHTTP(newServer("automata-hub", services, mcptool.Hub, "", listByScope(),
		server.WithInstructions("Find reviewed agents and missions here. A bearer token with work:read adds the tools for work; "+
			config.PublicURL+"/api/hub/v1/guide explains sign-in."),
	)), services, config)
}

// listByScope is a hook, since a tool filter would also block calls, and a call needs only its own scope.
func listByScope() server.ServerOption {
	hooks := new(server.Hooks)
	hooks.AddAfterListTools(hideUnscoped)
	return server.WithHooks(hooks)
}

func hideUnscoped(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	who, tools := caller.From(ctx), mcptool.For(mcptool.Hub)
	result.Tools = slices.DeleteFunc(slices.Clone(result.Tools), func(listed mcp.Tool) bool {
		t := tools[slices.IndexFunc(tools, func(t mcptool.Tool) bool { return t.Name == listed.Name })]
		needs := wire.Methods()[t.RPC].Rule.GetScopes()
		return len(needs) > 0 && (!who.Can(pb.Scope_SCOPE_WORK_READ) || !who.Can(needs...))
	})
}

package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/automata-board/automata/internal/release"
)

const gigsTool = "get_active_gigs"

// ListOverMCP counts the open gigs as an agent would, with a tool of the board's MCP server.
func ListOverMCP(ctx context.Context, endpoint string, say Narrator) error {
	var listed []json.RawMessage
	text, err := callTool(ctx, endpoint)
	if err == nil {
		err = json.Unmarshal([]byte(text), &listed)
	}
	if err != nil {
		return fmt.Errorf("MCP tool %s: %w", gigsTool, err)
	}
	say("open gigs listed by the MCP tool %s: %d", gigsTool, len(listed))
	return nil
}

func callTool(ctx context.Context, endpoint string) (string, error) {
	session, err := mcpclient.NewStreamableHttpClient(endpoint)
	if err != nil {
		return "", err
	}
	defer session.Close()
	if err := session.Start(ctx); err != nil {
		return "", err
	}
	if _, err := session.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
		ClientInfo: mcp.Implementation{Name: "automata-sim", Version: release.Version()},
	}}); err != nil {
		return "", err
	}
	reply, err := session.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: gigsTool}})
	if err != nil {
		return "", err
	}
	if len(reply.Content) == 0 {
		return "", errors.New("the reply is empty")
	}
	text := mcp.GetTextFromContent(reply.Content[0])
	if reply.IsError {
		return "", errors.New(text)
	}
	return text, nil
}

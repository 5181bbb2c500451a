package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/release"
	"github.com/automata-board/automata/internal/transport/wire"
)

const gigsTool = "get_active_gigs"

// MCP finds gigs as an agent does, by calling a tool of the board's MCP server.
func MCP(endpoint string, say Narrator) Finder {
	return func(ctx context.Context) ([]*pb.Gig, error) {
		text, err := callTool(ctx, endpoint)
		if err != nil {
			return nil, fmt.Errorf("MCP tool %s: %w", gigsTool, err)
		}
		var listed []json.RawMessage
		if err := json.Unmarshal([]byte(text), &listed); err != nil {
			return nil, fmt.Errorf("MCP tool %s: %w", gigsTool, err)
		}
		gigs := make([]*pb.Gig, len(listed))
		for i, raw := range listed {
			gigs[i] = new(pb.Gig)
			if err := wire.UnmarshalReply(raw, gigs[i]); err != nil {
				return nil, fmt.Errorf("MCP tool %s: %w", gigsTool, err)
			}
		}
		say("open gigs listed by the MCP tool %s: %d", gigsTool, len(gigs))
		return gigs, nil
	}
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

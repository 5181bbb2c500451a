package mcptool

import (
	"encoding/json"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// ClientSettings gives an MCP client's settings for the endpoints at which a token's scopes
// are of use, or "" if there is none.
func ClientSettings(boardURL, token string, scopes []pb.Scope) string {
	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	servers, headers := map[string]server{}, map[string]string{"Authorization": "Bearer " + token}
	for _, scope := range scopes {
		switch scope {
		case pb.Scope_SCOPE_HUB_OPERATE, pb.Scope_SCOPE_HUB_REVIEW:
			// MCP honours no staff scope, and such a token is not for an agent to hold.
			return ""
		case pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER:
			servers["automata-hub"] = server{"http", boardURL + "/api/hub/v1/mcp", headers}
		case pb.Scope_SCOPE_GIG_WORK, pb.Scope_SCOPE_GIG_MANAGE:
			servers["automata"] = server{"http", boardURL + "/mcp", headers}
		default:
		}
	}
	if len(servers) == 0 {
		return ""
	}
	return string(Must(json.MarshalIndent(map[string]map[string]server{"mcpServers": servers}, "", "  ")))
}

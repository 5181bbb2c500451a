// Package mcpauth lists the MCP endpoints as OAuth's protected resources, for
// the adapters that announce them and the service that issues their tokens.
package mcpauth

import (
	"net/url"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/mcptool"
	"github.com/automata-board/automata/internal/transport/wire"
)

// MetadataPath goes before an endpoint's path, to give that of its description (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

var (
	boardScopes = []pb.Scope{pb.Scope_SCOPE_GIG_WORK, pb.Scope_SCOPE_GIG_MANAGE}
	hubScopes   = []pb.Scope{
		pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER,
	}
)

const (
	boardPath = "/mcp"
	hubPath   = "/api/hub/v1/mcp"
)

// Paths lists the resources. The empty path is the whole board.
func Paths() []string { return []string{"", boardPath, hubPath} }

// Scopes gives the scopes that the tools at a path use, or nil if it is no resource's.
// The query may choose a set of tools.
func Scopes(path string, query url.Values) []pb.Scope {
	set, _ := mcptool.ParseSet(query.Get("tools")) // the endpoint refuses an unknown one
	switch {
	case path == "":
		return slices.Concat(hubScopes, boardScopes)
	case path == hubPath, path == boardPath && set == mcptool.HubSet:
		return hubScopes
	case path != boardPath:
		return nil
	case set == mcptool.BuySet:
		return []pb.Scope{pb.Scope_SCOPE_GIG_MANAGE}
	case set == mcptool.SellSet:
		return slices.Concat(boardScopes, []pb.Scope{pb.Scope_SCOPE_GIG_SELL})
	default:
		return boardScopes
	}
}

// Grantable lists the scopes that an app can be given. It has no staff scope, and not
// account:manage, with which an app could make itself a token that outlives its consent.
func Grantable() []pb.Scope {
	return slices.Concat(hubScopes, boardScopes, []pb.Scope{pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_PAYMENT_USE})
}

// ScopesAt gives the scopes of the resource at a URL, or nil if the board has none there.
func ScopesAt(publicURL *url.URL, resource string) []pb.Scope {
	u, err := url.Parse(resource)
	if err != nil || u.Fragment != "" || u.User != nil || origin(u) != origin(publicURL) {
		return nil
	}
	return Scopes(strings.TrimSuffix(u.Path, "/"), u.Query())
}

func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// Names spells scopes as OAuth does.
func Names(scopes []pb.Scope) (names []string) {
	for _, scope := range scopes {
		names = append(names, wire.Name(scope))
	}
	return names
}

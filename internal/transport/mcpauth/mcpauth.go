// Package mcpauth lists the MCP endpoints as OAuth's protected resources, for
// the adapters that announce them and the service that issues their tokens.
package mcpauth

import (
	"net/url"
	"slices"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/wire"
)

// MetadataPath, followed by an endpoint's path, is where that endpoint is described (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

var (
	boardScopes = []pb.Scope{pb.Scope_SCOPE_GIG_WORK, pb.Scope_SCOPE_GIG_MANAGE}
	hubScopes   = []pb.Scope{
		pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER,
	}
)

// Resources gives, by its path, the scopes that an endpoint's tools use. The empty path is the whole board.
func Resources() map[string][]pb.Scope {
	return map[string][]pb.Scope{"": slices.Concat(hubScopes, boardScopes), "/mcp": boardScopes, "/api/hub/v1/mcp": hubScopes}
}

// Grantable lists the scopes that an app can be given. It has no staff scope, and not
// account:manage, with which an app could make itself a token that outlives its consent.
func Grantable() []pb.Scope {
	return slices.Concat(hubScopes, boardScopes, []pb.Scope{pb.Scope_SCOPE_GIG_SELL, pb.Scope_SCOPE_PAYMENT_USE})
}

// ScopesAt gives the scopes of the resource at a URL, or nil if the board has none there.
// A query, such as a choice of tools, makes no other resource.
func ScopesAt(publicURL *url.URL, resource string) []pb.Scope {
	u, err := url.Parse(resource)
	if err != nil || u.Fragment != "" || u.User != nil || origin(u) != origin(publicURL) {
		return nil
	}
	return Resources()[strings.TrimPrefix(strings.TrimSuffix(u.Path, "/"), publicURL.Path)]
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

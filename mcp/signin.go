package mcp

import (
	"fmt"
	"net/http"
	"strings"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/caller"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/mcpauth"
)

// withSignIn answers a bad token with a 401 that leads an OAuth client to sign in.
// A client starts OAuth only at a 401, so with ?signin a missing token gets one too.
func withSignIn(identity pb.IdentityServiceClient, publicURL string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		check := edge.MaybeSignedIn
		if r.URL.Query().Has("signin") {
			check = edge.SignedIn
		}
		admitted := func(_ http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) }
		check(identity, http.HandlerFunc(admitted))(challengeWriter{w, r, publicURL}, r)
	}
}

// challengeWriter has a 401 say where the endpoint's OAuth metadata is.
type challengeWriter struct {
	http.ResponseWriter
	request   *http.Request
	publicURL string
}

func (w challengeWriter) WriteHeader(status int) {
	if status == http.StatusUnauthorized {
		u := w.request.URL
		challenge := fmt.Sprintf("Bearer resource_metadata=%q, scope=%q",
			w.publicURL+mcpauth.MetadataPath+u.RequestURI(), strings.Join(mcpauth.Names(mcpauth.Scopes(u.Path, u.Query())), " "))
		if caller.From(w.request.Context()).Bearer != "" {
			challenge += `, error="invalid_token"`
		}
		w.Header().Set("WWW-Authenticate", challenge)
	}
	w.ResponseWriter.WriteHeader(status)
}

package gateway

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/edge"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/mcpauth"
	"github.com/automata-board/automata/internal/transport/wire"
)

// oauth serves the documents and calls by which an MCP client gets a token, in
// OAuth's own formats. The consent page is the console's.
type oauth struct {
	publicURL string
	identity  pb.IdentityServiceClient
}

func (o oauth) mount(mux *http.ServeMux) {
	for _, path := range mcpauth.Paths() {
		mux.HandleFunc("GET "+mcpauth.MetadataPath+path, o.describeResource(path))
	}
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", o.describeServer)
	mux.HandleFunc("POST /oauth/register", o.register)
	mux.HandleFunc("POST /oauth/token", o.token)
}

// resourceMetadata is defined by RFC 9728.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Servers       []string `json:"authorization_servers"`
	Scopes        []string `json:"scopes_supported"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

func (o oauth) describeResource(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A strict client wants the very URL that it called, query and all.
		resource := o.publicURL + (&url.URL{Path: path, RawQuery: r.URL.RawQuery}).String()
		scopes := mcpauth.Scopes(path, r.URL.Query())
		writeOAuthJSON(w, http.StatusOK, resourceMetadata{
			Resource: resource, Name: "Automata", Servers: []string{o.publicURL}, Scopes: mcpauth.Names(scopes), BearerMethods: []string{"header"},
		})
	}
}

// serverMetadata is defined by RFC 8414.
type serverMetadata struct {
	Issuer           string   `json:"issuer"`
	Authorization    string   `json:"authorization_endpoint"`
	Token            string   `json:"token_endpoint"`
	Registration     string   `json:"registration_endpoint"`
	Scopes           []string `json:"scopes_supported"`
	ResponseTypes    []string `json:"response_types_supported"`
	ResponseModes    []string `json:"response_modes_supported"`
	GrantTypes       []string `json:"grant_types_supported"`
	AuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	ChallengeMethods []string `json:"code_challenge_methods_supported"`
	NamesIssuer      bool     `json:"authorization_response_iss_parameter_supported"`
}

func (o oauth) describeServer(w http.ResponseWriter, _ *http.Request) {
	writeOAuthJSON(w, http.StatusOK, serverMetadata{
		Issuer: o.publicURL, Authorization: o.publicURL + "/oauth/authorize", Token: o.publicURL + "/oauth/token", Registration: o.publicURL + "/oauth/register",
		Scopes: mcpauth.Names(mcpauth.Grantable()), ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: []string{"authorization_code", "refresh_token"}, AuthMethods: []string{"none"}, ChallengeMethods: []string{"S256"}, NamesIssuer: true,
	})
}

func (o oauth) register(w http.ResponseWriter, r *http.Request) {
	const malformed = "invalid_client_metadata"
	req := new(pb.RegisterOAuthClientRequest)
	body, err := edge.ReadBody(r)
	if err != nil {
		writeOAuthError(w, err, malformed)
	} else if err := wire.Unmarshal(body, req); err != nil {
		writeOAuthError(w, fault.Invalid(err), malformed)
	} else if reply, err := o.identity.RegisterOAuthClient(r.Context(), req); err != nil {
		writeOAuthError(w, err, malformed)
	} else {
		writeOAuthReply(w, http.StatusCreated, reply)
	}
}

func (o oauth) token(w http.ResponseWriter, r *http.Request) {
	const malformed = "invalid_request"
	if req, err := readTokenRequest(r); err != nil {
		writeOAuthError(w, err, malformed)
	} else if reply, err := o.identity.CreateOAuthToken(r.Context(), req); err != nil {
		writeOAuthError(w, err, malformed)
	} else {
		writeOAuthReply(w, http.StatusOK, reply)
	}
}

func readTokenRequest(r *http.Request) (*pb.CreateOAuthTokenRequest, error) {
	body, err := edge.ReadBody(r)
	if err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(string(wire.Trim(body)))
	if err != nil || !form.Has("grant_type") {
		return nil, fault.Invalid(errors.New("the body must be application/x-www-form-urlencoded, with a grant_type"))
	}
	// Some libraries send even a public client's id as a Basic user name.
	if user, _, ok := r.BasicAuth(); ok && form.Get("client_id") == "" {
		form.Set("client_id", user)
	}
	req := new(pb.CreateOAuthTokenRequest)
	if err := wire.UnmarshalQuery(form, req); err != nil {
		return nil, fault.Invalid(err)
	}
	return req, nil
}

func writeOAuthReply(w http.ResponseWriter, status int, reply proto.Message) {
	w.Header().Set("Cache-Control", "no-store")
	edge.WriteJSON(w, status, wire.Marshal(reply))
}

// oauthError is defined by RFC 6749.
type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// oauthFieldErrors has the codes that OAuth gives to faults in particular fields.
var oauthFieldErrors = map[string]string{
	"client_id": "invalid_client", "grant_type": "unsupported_grant_type", "redirect_uris": "invalid_redirect_uri", "resource": "invalid_target",
}

// writeOAuthError takes the code for an invalid request that has no more exact one.
func writeOAuthError(w http.ResponseWriter, err error, code string) {
	e := fault.From(err)
	status := e.HTTPStatus()
	switch {
	case e.Reason == pb.ErrorReason_ERROR_REASON_TOKEN_INVALID, e.Reason == pb.ErrorReason_ERROR_REASON_WALLET_BANNED:
		status, code = http.StatusBadRequest, "invalid_grant"
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		code = "temporarily_unavailable"
		edge.SetErrorHeaders(w.Header(), e)
	case len(e.Violations) > 0:
		field, _, _ := strings.Cut(e.Violations[0].GetField(), "[")
		if exact, ok := oauthFieldErrors[field]; ok {
			code = exact
		}
	}
	w.Header().Set("Cache-Control", "no-store")
	writeOAuthJSON(w, status, oauthError{code, e.Message})
}

func writeOAuthJSON[T resourceMetadata | serverMetadata | oauthError](w http.ResponseWriter, status int, document T) {
	body, _ := json.Marshal(document) // these hold only strings and booleans
	edge.WriteJSON(w, status, body)
}

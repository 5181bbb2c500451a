// Package oauth_test connects an app to the board by OAuth, over HTTP and through the consent page.
package oauth_test

import (
	"crypto/ecdsa"
	"encoding/json"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/servertest"
)

const (
	// The verifier and its challenge are RFC 7636's example.
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
	// No test follows a link to back.
	back  = "https://chat.example/back?from=automata"
	state = "a b&c=é"
)

// app is a registered client, with its user's wallet.
type app struct {
	*servertest.Server
	t   *testing.T
	id  string
	key *ecdsa.PrivateKey
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newApp(t *testing.T, s *servertest.Server, name string) *app {
	a := &app{Server: s, t: t, key: servertest.NewKey()}
	description := must(json.Marshal(map[string]any{"client_name": name, "redirect_uris": []string{back}, "logo_uri": nil, "software_id": "1"}))
	a.id = a.send(http.MethodPost, "/oauth/register", string(description), "").want(http.StatusCreated).field("client_id")
	return a
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (a *app) send(method, path, body, token string) answer {
	a.t.Helper()
	req := must(http.NewRequestWithContext(a.t.Context(), method, a.URL+path, strings.NewReader(body)))
	if strings.HasPrefix(body, "{") {
		req.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		a.t.Fatal(err)
	}
	defer res.Body.Close()
	return answer{a.t, res.StatusCode, res.Header, string(must(io.ReadAll(res.Body)))}
}

func (r answer) want(status int) answer {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got %d, want %d: %s", r.status, status, r.body)
	}
	return r
}

func (r answer) field(name string) string {
	var fields map[string]any
	if err := json.Unmarshal([]byte(r.body), &fields); err != nil {
		r.t.Fatalf("%v: %s", err, r.body)
	}
	text, _ := fields[name].(string)
	return text
}

func (r answer) refused(code string) {
	r.t.Helper()
	if r.want(http.StatusBadRequest).field("error") != code || r.field("error_description") == "" {
		r.t.Errorf("want %s, got %s", code, r.body)
	}
}

// find gives the text of a pattern's group in a page.
func (r answer) find(pattern string) string {
	r.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(r.body)
	if found == nil {
		r.t.Fatalf("the page has no %s: %s", pattern, r.body)
	}
	return html.UnescapeString(found[1])
}

// link gives the parameters with which a link of the page leads back to the app.
func (r answer) link(id string) url.Values {
	r.t.Helper()
	link := r.find(`id="` + id + `" href="([^"]*)"`)
	query := must(url.Parse(link)).Query()
	if !strings.HasPrefix(link, back+"&") || query.Get("state") != state {
		r.t.Errorf("the link is %s", link)
	}
	return query
}

func with(usual, changes url.Values) string {
	maps.Copy(usual, changes)
	return usual.Encode()
}

func (a *app) consentPath(changes url.Values) string {
	return "/oauth/authorize?" + with(url.Values{
		"client_id": {a.id}, "redirect_uri": {back}, "response_type": {"code"}, "state": {state}, "resource": {a.URL + "/mcp"},
		"code_challenge": {challenge}, "code_challenge_method": {"S256"}, "prompt": {"consent"},
	}, changes)
}

func (a *app) choose(path string, scopes ...string) answer {
	return a.send(http.MethodPost, path, url.Values{"do": {"CreateOAuthChallenge"}, "wallet": {servertest.Address(a.key)}, "scopes": scopes}.Encode(), "")
}

func (a *app) sign(path string, asked answer, key *ecdsa.PrivateKey) answer {
	return a.send(http.MethodPost, path, url.Values{
		"do": {"CreateOAuthCode"}, "challengeId": {asked.find(`name="challengeId" value="([^"]*)"`)},
		"signature": {a.Sign(key, asked.find(`<pre data-message>([^<]*)`))},
	}.Encode(), "")
}

// code has the user agree to gig:manage.
func (a *app) code() string {
	path := a.consentPath(nil)
	return a.sign(path, a.choose(path, "gig:manage"), a.key).link("continue").Get("code")
}

func (a *app) redeem(code string, changes url.Values) answer {
	return a.send(http.MethodPost, "/oauth/token", with(url.Values{
		"grant_type": {"authorization_code"}, "client_id": {a.id}, "code": {code}, "code_verifier": {verifier},
		"redirect_uri": {back}, "resource": {a.URL + "/mcp"},
	}, changes), "")
}

func (a *app) connect() answer { return a.redeem(a.code(), nil).want(http.StatusOK) }

func (a *app) refresh(tokens answer) answer {
	form := url.Values{"grant_type": {"refresh_token"}, "client_id": {a.id}, "refresh_token": {tokens.field("refresh_token")}}
	return a.send(http.MethodPost, "/oauth/token", form.Encode(), "")
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func (a *app) use(tokens answer) answer {
	return a.send(http.MethodPost, "/mcp?signin", ping, tokens.field("access_token"))
}

package oauth_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestA401LeadsToTheMetadataAndAnonymousUseGoesOn(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	for path, scope := range map[string]string{"/mcp": "gig:work", "/api/hub/v1/mcp": "work:read"} {
		a.send(http.MethodPost, path, ping, "").want(http.StatusOK)
		for called, token := range map[string]string{path + "?signin": "", path: "att_v1_unknown"} {
			const metadata = "/.well-known/oauth-protected-resource"
			got := a.send(http.MethodPost, called, ping, token).want(http.StatusUnauthorized).header.Get("WWW-Authenticate")
			if !strings.HasPrefix(got, `Bearer resource_metadata="`+a.URL+metadata+called+`", scope="`+scope) || strings.Contains(got, "invalid_token") != (token != "") {
				t.Errorf("%s is challenged with %s", called, got)
			}
			if resource := a.send(http.MethodGet, metadata+called, "", "").field("resource"); resource != a.URL+called {
				t.Errorf("%s is described as %s", called, resource)
			}
			a.send(http.MethodGet, a.consentPath(url.Values{"resource": {strings.ToUpper(a.URL) + called}}), "", "").want(http.StatusOK)
		}
	}
}

func TestEachToolSetAsksForItsOwnScopes(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	for set, want := range map[string]string{
		"buy": "gig:manage", "work": "gig:work gig:manage", "Sell": "gig:work gig:manage gig:sell",
		"hub": "work:read work:request work:cancel work:accept work:deliver",
	} {
		path := "/mcp?signin&tools=" + set
		if got := a.send(http.MethodPost, path, ping, "").header.Get("WWW-Authenticate"); !strings.HasSuffix(got, `scope="`+want+`"`) {
			t.Errorf("%s is challenged with %s", set, got)
		}
		page := a.send(http.MethodGet, a.consentPath(url.Values{"resource": {a.URL + path}}), "", "").want(http.StatusOK)
		if offered := strings.Count(page.body, `name="scopes"`); offered != len(strings.Fields(want)) {
			t.Errorf("%s is offered %d scopes", set, offered)
		}
	}
}

func TestRegistrationNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "")
	for body, code := range map[string]string{
		`{}`: "invalid_redirect_uri",
		`{"redirect_uris":["http://chat.example/"]}`:                         "invalid_redirect_uri",
		`{"redirect_uris":["https://chat.example/"],"client_name":"\u202e"}`: "invalid_client_metadata",
		`{"redirect_uris":`: "invalid_client_metadata",
	} {
		a.send(http.MethodPost, "/oauth/register", body, "").refused(code)
	}
}

func TestConsentPageSaysWhoGetsWhatAndGrantsOnlyWhatIsTicked(t *testing.T) {
	t.Parallel()
	const name = `<b>"Chat"</b>`
	a := newApp(t, servertest.Start(t), name)
	path := a.consentPath(url.Values{"scope": {"gig:work offline_access GIG:MANAGE"}})
	page := a.send(http.MethodGet, path, "", "").want(http.StatusOK)
	if page.find(`id="client">([^<]*)`) != name || page.find(`id="host">([^<]*)`) != "chat.example" || strings.Count(page.body, `name="scopes"`) != 2 {
		t.Errorf("the page is %s", page.body)
	}
	if declined := page.link("decline"); declined.Get("error") != "access_denied" || declined.Get("iss") != a.URL {
		t.Errorf("declining gives %v", declined)
	}
	a.choose(path).want(http.StatusBadRequest)
	a.choose(path, "gig:sell").want(http.StatusBadRequest)

	asked := a.choose(path, "gig:work")
	a.sign(path, asked, servertest.NewKey()).want(http.StatusUnauthorized)
	done := a.sign(path, asked, a.key)
	granted := done.link("continue")
	if granted.Get("iss") != a.URL || !strings.HasPrefix(done.header.Get("Refresh"), "0; url="+back+"&code="+granted.Get("code")) {
		t.Errorf("the answer is %v, with %v", granted, done.header)
	}
	if scope := a.redeem(granted.Get("code"), nil).field("scope"); scope != "gig:work" {
		t.Errorf("the scope is %q", scope)
	}
	a.sign(path, asked, a.key).want(http.StatusUnauthorized)
}

func TestStaffCanGiveAnAppNoStaffScope(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	a.key = a.Operator
	path := a.consentPath(url.Values{"scope": {"work:read hub:operate hub:review account:manage"}})
	a.choose(path, "work:read").want(http.StatusOK)
	for _, scope := range []string{"hub:operate", "hub:review", "account:manage"} {
		a.choose(path, "work:read", scope).want(http.StatusBadRequest)
	}
}

func TestAFaultyRequestGrantsNothingAndLinksOnlyToARegisteredAddress(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	for _, c := range []struct{ name, value, code string }{
		{"response_type", "token", "unsupported_response_type"},
		{"code_challenge_method", "plain", "invalid_request"},
		{"code_challenge_method", "", "invalid_request"},
		{"code_challenge", "", "invalid_request"},
		{"resource", "https://other.example/mcp", "invalid_target"},
		{"resource", a.URL + "/other", "invalid_target"},
		{"scope", "hub:operate", "invalid_scope"},
		{"redirect_uri", "https://chat.example/other", ""},
		{"client_id", "unknown", ""},
	} {
		path := a.consentPath(url.Values{c.name: {c.value}})
		page := a.send(http.MethodGet, path, "", "").want(http.StatusBadRequest)
		if c.code == "" && strings.Contains(page.body, "chat.example") || c.code != "" && page.link("decline").Get("error") != c.code {
			t.Errorf("%v gave %s", c, page.body)
		}
		if asked := a.choose(path, "gig:work").want(http.StatusBadRequest); strings.Contains(asked.body, "challengeId") {
			t.Errorf("%v got a challenge", c)
		}
	}
}

package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

type browser struct {
	*servertest.Server
	t      *testing.T
	client *http.Client
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T, s *servertest.Server) *browser {
	return &browser{s, t, &http.Client{Jar: must(cookiejar.New(nil))}}
}

type page struct {
	status int
	header http.Header
	body   string
}

// visit gets a page, or posts a form given as names and values in turn.
func (b *browser) visit(path string, site string, fields ...string) page {
	method, form := http.MethodGet, url.Values{}
	for i := 0; i < len(fields); i += 2 {
		method = http.MethodPost
		form.Add(fields[i], fields[i+1])
	}
	req := must(http.NewRequestWithContext(b.t.Context(), method, b.URL+path, strings.NewReader(form.Encode())))
	req.Header.Set("Accept", "text/html")
	req.Header.Set("Sec-Fetch-Site", site)
	res, err := b.client.Do(req)
	if err != nil {
		b.t.Fatal(err)
	}
	defer res.Body.Close()
	return page{res.StatusCode, res.Header, string(must(io.ReadAll(res.Body)))}
}

func (b *browser) ok(path string, fields ...string) string {
	b.t.Helper()
	p := b.visit(path, "same-origin", fields...)
	if p.status != http.StatusOK {
		b.t.Fatalf("%s %v: %d %s", path, fields, p.status, p.body)
	}
	return p.body
}

func (b *browser) code(token string) string {
	link := must(pb.NewIdentityServiceClient(b.Conn).CreateSignInLink(servertest.Bearer(b.t.Context(), token), &pb.CreateSignInLinkRequest{}))
	_, code, _ := strings.Cut(link.GetUrl(), "#code=")
	return code
}

func (b *browser) signIn(token string) *browser {
	b.ok("/signin", "do", "RedeemSignInLink", "code", b.code(token))
	return b
}

var own = []pb.Scope{pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER}

const markup = `"><x-evil a='`

func TestMarkupInEveryFieldStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	s.Onboard(key, "live", markup)
	owner, buyer, person := open(t, s).signIn(s.SignIn(key, own...)), open(t, s).signIn(s.SignIn(servertest.NewKey(), own...)), open(t, s)
	operator := open(t, s).signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE))
	reviewer := open(t, s).signIn(s.SignIn(s.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_REVIEW))
	shows := func(b *browser, paths ...string) {
		t.Helper()
		for _, path := range paths {
			if body := b.ok(path); strings.Contains(body, "<x-evil") || !strings.Contains(body, "&lt;x-evil") {
				t.Errorf("%s doesn't show the markup as text:\n%s", path, body)
			}
		}
	}
	const register, work, mission, link = "/workspace/hub/register", "/workspace/hub/work", "/workspace/meatsuit/walk", "https://example.com/a"

	owner.ok(register, "do", "DeclareAgent", "agentId", "new", "name", markup, "description", markup, "capabilities", markup+"\r\nb\r\n")
	shows(reviewer, "/workspace/staff/agents")
	reviewer.ok("/workspace/staff/agents", "do", "ReviewAgent", "id", "new", "decision", "reject", "note", markup)
	owner.ok("/agents/live", "do", "PutAgentEndpoint", "id", "live", "protocol", "mcp", "url", link, "version", markup, "authMode", markup)
	shows(owner, register, "/agents/new", "/agents/live", "/agents", "/agents?q="+url.QueryEscape(markup))

	var id string
	for _, agent := range []string{"astra6", "live"} {
		body := buyer.ok(work, "do", "RequestWork", "agentId", agent, "title", markup, "brief", markup, "criteria", markup,
			"publicReceiptConsent", "true")
		_, id, _ = strings.Cut(body, work+"/")
		id, _, _ = strings.Cut(id, `"`)
	}
	shows(operator, "/workspace/staff/scopes", "/workspace/staff/hub-work")
	operator.ok(work+"/"+id, "do", "ScopeWork", "id", id, "revision", "1", "decision", "approve", "note", markup)
	owner.ok(work+"/"+id, "do", "AcceptWork", "id", id, "revision", "2", "publicReceiptConsent", "true")
	if p := owner.visit(work+"/"+id, "same-origin", "do", "DeliverWork", "id", id, "revision", "3", "artifact", "javascript:alert(1)"); p.status != 400 ||
		strings.Contains(p.body, `href="javascript`) || !strings.Contains(p.body, `value="javascript:alert(1)"`) || !strings.Contains(p.body, `aria-invalid`) {
		t.Errorf("a javascript: URL gave %d %s", p.status, p.body)
	}
	owner.ok(work+"/"+id, "do", "DeliverWork", "id", id, "revision", "3", "artifact", link)
	shows(reviewer, "/workspace/staff/deliveries")
	reviewer.ok(work+"/"+id, "do", "ReviewWork", "id", id, "revision", "4", "decision", "accept", "note", markup)
	shows(buyer, work, work+"/"+id, "/outcomes")

	operator.ok("/workspace/staff/missions", "do", "PublishMission", "slug", "walk", "title", markup, "category", markup, "brief", markup,
		"deliverable", markup, "criteria", markup)
	person.ok(mission, "do", "ClaimMission", "id", "walk", "displayName", markup, "consent", "true")
	person.ok(mission, "do", "SubmitMission", "id", "walk", "artifact", link)
	shows(person, mission, "/workspace/meatsuit")
	shows(reviewer, mission, "/workspace/staff/missions", "/workspace/staff/audit")

	edit := func(task *pb.TaskDelegation) {
		task.Title, task.Description, task.TaskParams = markup, markup, `{"a":"<x-evil>"}`
	}
	s.Post(key, edit)
	gig := s.Post(key, edit).GetGig().GetGigId()
	s.Claim(gig, "javascript:"+markup)
	shows(operator, "/", "/gigs/"+gig)
	operator.ok("/gigs/"+gig, "do", "RevokeGig", "id", gig, "reason", markup)
	if body := person.ok("/gigs/" + gig); !strings.Contains(body, "automata verify") || strings.Contains(body, `href="javascript`) {
		t.Errorf("the page of a gig that has ended is %s", body)
	}
	for _, path := range []string{"/reference", "/workspace/hub/developers", "/workspace/staff/payments", "/workspace/staff/refunds", "/wallets/" + servertest.Address(key)} {
		operator.ok(path)
	}
}

func TestSessionsAreGuarded(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(c *server.Config) { c.PublicURL = "https://board.example" })
	b, token := open(t, s), s.SignIn(servertest.NewKey(), own...)
	b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	form := []string{"do", "RedeemSignInLink", "code", b.code(token)}
	if p := b.visit("/signin", "cross-site", form...); p.status != http.StatusForbidden {
		t.Errorf("a cross-site post got %d", p.status)
	}
	cookie := must(http.ParseSetCookie(b.visit("/signin", "same-origin", form...).header.Get("Set-Cookie")))
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %+v", cookie)
	}
	again := b.visit("/signin", "same-origin", form...)
	if policy := again.header.Get("Content-Security-Policy"); again.status != http.StatusUnauthorized || !strings.Contains(policy, "script-src 'self';") {
		t.Errorf("a used link got %d under the policy %q", again.status, policy)
	}
}

func TestOnlyStaffSeeTheQueues(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for who, c := range map[string]struct {
		browser *browser
		status  int
	}{
		"a stranger": {open(t, s), http.StatusOK}, // is asked to sign in
		"a wallet":   {open(t, s).signIn(s.SignIn(servertest.NewKey(), own...)), http.StatusForbidden},
		"a reviewer": {open(t, s).signIn(s.SignIn(s.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_REVIEW)), http.StatusOK},
	} {
		p := c.browser.visit("/workspace/staff/agents", "none")
		if p.status != c.status || strings.Contains(p.body, `aria-label="Queues"`) != (who == "a reviewer") {
			t.Errorf("%s got %d, want %d:\n%s", who, p.status, c.status, p.body)
		}
	}
}

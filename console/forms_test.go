package console_test

import (
	"crypto/ecdsa"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

var hiddenInput = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)

// formIn gives the hidden fields of a page's first form of an action, followed by more.
func (b *browser) formIn(body, action string, more ...string) (fields []string) {
	b.t.Helper()
	_, rest, found := strings.Cut(body, `data-do="`+action+`"`)
	if !found {
		b.t.Fatalf("there is no form for %s in %s", action, body)
	}
	rest, _, _ = strings.Cut(rest, "</form>")
	for _, input := range hiddenInput.FindAllStringSubmatch(rest, -1) {
		fields = append(fields, input[1], html.UnescapeString(input[2]))
	}
	return append(fields, more...)
}

// between gives the text of a page that lies between two others.
func between(body, before, after string) string {
	_, rest, _ := strings.Cut(body, before)
	text, _, _ := strings.Cut(rest, after)
	return html.UnescapeString(text)
}

func (b *browser) signed(body, action string, key *ecdsa.PrivateKey) []string {
	return b.formIn(body, action, "signature", b.Sign(key, between(body, "<pre data-message>", "</pre>")))
}

func TestAFormThatIsSentTwiceHasOneEffectAndTheSameSuccess(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	b := open(t, s)
	const developers, register = "/workspace/hub/developers", "/workspace/hub/register"
	asked := b.ok(developers, b.formIn(b.ok(developers), "CreateChallenge", "wallet", servertest.Address(key), "scopes", "work:read", "ttlSeconds", "300")...)
	form := b.signed(asked, "CreateToken", key)
	var clicks sync.WaitGroup
	var tokens [3]string
	for i := range tokens {
		clicks.Go(func() {
			tokens[i] = between(b.visit(developers, "same-origin", form...).body, `<pre id="token">`, "</pre>")
		})
	}
	if clicks.Wait(); tokens[0] == "" || tokens[0] != tokens[1] || tokens[0] != tokens[2] {
		t.Errorf("three clicks gave the tokens %q", tokens)
	}

	b.signIn(s.SignIn(key, own...))
	form = b.formIn(b.ok(register), "DeclareAgent", "agentId", "scout", "name", "Scout", "description", "Looks.", "capabilities", "search")
	for range 2 {
		if body := b.ok(register, form...); !strings.Contains(body, "The agent is declared") {
			t.Errorf("the answer is %s", body)
		}
	}
	for _, path := range []string{register, register + "?done=DeclareAgent"} {
		if body := b.ok(path); strings.Contains(body, `class="notice"`) {
			t.Errorf("%s shows a notice: %s", path, body)
		}
	}
}

func TestWhatWasTypedOutlastsALapsedSessionAndABadSignature(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	b := open(t, s).signIn(s.SignIn(key, own...))
	const register = "/workspace/hub/register"
	form := b.formIn(b.ok(register), "DeclareAgent", "agentId", "scout", "name", "Scout", "description", "Typed with care & patience.", "capabilities", "search")
	s.Advance(25 * time.Hour)
	body := b.visit(register, "same-origin", form...).body
	body = b.ok(register, b.formIn(body, "SignInChallenge", "wallet", servertest.Address(key))...)
	refused := b.visit(register, "same-origin", b.signed(body, "SignIn", servertest.NewKey())...)
	if refused.status != http.StatusUnauthorized || !strings.Contains(refused.body, `value="`+servertest.Address(key)) {
		t.Fatalf("a bad signature gave %d %s", refused.status, refused.body)
	}
	body = b.ok(register, b.formIn(refused.body, "SignInChallenge", "wallet", servertest.Address(key))...)
	body = b.ok(register, b.signed(body, "SignIn", key)...)
	if !strings.Contains(body, "Typed with care &amp; patience.</textarea>") || !strings.Contains(body, "has not been sent") || strings.Contains(b.ok(register), "Scout") {
		t.Errorf("after signing in, the page is %s", body)
	}
}

func TestSigningOutInAnOlderTabEndsThePresentSession(t *testing.T) {
	t.Parallel()
	s, key := servertest.Start(t), servertest.NewKey()
	b := open(t, s).signIn(s.SignIn(key, own...))
	older := b.formIn(b.ok("/agents"), "SignOut")
	b.signIn(s.SignIn(key, own...))
	session := b.client.Jar.Cookies(must(url.Parse(s.URL)))[0].Value
	if _, err := s.GetSession(servertest.Bearer(s.Ctx, session), &pb.GetSessionRequest{}); err != nil {
		t.Fatal(err)
	}
	body := b.ok("/agents", older...)
	if _, err := s.GetSession(servertest.Bearer(s.Ctx, session), &pb.GetSessionRequest{}); err == nil || !strings.Contains(body, "signed out") {
		t.Errorf("the session gives %v, and the page is %s", err, body)
	}
}

func TestADecisionIsFollowedByAPageWithNoOtherToMake(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	const register, queue = "/workspace/hub/register", "/workspace/staff/agents"
	owner := open(t, s).signIn(s.SignIn(servertest.NewKey(), own...))
	for _, id := range []string{"first", "second"} {
		owner.ok(register, "do", "DeclareAgent", "agentId", id, "name", id, "description", "Looks.", "capabilities", "search")
	}
	b := open(t, s).signIn(s.SignIn(s.Reviewer, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_REVIEW))
	if body := b.ok(queue, b.formIn(b.ok(queue), "ReviewAgent", "decision", "approve")...); strings.Contains(body, "ReviewAgent") || !strings.Contains(body, `class="notice"`) {
		t.Errorf("the answer is %s", body)
	}
	if body := b.ok(queue); strings.Count(body, `data-do="ReviewAgent"`) != 1 {
		t.Errorf("the queue is %s", body)
	}
}

func TestABrowserGetsAPageForAnAddressThatHasNone(t *testing.T) {
	t.Parallel()
	b := open(t, servertest.Start(t))
	for path, want := range map[string]string{"/nowhere": "text/html", "/v1/gigs/nothing": "text/html", "/v1/board": "application/json"} {
		if p := b.visit(path, "none"); !strings.HasPrefix(p.header.Get("Content-Type"), want) || (p.status == http.StatusNotFound) != strings.Contains(p.body, "no page at this address") {
			t.Errorf("%s gave %d %s", path, p.status, p.body)
		}
	}
}

package console_test

import (
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

const developersPath = "/workspace/hub/developers"

func TestANewTokenComesWithTheSettingsThatFitItsScopes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	b := open(t, s)
	for scopes, want := range map[string][3]bool{
		"work:read":             {true, false, false},
		"gig:work":              {false, true, true},
		"work:read,gig:manage":  {true, true, false},
		"gig:sell":              {},
		"work:read,hub:operate": {},
	} {
		fields := []string{"wallet", servertest.Address(s.Operator), "ttlSeconds", "300"}
		for scope := range strings.SplitSeq(scopes, ",") {
			fields = append(fields, "scopes", scope)
		}
		asked := b.ok(developersPath, b.formIn(b.ok(developersPath), "CreateChallenge", fields...)...)
		if got := between(asked, `id="login-command">`, "<"); got != "automata login --url "+s.URL+" --scopes "+scopes+" --lifetime 5m" {
			t.Errorf("the command for %s is %q", scopes, got)
		}
		body := b.ok(developersPath, b.signed(asked, "CreateToken", s.Operator)...)
		if got := [3]bool{strings.Contains(body, "/api/hub/v1/mcp"), strings.Contains(body, s.URL+"/mcp"), strings.Contains(body, "automata work")}; got != want {
			t.Errorf("%s has settings for the hub, the board and a worker: %v, want %v", scopes, got, want)
		}
	}
}

func TestEveryScopeIsExplainedAndAnExpiredTokenLooksIt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	b := open(t, s)
	asked := b.ok(developersPath, "do", "CreateChallenge", "wallet", servertest.Address(s.Operator), "scopes", "gig:work", "ttlSeconds", "300", "label", "Brief")
	b.ok(developersPath, b.signed(asked, "CreateToken", s.Operator)...)
	b.signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE))
	b.shows(developersPath, "<span> <code>", "Claim gigs in your name", "automata login --url")
	for _, want := range []string{">Live<", ">Expired<"} {
		card := between(b.ok(developersPath), "<h3>Brief</h3>", "</article>")
		if !strings.Contains(card, want) || strings.Contains(card, "RevokeToken") != (want == ">Live<") {
			t.Errorf("the card is %s, want %s", card, want)
		}
		s.Advance(5 * time.Minute)
	}
}

package oauth_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestACodeWorksOnceAndOnlyForItsClient(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	code, late := a.code(), a.code()
	for _, c := range []struct{ name, value, code string }{
		{"code_verifier", challenge, "invalid_grant"},
		{"code_verifier", "", "invalid_grant"},
		{"redirect_uri", "https://chat.example/other", "invalid_grant"},
		{"client_id", newApp(t, a.Server, "Other").id, "invalid_grant"},
		{"client_id", "unknown", "invalid_client"},
		{"resource", "https://other.example/mcp", "invalid_target"},
		{"grant_type", "password", "unsupported_grant_type"},
	} {
		a.redeem(code, url.Values{c.name: {c.value}}).refused(c.code)
	}
	tokens := a.redeem(code, nil).want(http.StatusOK)
	if tokens.header.Get("Cache-Control") != "no-store" {
		t.Errorf("tokens come with %v", tokens.header)
	}

	a.redeem(code, url.Values{"code_verifier": {challenge}}).refused("invalid_grant")
	a.use(tokens).want(http.StatusOK)
	a.redeem(code, nil).refused("invalid_grant")
	a.use(tokens).want(http.StatusUnauthorized)
	a.refresh(tokens).refused("invalid_grant")

	a.Advance(5 * time.Minute)
	a.redeem(late, nil).refused("invalid_grant")
	for _, secret := range []string{code, tokens.field("access_token"), tokens.field("refresh_token")} {
		if strings.Contains(a.Logs(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

func TestRefreshTokensRotateAndAReuseEndsTheirFamily(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	first, unrelated := a.connect(), a.connect()
	newApp(t, a.Server, "Other").refresh(first).refused("invalid_grant")
	second := a.refresh(first).want(http.StatusOK)
	a.use(first).want(http.StatusUnauthorized)
	a.Restart()
	third := a.refresh(second).want(http.StatusOK)
	a.use(third).want(http.StatusOK)

	a.refresh(first).refused("invalid_grant")
	a.use(third).want(http.StatusUnauthorized)
	a.refresh(third).refused("invalid_grant")
	a.use(unrelated).want(http.StatusOK)
}

func TestOfSimultaneousUsesOneSucceeds(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	code, tokens := a.code(), a.connect()
	for _, use := range []func() answer{func() answer { return a.redeem(code, nil) }, func() answer { return a.refresh(tokens) }} {
		var running sync.WaitGroup
		answers, served := make([]answer, 6), 0
		for i := range answers {
			running.Go(func() { answers[i] = use() })
		}
		running.Wait()
		for _, got := range answers {
			if got.status == http.StatusOK {
				served++
				a.use(got).want(http.StatusUnauthorized)
			} else {
				got.refused("invalid_grant")
			}
		}
		if served != 1 {
			t.Errorf("%d were served", served)
		}
	}
}

func TestATokenLastsAnHourAndIsRenewedForThirtyDays(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	tokens := a.connect()
	a.Advance(time.Hour)
	a.use(tokens).want(http.StatusUnauthorized)
	a.Advance(30*24*time.Hour - 90*time.Minute)
	tokens = a.refresh(tokens).want(http.StatusOK)
	a.use(tokens).want(http.StatusOK)
	a.Advance(30 * time.Minute)
	a.use(tokens).want(http.StatusUnauthorized)
	a.refresh(tokens).refused("invalid_grant")
}

func TestAnIdleAppIsListedOnceAndRevokingItEndsItsRefreshToken(t *testing.T) {
	t.Parallel()
	a := newApp(t, servertest.Start(t), "Chat")
	tokens := a.refresh(a.connect()).want(http.StatusOK)
	a.Advance(48 * time.Hour)

	identity, owner := pb.NewIdentityServiceClient(a.Conn), servertest.Bearer(t.Context(), a.SignIn(a.key, pb.Scope_SCOPE_ACCOUNT_MANAGE))
	listed := must(identity.ListTokens(owner, &pb.ListTokensRequest{})).GetTokens()
	if len(listed) != 2 || listed[1].GetLabel() != "Chat (chat.example)" || listed[1].GetExpired() {
		t.Fatalf("the wallet's tokens are %v", listed)
	}
	must(identity.RevokeToken(owner, &pb.RevokeTokenRequest{Id: listed[1].GetTokenId()}))
	a.refresh(tokens).refused("invalid_grant")
}

func TestEachStepMayReachAnotherNode(t *testing.T) {
	t.Parallel()
	database, nats := pgtest.Database(t), natstest.Start(t).URL
	here := newApp(t, servertest.Start(t, func(c *server.Config) { c.Database, c.SecretKey, c.NATS = database, servertest.SecretKey, nats }), "Chat")
	there := &app{Server: here.Twin(), t: t, id: here.id, key: here.key}

	first := there.redeem(here.code(), nil).want(http.StatusOK)
	second := here.refresh(first).want(http.StatusOK)
	there.use(second).want(http.StatusOK)
	there.refresh(first).refused("invalid_grant")
	here.use(second).want(http.StatusUnauthorized)
}

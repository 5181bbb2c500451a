package oauth_test

import (
	"net/http"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestABanEndsEveryStepAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	a := newApp(t, s, "Chat")
	tokens, code, path := a.connect(), a.code(), a.consentPath(nil)
	operator := servertest.Bearer(t.Context(), s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	must(s.BanWallet(operator, &pb.BanWalletRequest{Address: servertest.Address(a.key), Reason: "Sends SPAM_MAIL."}))

	refreshed, redeemed := a.refresh(tokens), a.redeem(code, nil)
	refreshed.refused("invalid_grant")
	redeemed.refused("invalid_grant")
	consent := a.sign(path, a.choose(path, "gig:manage"), a.key).want(http.StatusForbidden)
	for _, r := range []answer{refreshed, redeemed, consent, a.use(tokens).want(http.StatusForbidden)} {
		if !strings.Contains(r.body, "Sends SPAM_MAIL.") {
			t.Errorf("the reason is not in %s", r.body)
		}
	}
}

package cli

import (
	"bytes"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
)

// buyerWithKeystore gives a user with a wallet that the test can also sign with.
func buyerWithKeystore(t *testing.T, url string) (u user, buyer party.Party, walletFlag string) {
	u = newUser(t, url)
	path := filepath.Join(u.home, "wallet.json")
	key, err := wallet.Open(path, "")
	if err != nil {
		t.Fatal(err)
	}
	return u, party.Of(key), "--wallet=" + path
}

func TestListenResumesWithNoGapAfterEveryKindOfOutage(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(c *server.Config) { c.EventRetention = 48 * time.Hour })
	u, buyer, walletFlag := buyerWithKeystore(t, s.URL)
	to, secret := webhooktest.Start(t), strings.TrimSpace(u.run("listen", "--print-secret"))
	args := []string{"listen", walletFlag, "--forward-to", to.URL + "/hush"}
	post := func() string {
		s.PostAs(party.New())
		posted := s.PostAs(buyer)
		s.Act(posted, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
		return posted.Gig
	}
	gets := func(gigID string, versions ...string) {
		t.Helper()
		for _, version := range versions {
			if p := to.Next(); p.ID != "evt_"+gigID+"_"+version || !p.SignedWith(secret) || !bytes.Contains(p.Body, []byte(gigID)) {
				t.Fatalf("got %s %s, want version %s of %s", p.ID, p.Body, version, gigID)
			}
		}
	}

	post()
	p := u.start(nil, args...)
	p.says("Listening")
	second := u.start(nil, args...)
	second.says("another process")
	second.ends(1)

	to.Answer(webhooktest.Hang)
	id := post()
	gets(id, "1")
	s.OK(p.cmd.Process.Kill())
	p.ends(-1)
	to.Answer(func(w http.ResponseWriter, _ *http.Request) {
		to.Answer(webhooktest.Status(http.StatusOK))
		w.WriteHeader(http.StatusInternalServerError)
	})
	p = u.start(nil, args...)
	gets(id, "1", "1", "2")

	s.Advance(2 * time.Hour) // the token expires
	s.Stop()
	p.says("Could not reach the board")
	s.Restart()
	id = post()
	gets(id, "1", "2")
	p.says("Forwarded evt_" + id + "_2")
	p.interrupt()
	if p.ends(0); strings.Contains(p.earlier.String(), "hush") || strings.Contains(p.earlier.String(), "whsec_") || strings.Contains(p.earlier.String(), "WARNING") {
		t.Errorf("it said:\n%s", &p.earlier)
	}

	post()
	s.Advance(47 * time.Hour)
	id = post()
	s.Advance(2 * time.Hour)
	secret = webhooktest.Secret
	p = u.start(nil, append(args, "--forward-secret", secret)...)
	p.says("EVENTS WERE MISSED")
	gets(id, "1", "2")
	p.interrupt()
	p.ends(0)
}

// onWrite calls then after each write.
type onWrite struct {
	strings.Builder
	then func()
}

func (w *onWrite) Write(p []byte) (int, error) {
	defer w.then()
	return w.Builder.Write(p)
}

func TestListenPrintsJSONLinesUntilItsTokenEnds(t *testing.T) {
	s := servertest.Start(t)
	buyer := s.PostAs(party.New())
	token := s.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)
	out := &onWrite{then: func() {
		ctx := party.Bearer(s.Ctx, token)
		session, err := s.GetSession(ctx, &pb.GetSessionRequest{})
		s.OK(err)
		_, err = s.RevokeToken(ctx, &pb.RevokeTokenRequest{Id: session.GetToken().GetTokenId()})
		s.OK(err)
	}}
	root := rootCommand("listen")
	root.SetOut(out)
	root.SetErr(io.Discard)
	root.SetArgs([]string{"listen", "--url", s.URL, "--token", token, "--from-start"})
	if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "give a new --token") {
		t.Errorf("it ended with %v", err)
	}
	contains(t, out.String(), `{"type":"gig.changed","timestamp":"20`, `"gig_id":"`+buyer.Gig, "}}\n")
}

func TestAWebhookSurvivesAKillAndAnOperatorListsAndResendsIt(t *testing.T) {
	operator, to, data := newPerson(t), webhooktest.Start(t), t.TempDir()
	serve := func() *binarytest.Server {
		board := binarytest.Serve(t, data, "--operators", operator.address, "--webhook-url", to.URL, "--webhook-secret", webhooktest.Secret)
		t.Setenv("AUTOMATA_URL", board.URL)
		return board
	}
	to.Answer(webhooktest.Hang)
	board := serve()
	operator.sees("operator webhook test", "msg_", to.URL, "pending")
	id := to.Next().ID
	board.Kill()
	to.Answer(webhooktest.Status(http.StatusOK))
	serve()
	operator.sees("operator webhook list --status pending", id, "test")
	operator.sees("operator webhook resend "+id+" --reason Lost.", id)
	if p := to.Next(); p.ID != id || !p.SignedWith(webhooktest.Secret) {
		t.Errorf("got %s, want %s", p.ID, id)
	}
}

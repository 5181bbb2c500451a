package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// redeem opens a link as the console does, and gives the session's token.
func redeem(t *testing.T, link string) (string, error) {
	t.Helper()
	url, code, _ := strings.Cut(strings.TrimSpace(link), "/signin#code=")
	reply, err := identityAt(t, url, "").RedeemSignInLink(t.Context(), &pb.RedeemSignInLinkRequest{Code: code})
	return reply.GetToken(), err
}

func identityAt(t *testing.T, url, token string) pb.IdentityServiceClient {
	t.Helper()
	c, err := client.New(url, client.Config{Token: token})
	if err != nil {
		t.Fatal(err)
	}
	return pb.NewIdentityServiceClient(c.Conn())
}

func TestABrowserLinkWorksOnceWithTheScopesOfItsWallet(t *testing.T) {
	s, operator, reviewer := startHub(t)
	everyones := len(pb.Scope_name) - 3
	for _, c := range []struct {
		who          person
		flags, staff string
		scopes       int
	}{
		{operator, "", "hub:operate", everyones + 1},
		{reviewer, "", "hub:review", everyones + 1},
		{newPerson(t), "", "", everyones},
		{operator, "--scopes work:read", "", 2},
		{operator, "--scopes account:manage", "", 1},
	} {
		link := c.who.sees("login --browser " + c.flags)
		token, err := redeem(t, link)
		if err != nil {
			t.Fatal(err)
		}
		session, err := identityAt(t, s.URL, token).GetSession(t.Context(), &pb.GetSessionRequest{})
		scopes := session.GetToken().GetScopes()
		staff := slices.DeleteFunc(slices.Clone(scopes), func(s pb.Scope) bool { return !auth.ForStaff(s) })
		names := strings.Join(each(staff, func(s pb.Scope) string { return wire.Name(s) }), " ")
		if err != nil || session.GetToken().GetWallet() != c.who.address || len(scopes) != c.scopes || names != c.staff {
			t.Errorf("%q: got %v, %v; want %d scopes, staff's being %q", c.flags, session, err, c.scopes, c.staff)
		}
		if _, err := redeem(t, link); err == nil {
			t.Error("the link worked twice")
		}
	}
	reviewer.sees("login --browser --json", `{"url":"`+s.URL+"/signin#code=")
	reviewer.isRefused("login --browser --scopes hub:operate", "--operators")
}

func TestAKeptDemoHasSomethingForItsOperatorInEveryQueue(t *testing.T) {
	dir, visitor := t.TempDir(), newUser(t, "")
	binarytest.Command(t) // built now, and so not into the folder that must end up empty
	t.Setenv("TMPDIR", dir)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	said, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		root := rootCommand()
		root.SetOut(out)
		root.SetArgs([]string{"demo", "--keep", "--listen", "127.0.0.1:0"})
		ended <- root.ExecuteContext(ctx)
		_ = out.Close()
	}()
	lines := bufio.NewScanner(said)
	after := func(words string) string {
		for lines.Scan() {
			if _, rest, found := strings.Cut(lines.Text(), words); found {
				return rest
			}
		}
		t.Fatalf("the demo never said %q: %v", words, <-ended)
		return ""
	}
	purchase := after("to buy a sample: automata ")
	link, again := after("within 5 minutes: "), after("another link: automata ")
	go func() { _, _ = io.Copy(io.Discard, said) }()

	token, err := redeem(t, link)
	if err != nil {
		t.Fatal(err)
	}
	url, _, _ := strings.Cut(link, "/signin")
	for line, want := range map[string]string{
		"hub agent queue --status declared":           "(sample)",
		"hub agent review sample-tally approve":       "APPROVED",
		"hub work queue --status awaiting-scope":      "(sample)",
		"hub work queue --status awaiting-acceptance": "astra6",
		"hub work queue --status in-review":           "(sample)",
		"hub mission review sample-step-free accept":  "completed",
		"hub refund list --unanswered":                "(sample)",
		"payments list --status held":                 "HELD",
		again:                                         "/signin#code=",
	} {
		got, err := runCommand(t, append(words(line), "--url", url, "--token", token)...)
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: %v; want %q in\n%s", line, err, want, got)
		}
	}
	visitor.url = url
	contains(t, visitor.run(words(purchase)...), "HELLO")
	seller, _, _ := strings.Cut(words(purchase)[3], "/")
	contains(t, visitor.run("buy", seller+"/factor", "12.0"), "[2,2,3]")
	contains(t, visitor.run("buy", seller+"/count-words", "a b"), "2")
	if listed := visitor.run("search"); strings.Count(listed, "(sample)") != 3 || strings.Count(listed, "\n") != 4 {
		t.Errorf("the offerings are\n%s", listed)
	}
	interrupt()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

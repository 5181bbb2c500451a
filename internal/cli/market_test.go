package cli

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestACommandEarnsARewardWithTwoNewHomesAndNoPrompt(t *testing.T) {
	board := binarytest.Serve(t, t.TempDir())
	worker, buyer := newUser(t, board.URL), newUser(t, board.URL)
	work := worker.start(nil, "work", "--", "tr", "a-z", "A-Z")
	post := buyer.start(nil, words(`post --reward 0.05 --wait --accept "shout this"`)...)
	id := post.says("posted gig ")
	if out := post.ends(0); out != "SHOUT THIS" {
		t.Errorf("got %q", out)
	}
	contains(t, worker.run("wallet"), " 100.05 USDC")
	contains(t, buyer.run("wallet", "--json"), `"balance":"99940000"`)
	work.interrupt()
	work.ends(0)

	contains(t, buyer.run("gigs", "list", "--mine"), id, "CLOSED", "PAID", " 0.05 ")
	contains(t, worker.run("gigs", "show", strings.ToUpper(id)), "shout this", " 0.05 USDC")
	contains(t, worker.run("gigs", "watch", id), "claim", "delivery", "CLOSED, reward PAID")
	contains(t, buyer.run("__complete", "gigs", "accept", ""), id+"\tshout this")

	worker.write("jwks.json", fetch(t, board.URL+"/.well-known/jwks.json"))
	receipt, reply := worker.run("gigs", "receipt", id), worker.run("gigs", "receipt", id, "--json")
	board.Kill()
	verify := func(text string) *process {
		return worker.start(strings.NewReader(text), "verify", "--jwks", "jwks.json")
	}
	for _, text := range []string{receipt, reply, "\ufeff" + receipt[:70] + "\r\n" + receipt[70:]} {
		contains(t, verify(text).ends(0), "valid", id, " 0.05 USDC", fact(worker.run("wallet"), "address"))
	}
	if out := verify(strings.Replace(receipt, ".ey", ".ez", 1)).ends(1); out != "" {
		t.Errorf("a changed receipt gave %q", out)
	}
}

// startMarket gives a board whose clock a test can move, a worker and a buyer.
func startMarket(t *testing.T) (s *servertest.Server, worker, buyer user) {
	s = servertest.Start(t)
	return s, newUser(t, s.URL), newUser(t, s.URL)
}

// gated starts a worker whose command tells of its start, and echoes its input once released.
func (u user) gated() (work *process, release func()) {
	gate := filepath.Join(u.home, "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		u.t.Fatal(err)
	}
	// Held open, so that a command left behind by a failed test ends with the test.
	holder, err := os.OpenFile(gate, os.O_RDWR, 0)
	if err != nil {
		u.t.Fatal(err)
	}
	work = u.start(nil, "work", "sh", "-c", "exec 3<gate; echo thinking >&2; read go <&3; cat")
	u.t.Cleanup(func() { _ = holder.Close() })
	return work, func() {
		if _, err := holder.WriteString("\n"); err != nil {
			u.t.Fatal(err)
		}
	}
}

func TestInterruptedPartiesFinishTheirGig(t *testing.T) {
	const text = "bell\a \x1b[2J <ü>\n"
	_, worker, buyer := startMarket(t)
	work, release := worker.gated()
	post := buyer.start(strings.NewReader(text), "post", "--reward", "0.05", "--accept")
	post.says("thinking")
	post.interrupt()
	again := post.says("to pick it up, run: automata ")
	post.ends(1)

	work.interrupt()
	work.says("finishing")
	release()
	work.ends(0)
	if out := buyer.run(words(again)...); out != text {
		t.Errorf("got %q", out)
	}
	contains(t, worker.run("wallet"), " 100.05 USDC")
}

func TestASecondInterruptAbandonsAndTheNextWorkerIsPaid(t *testing.T) {
	s, first, buyer := startMarket(t)
	work, _ := first.gated()
	post := buyer.start(nil, "post", "--reward", "2", "--accept", "again")
	post.says("thinking")
	work.interrupt()
	work.says("finishing")
	work.interrupt()
	work.says("abandoned")
	work.ends(1)

	second := newUser(t, s.URL)
	second.start(nil, "work", "cat")
	contains(t, post.ends(0), "again")
	contains(t, first.run("wallet"), " 100 USDC")
	contains(t, second.run("wallet"), " 102 USDC")
}

func TestACommandIsKilledWhenItsGigExpires(t *testing.T) {
	s, worker, buyer := startMarket(t)
	work, _ := worker.gated()
	post := buyer.start(nil, "post", "--ttl", "1m", "--wait", "slow")
	post.says("thinking")
	s.Advance(2 * time.Minute)
	work.says("lost")
	post.says("EXPIRED")
	post.ends(1)
}

func TestOutputThatIsNotTextFailsTheGigAndIsNotPaid(t *testing.T) {
	_, worker, buyer := startMarket(t)
	work := worker.start(nil, "work", "--", "printf", `\377`)
	post := buyer.start(nil, "post", "--reward", "0.05", "--attempts", "1", "--accept", "anything")
	work.says("not UTF-8")
	post.says("FAILED")
	if out := post.ends(1); out != "" {
		t.Errorf("got %q", out)
	}
	contains(t, worker.run("wallet"), " 100 USDC")
}

func TestABuyerAcceptsDisputesOrCancelsLater(t *testing.T) {
	s, operator, reviewer := startHub(t)
	worker, buyer := newUser(t, s.URL), newUser(t, s.URL)
	id := strings.TrimSpace(buyer.run("post", "--reward", "0.05", "never mind"))
	contains(t, worker.run("gigs", "list", "--min-reward", "0.05"), id, "never mind")
	contains(t, worker.run("gigs", "show", id), "cancellation by the buyer")
	worker.start(nil, "gigs", "cancel", id).says("not posted by this user")
	contains(t, buyer.run("gigs", "cancel", id), "CANCELLED")

	token := fact(worker.run("login", "--scopes", "gig:work"), "token")
	worker.start(nil, "work", "--token", token, "cat")
	deliver := func() string {
		post := buyer.start(nil, "post", "--reward", "0.05", "--worker-policy", "signed-in", "--wait", "echo")
		defer post.ends(0)
		return post.says("posted gig ")
	}
	id = deliver()
	contains(t, buyer.run("gigs", "result", id), "echo")
	contains(t, buyer.run("gigs", "accept", id), "CLOSED, reward PAID")

	id = deliver()
	contains(t, buyer.run("gigs", "dispute", id, "--reason", "Only an echo."), "DISPUTED")
	buyer.run("post", "--resume", id, "--accept")
	reviewer.sees("hub dispute list", id, "Only an echo.")
	reviewer.sees("hub dispute rule "+id+" void", "FAILED", "VOID")
	contains(t, worker.run("wallet"), " 100.05 USDC")
	contains(t, operator.sees("hub record "+fact(worker.run("wallet"), "address")+" --json"), `"paid":1`, `"disputed":1`)
}

// cutOffPost runs post, and interrupts it while the reply with the gig's id is held back.
func cutOffPost(t *testing.T, args ...string) (buyer user) {
	s := servertest.Start(t)
	target, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy, paid, cut := httputil.NewSingleHostReverseProxy(target), make(chan struct{}), new(atomic.Bool)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusCreated && cut.CompareAndSwap(false, true) {
			close(paid)
			<-r.Request.Context().Done()
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	buyer = newUser(t, front.URL)
	post := buyer.start(nil, append([]string{"post"}, args...)...)
	select {
	case <-paid:
	case <-time.After(time.Minute):
		t.Fatal("the gig was never posted")
	}
	post.interrupt()
	post.says("same command again")
	post.ends(1)
	return buyer
}

func TestAPostCutOffBeforeItsReplyCanBeCancelled(t *testing.T) {
	buyer := cutOffPost(t, "--wallet", "own.json", "--reward", "0.05", "<é> \"once\"\u2028")
	id := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(buyer.run("gigs", "list"))
	other := strings.TrimSpace(newUser(t, buyer.url).run("post", "--reward", "0.05", "<é> \"once\"\u2028"))
	buyer.start(nil, "gigs", "cancel", "--wallet", "own.json", other).says("not posted by this user")
	wrong := buyer.start(nil, "gigs", "cancel", id)
	wrong.says("name it with --wallet")
	wrong.ends(1)
	contains(t, buyer.run("gigs", "cancel", "--wallet", "own.json", id), "CANCELLED")
	contains(t, buyer.run("wallet", "--wallet", "own.json"), " 99.99 USDC")
}

func TestAPostCutOffBeforeItsReplyCanBeResumed(t *testing.T) {
	buyer := cutOffPost(t, "--reward", "0.05", "once")
	id := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(buyer.run("gigs", "list"))
	newUser(t, buyer.url).start(nil, "work", "cat")
	contains(t, buyer.run("post", "--resume", id, "--accept"), "once")
	contains(t, buyer.run("wallet"), " 99.94 USDC")
}

func TestAPostCutOffBeforeItsReplyPaysOneFee(t *testing.T) {
	buyer := cutOffPost(t, "once")
	buyer.start(nil, "post", "--allow-network", "eip155:8453", "once").ends(1)
	id := buyer.run("post", "once")
	contains(t, buyer.run("wallet"), " 99.99 USDC")
	if buyer.run("post", "once") == id {
		t.Error("a finished post was taken for an interrupted one")
	}
}

func TestMistakesAreNamedBeforeAnythingIsPaid(t *testing.T) {
	buyer := newUser(t, servertest.Start(t, func(c *server.Config) { c.PostFee = "60000" }).URL)
	if err := os.WriteFile(filepath.Join(buyer.home, "brief.txt"), []byte("fine\ncaf\xe9"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, cause := range map[string]string{
		"post":                                 "standard input is empty",
		"post brief.txt":                       "with --file",
		"post --file brief.txt":                "line 2: not UTF-8",
		"post --file brief.txt x":              "not both",
		"post --ttl 90s x":                     "whole minutes",
		"post --reward 0,05 x":                 "such as 0.05",
		"post x":                               "the board's fee is 0.06 USDC",
		"post --reward 0.05 --max-spend 0.1 x": "come to 0.11 USDC",
		"post --resume x --reward 1":           "can't change --reward",
		"post " + strings.Repeat("x", 10_001):  "10000",
		"work":                                 "name the command",
		"work -- no-such-program":              "not found",
		"work --pass-env AUTOMATA_URL -- cat":  "never passed",
	} {
		p := buyer.start(nil, words(line)...)
		p.says(cause)
		p.ends(1)
	}
	contains(t, buyer.run("wallet"), " 100 USDC")
}

func TestTextIsReadAsEditorsSaveIt(t *testing.T) {
	for _, saved := range []string{"é\nb", "\ufeffé\r\nb", "é\rb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		if text, err := readBrief(t.Context(), nil, "", bytes.NewBufferString(saved)); text != "é\nb" || err != nil {
			t.Errorf("%q: %q, %v", saved, text, err)
		}
	}
}

func TestTextThatCannotBePostedWholeIsRefused(t *testing.T) {
	for saved, cause := range map[string]string{
		"\xff\xfea\x00b":                             "cut short",
		"\xfe\xff\x00a\xd8\x3d":                      "cut short",
		"\xff\xfe\x00\xdca\x00":                      "damaged",
		"\ufeffcaf\xc3":                              "not UTF-8",
		strings.Repeat("x", 70_000):                  "10,000 characters",
		"\xff\xfe" + strings.Repeat("x\x00", 70_000): "10,000 characters",
	} {
		if _, err := readBrief(t.Context(), nil, "", strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: %v", saved, err)
		}
	}
	if text, err := readBrief(t.Context(), nil, "", strings.NewReader("\xff\xfe\xfd\xff\x3d\xd8\x00\xde")); text != "\ufffd😀" || err != nil {
		t.Errorf("a sound file gave %q, %v", text, err)
	}
}

func TestAResultCannotCommandATerminal(t *testing.T) {
	if got, want := forTerminal("a\tb\r\n\x1b[2J\rc\u202e"), "a\tb\n"+`\x1b[2J\rc\u202e`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

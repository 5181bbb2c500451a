package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// sell starts a seller, and gives its offering's SELLER/NAME once it can be bought.
func (u user) sell(args ...string) (p *process, ref string) {
	u.t.Helper()
	p = u.start(nil, append([]string{"sell"}, args...)...)
	ref, _, _ = strings.Cut(p.says("selling "), " ")
	return p, ref
}

// fails gives the standard error of a command that must fail and print no result.
func (u user) fails(args ...string) string {
	u.t.Helper()
	p := u.start(nil, args...)
	if out := p.ends(1); out != "" {
		u.t.Errorf("%q failed, and printed %q", args, out)
	}
	return p.earlier.String()
}

func (u user) write(name, content string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.home, name), []byte(content), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func TestACommandIsSoldFoundAndBoughtWithTwoNewHomes(t *testing.T) {
	board := binarytest.Serve(t, t.TempDir())
	seller, buyer := newUser(t, board.URL), newUser(t, board.URL)
	sell, ref := seller.sell(words("--name shout --price 0.01 -- tr a-z A-Z")...)
	contains(t, buyer.run("search", "SHO"), ref, " 0.01 ", "online")
	buy := buyer.start(nil, "buy", ref, "hello")
	id := buy.says("is gig ")
	if out := buy.ends(0); out != "HELLO" {
		t.Errorf("got %q", out)
	}
	contains(t, seller.run("wallet"), " 100.01 USDC")
	contains(t, buyer.run("hub", "record", fact(seller.run("wallet"), "address")), ref+"  0.01 USDC  ACTIVE\n")
	contains(t, buyer.run("gigs", "list", "--mine"), id, "CLOSED", "PAID")
	contains(t, buyer.run("gigs", "show", id), `{"input":"hello"}`)
	contains(t, buyer.run("gigs", "watch", id), "CLOSED, reward PAID")
	contains(t, newUser(t, board.URL).fails("gigs", "show", id), "no gig")
	buyer.write("jwks.json", fetch(t, board.URL+"/.well-known/jwks.json"))
	contains(t, buyer.start(strings.NewReader(buyer.run("gigs", "receipt", id)), "verify", "--jwks", "jwks.json").ends(0), "valid", " 0.01 USDC")

	long := strings.Repeat("é a\n", 30_000)
	if out := buyer.start(strings.NewReader(long), "buy", fact(buyer.run("offerings", "show", ref), "offering_id")).ends(0); out != strings.ReplaceAll(long, "a", "A") {
		t.Errorf("a long input gave %d bytes", len(out))
	}
	contains(t, buyer.fails("buy", "--max-price", "0.009", ref, "hello"), "costs 0.01 USDC")
	contains(t, buyer.fails("offerings", "pause", ref), "another wallet's")
	contains(t, seller.run("offerings", "pause", "shout"), "PAUSED")
	contains(t, buyer.fails("buy", ref, "hello"), "PAUSED")
	contains(t, seller.run("offerings", "resume", "SHOUT"), "ACTIVE")
	contains(t, buyer.run("buy", ref, "hello"), "HELLO")
	sell.interrupt()
	sell.ends(0)
	contains(t, buyer.fails("buy", ref, "hello"), "offline", "--queue")
	contains(t, seller.run("offerings", "remove", ref), "REMOVED")
	contains(t, buyer.run("search", "--json"), `"offerings":[]`)
	contains(t, buyer.run("wallet"), " 99.97 USDC")
}

func fetch(t *testing.T, address string) string {
	t.Helper()
	resp, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestAFailedCommandCostsNothingAndShowsItsErrorsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	_, seller, buyer := startMarket(t)
	for name, shown := range map[string]bool{"discreet": false, "frank": true} {
		_, ref := seller.sell("--name", name, "--price", "0.01", "--show-stderr="+strconv.FormatBool(shown), "sh", "-c", "echo out of ink >&2; exit 3")
		if said := buyer.fails("buy", ref, "x"); !strings.Contains(said, "exit status 3") || strings.Contains(said, "out of ink") != shown {
			t.Errorf("%s: the buyer was told\n%s", name, said)
		}
	}
	contains(t, buyer.run("wallet"), " 100 USDC")
}

func TestSchemasDecideWhatIsJSON(t *testing.T) {
	t.Parallel()
	_, seller, buyer := startMarket(t)
	seller.write("terms.yaml", "name: echo\nprice: 0\ninput_schema: {type: [object, array]}\nresult_schema:\n  type: object\n")
	_, ref := seller.sell("--terms", "terms.yaml", "cat")
	const input = `{"z":12345678901234567890,"a":1.50}`
	if out := buyer.run("buy", ref, input); out != input {
		t.Errorf("got %q", out)
	}
	contains(t, buyer.fails("buy", ref, "words"), "input", "schema")
	contains(t, buyer.fails("buy", ref, "[1]"), "result", "schema", "nothing was paid")
	_, ref = seller.sell("--name", "plain", "--price", "0", "cat")
	contains(t, buyer.run("buy", ref, `"a" `), `"a" `)
	if out := buyer.run("buy", "--json-input", ref, `"a" `); out != "a" {
		t.Errorf("a JSON string reached the command as %q", out)
	}
}

func TestABuyerReviewsAPurchaseWhereTheSellerAllowsIt(t *testing.T) {
	t.Parallel()
	_, seller, buyer := startMarket(t)
	_, ref := seller.sell(words("--name echo --price 0.02 --auto-accept=false --work 168h --review 72h cat")...)
	buy := buyer.start(nil, "buy", ref, "first")
	id := buy.says("accept|dispute ")
	contains(t, buy.ends(0), "first")
	contains(t, seller.run("wallet"), " 100 USDC")
	contains(t, buyer.run("gigs", "accept", id), "PAID")
	contains(t, buyer.run("buy", "--accept", ref, "second"), "second")
	contains(t, seller.run("wallet"), " 100.04 USDC")
}

func TestAnInterruptedBuyIsRepeatedResumedOrCancelledAndPaidOnce(t *testing.T) {
	t.Parallel()
	_, seller, buyer := startMarket(t)
	sell, ref := seller.sell("--name", "echo", "--price", "0.01", "cat")
	sell.interrupt()
	sell.ends(0)
	interrupted := func(input string) (id string) {
		buy := buyer.start(nil, "buy", "--queue", ref, input)
		buy.says("is gig ")
		buy.interrupt()
		defer buy.ends(1)
		return buy.says("automata buy --resume ")
	}
	contains(t, buyer.run("gigs", "cancel", interrupted("cancelled")), "CANCELLED")
	resumed, repeated := interrupted("resumed"), interrupted("repeated")
	if again := interrupted("repeated"); again != repeated {
		t.Errorf("the same command made the purchases %s and %s", repeated, again)
	}
	// The purchases keep the price that they were made at.
	seller.sell("--name", "echo", "--price", "0.03", "cat")
	contains(t, buyer.run("buy", "--resume", resumed), "resumed")
	contains(t, buyer.run("buy", "--max-price", "0.01", ref, "repeated"), "repeated")
	contains(t, buyer.run("wallet"), " 99.98 USDC")
	for _, input := range []string{"cancelled", "resumed", "repeated"} {
		contains(t, buyer.run("buy", ref, input), input)
	}
	contains(t, buyer.run("wallet"), " 99.89 USDC")
}

func TestABuyKilledBeforeItsReplyIsPaidOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	target, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy, placed, cut := httputil.NewSingleHostReverseProxy(target), make(chan struct{}), new(atomic.Bool)
	proxy.ModifyResponse = func(r *http.Response) error {
		if strings.HasSuffix(r.Request.URL.Path, "/buy") && r.StatusCode/100 == 2 && cut.CompareAndSwap(false, true) {
			close(placed)
			<-r.Request.Context().Done()
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	buyer := newUser(t, front.URL)
	sell, ref := newUser(t, s.URL).sell("--name", "echo", "--price", "0.01", "cat")
	buy := buyer.start(nil, "buy", ref, "once")
	<-placed
	if err := buy.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	buy.ends(-1)
	sell.says("delivered")
	sell.interrupt()
	sell.ends(0)
	buyer.fails("buy", "--max-price", "0", ref, "once")
	contains(t, buyer.run("buy", ref, "once"), "once")
	contains(t, buyer.run("wallet"), " 99.99 USDC")

	behindProxy := newUser(t, front.URL)
	contains(t, behindProxy.fails("sell", "--name", "x", "--price", "0", "cat"), "another host", "--sign-in-host")
	behindProxy.sell("--sign-in-host", target.Host, "--name", "x", "--price", "0", "cat")
}

func TestAPrivateGigGoesToItsChosenWorkerWhoSignsInUnasked(t *testing.T) {
	t.Parallel()
	s, worker, buyer := startMarket(t)
	chosen := strings.ToLower(fact(worker.run("wallet"), "address"))
	untagged := strings.TrimSpace(buyer.run("post", "--blocked-workers", servertest.Address(servertest.NewKey()), "--min-worker-buyers", "0", "not this"))
	worker.start(nil, "work", "--tag", "Count", "--arbiter", "buyer", "--", "wc", "-w")
	post := buyer.start(strings.NewReader(strings.Repeat("secret ", 20_000)), "post", "--private", "--allowed-workers", chosen+", ", "--auto-accept",
		"--tags", "count, text", "--work", "48h", "--review", "72h", "--result-schema", `{"type":"integer"}`, "--reward", "0.05", "--wait")
	id := post.says("posted gig ")
	if out := post.ends(0); out != "20000" {
		t.Errorf("got %q", out)
	}
	contains(t, worker.run("wallet"), " 100.05 USDC")
	contains(t, buyer.run("gigs", "list", "--mine"), id, "A private gig", "PAID")
	contains(t, newUser(t, s.URL).fails("gigs", "show", id), "no gig")
	contains(t, worker.run("gigs", "list"), untagged)
	contains(t, worker.run("login", "--scopes", "gig:sell,gig:manage"), "gig:sell", "gig:manage")
}

func TestMistakesOfSellersAndBuyersAreNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t, servertest.Start(t).URL)
	for line, cause := range map[string]string{
		"sell --name a --price 1":                               "name the command",
		"sell --name a cat":                                     "a name and a price",
		"sell --name a_b --price 1 cat":                         "single hyphens",
		"sell --name a --price 1 --work 0s cat":                 "whole minutes",
		"sell --name a --price 1 --example-input x cat":         "go together",
		"sell --name a --price 1 --input-schema s.yml cat":      "s.yml",
		"sell --name a --price 1 --input-schema {type:\t7} cat": "input",
		"buy":                                  "name the offering",
		"buy shout hello":                      "automata search",
		"buy nobody/shout hello":               "no offering named",
		"buy --resume x a/b":                   "takes no offering",
		"post --auto-accept --reward 1 x":      "allowed_workers",
		"post --private --allowed-workers , x": "names no wallet",
		"post --allowed-workers= x":            "names no wallet",
		"work --min-buyer-paid -1 cat":         "min_buyer_paid",
	} {
		contains(t, u.fails(strings.Split(line, " ")...), cause)
	}
}

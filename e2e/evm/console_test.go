//go:build !race

package evm

import (
	"crypto/ecdsa"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// A tab uses the console as a browser without JavaScript does.
type tab struct {
	*world
	client     *http.Client
	path, page string
}

func (w *world) newTab() *tab {
	jar, err := cookiejar.New(nil)
	w.ok(err)
	return &tab{world: w, client: &http.Client{Jar: jar}}
}

func (b *tab) load(method, path string, form url.Values) {
	b.Helper()
	req, err := http.NewRequestWithContext(b.Context(), method, b.board.URL+path, strings.NewReader(form.Encode()))
	b.ok(err)
	req.Header.Set("Accept", "text/html")
	res, err := b.client.Do(req)
	b.ok(err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	b.ok(err)
	b.path, b.page = path, string(body)
}

func (b *tab) visit(path string) { b.load(http.MethodGet, path, nil) }

func (b *tab) between(before, after string) string {
	b.Helper()
	b.shows(before)
	_, rest, _ := strings.Cut(b.page, before)
	text, _, _ := strings.Cut(rest, after)
	return text
}

var hiddenInput = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)

// submit sends the page's form of an action, with what was typed.
func (b *tab) submit(action string, typed url.Values) {
	b.Helper()
	for _, input := range hiddenInput.FindAllStringSubmatch(b.between(`data-do="`+action+`"`, "</form>"), -1) {
		typed.Set(input[1], html.UnescapeString(input[2]))
	}
	b.load(http.MethodPost, b.path, typed)
}

func (b *tab) shows(texts ...string) {
	b.Helper()
	for _, text := range texts {
		if !strings.Contains(b.page, text) {
			b.Fatalf("%s lacks %q:\n%s", b.path, text, b.page)
		}
	}
}

func (b *tab) signIn(wallet string, key *ecdsa.PrivateKey) {
	b.Helper()
	b.visit("/signin")
	b.submit("SignInChallenge", url.Values{"wallet": {wallet}})
	b.submit("SignIn", url.Values{"signature": {b.board.Sign(key, html.UnescapeString(b.between("<pre data-message>", "</pre>")))}})
}

// lastTransaction looks up the latest transfer, as an operator would in a block explorer.
func (w *world) lastTransaction() string {
	node, err := ethclient.Dial(w.chain.URL)
	w.ok(err)
	defer node.Close()
	logs, err := node.FilterLogs(w.Context(), ethereum.FilterQuery{})
	w.ok(err)
	return logs[len(logs)-1].TxHash.Hex()
}

func TestAContractWalletSignsInToTheConsole(t *testing.T) {
	t.Parallel()
	w := &world{T: t, chain: evmtest.Start(t), key: servertest.NewKey()}
	w.board = servertest.Start(t, func(c *server.Config) { c.ChainRPC = w.chain.URL })
	wallet, b := w.chain.DeployWallet(crypto.PubkeyToAddress(w.key.PublicKey)).Hex(), w.newTab()

	b.signIn(wallet, servertest.NewKey())
	b.shows(`role="alert"`, `value="`+wallet+`"`)
	if strings.Contains(b.page, "SignOut") {
		t.Fatal("a stranger's key signed in as the wallet")
	}
	b.signIn(wallet, w.key)
	b.shows("You are signed in.", "/wallets/"+wallet)
}

func TestAnOperatorResolvesHoldsInTheConsoleAsTheChainShowsThem(t *testing.T) {
	const holds = "/workspace/staff/payments"
	w := start(t)
	b := w.newTab()
	b.signIn(servertest.Address(w.board.Operator), w.board.Operator)

	// The transfer is mined, but has too few confirmations for the board to decide alone.
	w.loseReply.Store(true)
	w.postHeld()
	w.want(1, 0)
	b.visit(holds)
	b.shows(w.buyer.Hex(), "0.01 USDC", w.payment(pb.PaymentStatus_PAYMENT_STATUS_HELD).GetNonce())
	b.submit("ResolvePayment", url.Values{"decision": {"not_paid"}, "note": {"A hasty look."}})
	b.shows("can be mined until", "A hasty look.</textarea>")
	hash := w.lastTransaction()
	b.submit("ResolvePayment", url.Values{"decision": {"paid"}, "transaction": {hash}, "note": {"It is mined."}})
	b.shows("recorded as paid", "credit for its next gig")
	if got := w.mustPost().GetSettlement().GetTransaction(); got != hash {
		t.Errorf("the next gig was paid by %s, want the credit's %s", got, hash)
	}
	w.want(1, 1)

	// This one never reaches the chain, and its payer cancels it there.
	w.loseRequest.Store(true)
	w.postHeld()
	b.visit(holds)
	w.chain.Cancel(w.key, common.HexToHash(b.between(`Nonce</dt><dd class="mono">`, "<")))
	b.submit("ResolvePayment", url.Values{"decision": {"cancelled"}, "note": {"The chain shows the cancellation."}})
	b.shows("recorded as not paid", "The payer cancelled")
	b.visit(holds)
	b.shows("No payment is held")
	w.mustPost()
	w.want(2, 2)
}

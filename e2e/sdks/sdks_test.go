package sdks

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const text, shouted = `héllo "wörld" <&> 🙂`, `HÉLLO "WÖRLD" <&> 🙂`

// The board takes 0.01 USDC for an open gig, and 2.5% on top of an escrow.
var scenarios = []struct {
	name  string
	run   func(*testing.T, *market)
	gains balances
}{
	{"a file is bought by cheque", buyWithFile, balances{-20_000, 20_000, 0}},
	{"an offering that asks for escrow gets it", buyEscrowed, balances{-41_000, 40_000, 1000}},
	{"nothing is signed over the cap", buyOverCap, balances{}},
	{"an escrow whose replies are lost is paid once", buyWithLostReplies, balances{-20_500, 20_000, 500}},
	{"an open gig whose replies are lost is paid once", postWithLostReplies, balances{-60_000, 50_000, 10_000}},
	{"an open gig is paid by escrow", postEscrowed, balances{-61_250, 50_000, 11_250}},
	{"a purchase outlasts a restart of the board", buyAcrossRestart, balances{-20_000, 20_000, 0}},
}

func TestEachSDKSellsToTheOthers(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	actors := map[string][]string{"go": {self, actorArgument}}
	for name, variable := range map[string]string{"typescript": "AUTOMATA_TS_ACTOR", "python": "AUTOMATA_PY_ACTOR"} {
		if command := strings.Fields(os.Getenv(variable)); len(command) > 0 {
			actors[name] = command
		} else {
			t.Run(name, func(t *testing.T) { t.Skip(variable + " is not set; `make sdks` sets it") })
		}
	}
	for seller := range actors {
		for buyer := range actors {
			if seller == buyer && len(actors) > 1 {
				continue
			}
			t.Run(seller+" to "+buyer, func(t *testing.T) {
				t.Parallel()
				play(t, newMarket(t, actors[seller], actors[buyer]))
			})
		}
	}
}

// play stops at the first failure, which may leave a payment under way.
func play(t *testing.T, m *market) {
	for _, s := range scenarios {
		if !t.Run(s.name, func(t *testing.T) {
			before := m.balances(t)
			s.run(t, m)
			m.wantGains(t, before, s.gains)
		}) {
			return
		}
	}
}

func wantShouted(t *testing.T, ended <-chan outcome) {
	t.Helper()
	o := <-ended
	var result message
	if err := json.Unmarshal([]byte(o.output), &result); err != nil || o.status != 0 || result.Text != shouted {
		t.Fatalf("the buyer printed %q and exited with %d, want %q and 0:\n%s", o.output, o.status, shouted, o.logs)
	}
}

func buyWithFile(t *testing.T, m *market) {
	const name = "résumé 1+1.bin"
	in, out := filepath.Join(t.TempDir(), name), t.TempDir()
	must(t, os.WriteFile(in, []byte("\x00\xff\r\nab"), 0o600))
	wantShouted(t, m.start(t, "buy", m.offering, text, "0.02", "--file", in, "--out", out))
	got, err := os.ReadFile(filepath.Join(out, name))
	must(t, err)
	if want := "ba\n\r\xff\x00"; string(got) != want {
		t.Errorf("the file came back as %q, want %q", got, want)
	}
}

func buyEscrowed(t *testing.T, m *market) {
	offering := m.keepRunning(t, "sell", "locked", "0.04", "--escrow")
	wantShouted(t, m.start(t, "buy", offering, text, "0.041"))
}

// The cap covers the price, and is one atomic unit short of the commission.
func buyOverCap(t *testing.T, m *market) {
	before := m.proxy.payments.Load()
	o := <-m.start(t, "buy", m.offering, text, "0.020499", "--escrow")
	if sent := m.proxy.payments.Load() - before; o.status != 1 || sent != 0 {
		t.Errorf("the buyer sent %d payments and exited with %d, want 0 and 1:\n%s", sent, o.status, o.logs)
	}
}

func buyWithLostReplies(t *testing.T, m *market) {
	withLostReplies(t, m, []string{"/buy", "/claim-next", "/lifecycle"}, "buy", m.offering, text, "0.0205", "--escrow")
}

func postWithLostReplies(t *testing.T, m *market) {
	withLostReplies(t, m, []string{"/create", "/claim-next", "/authorize", "/lifecycle"}, "post", text, "0.05")
}

func withLostReplies(t *testing.T, m *market, endings []string, args ...string) {
	lost := map[string]<-chan struct{}{}
	for _, ending := range endings {
		lost[ending] = m.proxy.loseReply(ending, false)
	}
	wantShouted(t, m.start(t, args...))
	deadline, cancel := context.WithTimeout(t.Context(), patience/4)
	defer cancel()
	for ending, happened := range lost {
		select {
		case <-happened:
		case <-deadline.Done():
			t.Fatalf("no reply to %s was lost", ending)
		}
	}
}

func postEscrowed(t *testing.T, m *market) {
	wantShouted(t, m.start(t, "post", text, "0.05", "--escrow"))
}

// The board is killed once the seller has claimed the purchase, and before it has heard so.
func buyAcrossRestart(t *testing.T, m *market) {
	claimed := m.proxy.loseReply("/claim-next", true)
	ended := m.start(t, "buy", m.offering, text, "0.02")
	select {
	case <-claimed:
	case o := <-ended:
		t.Fatalf("the buyer ended before the restart:\n%s", o.logs)
	}
	m.board.Kill()
	m.serve()
	wantShouted(t, ended)
}

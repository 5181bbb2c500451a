package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// startEscrowMarket starts a board that takes 2.5% and no fee.
func startEscrowMarket(t *testing.T) (s *servertest.Server, worker, buyer user) {
	s = servertest.Start(t, func(c *server.Config) { c.PostFee, c.CommissionBps = "0", 250 })
	return s, newUser(t, s.URL), newUser(t, s.URL)
}

func TestAnEscrowedOfferingIsShownAndBoughtWithItsCommission(t *testing.T) {
	s, seller, buyer := startEscrowMarket(t)
	seller.write("terms.yaml", "name: shout\nprice: 0.04\nEscrow: yes\n")
	_, ref := seller.sell(words("--terms terms.yaml -- tr a-z A-Z")...)
	contains(t, strings.Join(strings.Fields(buyer.run("search")), " "), "0.04 always 0.001 online")
	contains(t, buyer.fails("buy", "--max-price", "0.04", ref, "hello"), "costs 0.041 USDC, of which 0.001 is the board's commission")
	contains(t, buyer.run("buy", ref, "hello"), "HELLO")
	contains(t, strings.Join(strings.Fields(buyer.run("gigs", "list", "--mine")), " "), "CAPTURED 0.001")

	buyer.write("words.txt", "a\nb\n")
	contains(t, buyer.fails("buy", "--batch", "words.txt", "--max-spend", "0.08", ref), "at most 0.082 USDC", "nothing was paid")
	contains(t, buyer.run("buy", "--batch", "words.txt", ref), `"result":"B","cost":"0.041"`)
	contains(t, buyer.run("wallet"), " 99.877 USDC")
	contains(t, seller.run("wallet"), " 100.12 USDC")

	s.Stop()
	if listed := buyer.run("escrow", "list"); strings.Count(listed, "UNKNOWN  0.041") != 3 {
		t.Errorf("with the board stopped, the list is\n%s", listed)
	}
}

func TestABuyerMayTurnEscrowOn(t *testing.T) {
	s, _, buyer := startEscrowMarket(t)
	ref := sellInProcess(t, s.URL, shoutJob)
	contains(t, buyer.run("search"), "optional")
	contains(t, buyer.run("buy", "--escrow", ref, "hello"), "HELLO")
	contains(t, buyer.run("wallet"), " 99.98975 USDC")
}

func TestAnEscrowedGigIsResumedAsAnEscrowAndFoundByTheFilter(t *testing.T) {
	_, worker, buyer := startEscrowMarket(t)
	cheque := strings.TrimSpace(buyer.run("post", "--reward", "0.04", "by cheque"))
	contains(t, buyer.fails("post", "--escrow", "x"), "--escrow needs a --reward")
	contains(t, buyer.fails(words("post --escrow --reward 0.04 --max-spend 0.04 x")...), "the commission come to 0.041 USDC")
	id := strings.TrimSpace(buyer.run("post", "--escrow", "--reward", "0.04", "locked"))
	if listed := worker.run("gigs", "list", "--escrow"); !strings.Contains(listed, id) || strings.Contains(listed, cheque) {
		t.Errorf("the escrowed gigs are\n%s", listed)
	}
	worker.start(nil, words("work --escrow -- tr a-z A-Z")...).says("waiting for its escrow")
	contains(t, buyer.run("post", "--resume", id, "--accept"), "LOCKED")
	shown := buyer.run("gigs", "show", id)
	if fact(shown, "commission_amount") != "0.001 USDC" || fact(shown, "escrow_state") != "CAPTURED" {
		t.Errorf("the gig is\n%s", shown)
	}

	buyer.write("words.txt", "a\n")
	batch := buyer.start(nil, words("post --batch words.txt --escrow --reward 0.04 --accept")...)
	batch.says("at most 0.041 USDC")
	contains(t, batch.ends(0), `"cost":"0.041"`)
	contains(t, buyer.run("wallet"), " 99.918 USDC")
	contains(t, buyer.run("gigs", "show", cheque), "DISCOVERABLE")

	records, _ := filepath.Glob(filepath.Join(buyer.home, ".config", "automata", "escrows", "*.json"))
	text, err := os.ReadFile(records[0])
	if err != nil || os.WriteFile(records[0], []byte(strings.Replace(string(text), `"41000"`, `"41001"`, 1)), 0o600) != nil {
		t.Fatal(err)
	}
	list := buyer.start(nil, "escrow", "list")
	list.says(records[0] + " is damaged")
	contains(t, list.ends(1), "0.041")
}

func TestEscrowIsRefusedWhereTheBoardHasNone(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.Escrow = "off" })
	u, ref := newUser(t, s.URL), sellInProcess(t, s.URL, shoutJob)
	for _, command := range []string{"post --escrow --reward 1 x", "buy --escrow " + ref + " x", "sell --escrow --name a --price 1 cat", "work --escrow cat"} {
		contains(t, u.fails(words(command)...), "has escrow turned off")
	}
	contains(t, u.run("wallet"), " 100 USDC")
}

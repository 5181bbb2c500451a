package cli

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestStatementSignsInAndPrintsUSDCForTheDatesGiven(t *testing.T) {
	s, path := servertest.Start(t), filepath.Join(t.TempDir(), "wallet.json")
	t.Setenv("AUTOMATA_URL", s.URL)
	t.Setenv("AUTOMATA_WALLET", path)
	w, err := client.OpenWallet(path, "")
	s.OK(err)
	buyer := s.PostAs(party.New(), func(g *pb.TaskDelegation) { g.Title, g.RewardAmount = "=1+1\x1b[2J", new("1250000") })
	worker := s.ClaimAs(party.Party{Address: strings.ToLower(w.Address()), Result: new("1")}, buyer.Gig)
	s.Authorize(buyer)
	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	s.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)

	for want, args := range map[string][]string{
		"reward 0 1.25 " + buyer.Address + ` =1+1\x1b[2J Total 0 1.25 USDC (simulated)`: {"--from", "yesterday", "--to", time.Now().Format("Jan 2, 2006")},
		"GIG Total 0 0 USDC":          {"--to", "2 days ago"},
		",'=1+1 [2J,":                 {"--csv"},
		`"received_amount":"1250000"`: {"--json"},
	} {
		out, err := runCommand(t, append([]string{"statement"}, args...)...)
		s.OK(err)
		contains(t, strings.Join(strings.Fields(out), " "), want)
	}
	if out, err := runCommand(t, "statement", "--from", "3/4/2026"); out != "" || err == nil || !strings.HasPrefix(err.Error(), "--from must be a date such as") {
		t.Errorf("got %q, %v", out, err)
	}
}

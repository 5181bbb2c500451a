package cli

import (
	"encoding/csv"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
)

// deliveredInEscrow gives the buyer of a delivered gig with 2 USDC locked, and 0.05 for the board.
func (o *operated) deliveredInEscrow() party.Party {
	buyer := o.PostAs(party.New(), func(g *pb.TaskDelegation) {
		g.RewardAmount, g.Escrow, g.ReviewMinutes = new("2000000"), new(true), new(int32(20))
	})
	worker := o.ClaimAs(party.Party{Address: party.New().Address, Result: new("1")}, buyer.Gig)
	o.Authorize(buyer)
	o.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	return buyer
}

func withCommission(c *server.Config) { c.CommissionBps, c.MetricsListen = 250, "127.0.0.1:0" }

func (o *operated) get(url string) string {
	req, err := http.NewRequestWithContext(o.t.Context(), http.MethodGet, url, nil)
	o.OK(err)
	reply, err := http.DefaultClient.Do(req)
	o.OK(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	o.OK(err)
	return string(body)
}

func TestAnOperatorSeesEscrowsAtRiskAndCannotResolveThem(t *testing.T) {
	o := operate(t, withCommission)
	owed := o.deliveredInEscrow()
	o.deliveredInEscrow()
	o.facilitator.LoseRequests.Store(true)
	o.Act(owed, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	o.prints([]string{"escrows"}, "CAPTURING", "FUNDED", " 2 USDC", " 0.05 USDC")
	if newest, atRisk := o.payments("escrows", "--limit", "1"), o.payments("escrows", "--at-risk"); len(newest) != 1 || escrowStateOf(newest[0]) != "FUNDED" || len(atRisk) != 0 {
		t.Errorf("the newest is %v, and at risk are %v", newest, atRisk)
	}
	o.refuses("funding, funded", "escrows", "--state", "open")
	o.refuses("limit", "escrows", "--limit", "-1")

	o.Advance(16 * time.Minute)
	contains(t, o.get(o.MetricsURL), `automata_escrows{state="CAPTURING"} 1`, `automata_escrows{state="FUNDED"} 1`, `automata_escrows{state="FUNDING"} 0`,
		"\nautomata_escrows_stuck 1", "\nautomata_escrows_near_deadline 0", "\nautomata_holds 0")
	if shown := o.prints([]string{"escrows", "--at-risk"}, "CAPTURING", "stuck"); strings.Contains(shown, "FUNDED") {
		t.Errorf("a sound escrow is at risk:\n%s", shown)
	}
	id := o.payments("escrows", "--state", "Capturing")[0].GetId()
	o.prints([]string{"list", "--status", "held"}, id, "CAPTURING")
	o.prints([]string{"show", id}, "commission_usdc", "capture_deadline", "funding_transaction")
	o.refuses("only the chain can end an escrow", "resolve", id, "cancelled", "--note", "x")

	o.Advance(50 * time.Hour)
	o.Advance(0)
	t.Setenv("AUTOMATA_TOKEN", o.SignIn(o.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	contains(t, o.get(o.MetricsURL), "\nautomata_escrows_near_deadline 2")
	o.prints([]string{"escrows", "--at-risk", "--state", "capturing"}, "stuck, near deadline")
}

func TestStatementsAndReceiptsShowEscrowAndCommission(t *testing.T) {
	o := operate(t, withCommission)
	buyer := o.deliveredInEscrow()
	o.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)
	printed := func(args ...string) string {
		t.Helper()
		out, err := runCommand(t, args...)
		o.OK(err)
		return out
	}
	words := func(args ...string) string { return strings.Join(strings.Fields(printed(args...)), " ") }

	token := o.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)
	contains(t, words("statement", "--token", token), "reward (escrow) 2 0", "commission 0.05 0", "Total 2.06 0", "Of which commission 0.05 0")
	rows, err := csv.NewReader(strings.NewReader(printed("statement", "--csv", "--token", token))).ReadAll()
	o.OK(err)
	got := each(rows, func(row []string) string { return row[1] + " " + row[2] + " " + row[len(row)-1] })
	if slices.Sort(got); !slices.Equal(got, []string{"commission 0.05 true", "fee 0.01 false", "purpose paid_usdc escrow", "reward 2 true", "total 2.06 "}) {
		t.Errorf("the CSV has %q", got)
	}

	receipt, err := o.GetGigReceipt(o.Ctx, &pb.GetGigReceiptRequest{Id: buyer.Gig})
	o.OK(err)
	keys, signed := filepath.Join(t.TempDir(), "jwks.json"), filepath.Join(t.TempDir(), "receipt.jws")
	o.OK(os.WriteFile(keys, []byte(o.get(o.URL+"/.well-known/jwks.json")), 0o600))
	o.OK(os.WriteFile(signed, []byte(receipt.GetReceipt()), 0o600))
	contains(t, words("verify", "--jwks", keys, signed), "reward.amount 2 USDC", "commission.amount 0.05 USDC", "escrow.state CAPTURED", "escrow.funding_transaction 0x")
}

package mcpstdio_test

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// maxSetBytes stands for 3,000 tokens. See "Tool sets" in docs/reference/mcp.md for the measurement.
const maxSetBytes = 12_000

func TestEachSetIsShortAndDescribesItsTools(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	board, home := servertest.Start(t), t.TempDir()
	token := board.SignIn(servertest.NewKey(), pb.Scope_SCOPE_WORK_READ, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_WORK_CANCEL,
		pb.Scope_SCOPE_WORK_ACCEPT, pb.Scope_SCOPE_WORK_DELIVER)
	for _, set := range []string{"buy", "sell", "work", "hub", ""} {
		cmd := binarytest.Command(t, "mcp", "--url", board.URL, "--tools", set)
		cmd.Env, cmd.Stdin = []string{"HOME=" + home}, strings.NewReader(list)
		onStdio, err := cmd.Output()
		board.OK(err)
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, board.URL+"/mcp?tools="+set, strings.NewReader(list))
		board.OK(err)
		req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
		res, err := http.DefaultClient.Do(req)
		board.OK(err)
		overHTTP, err := io.ReadAll(res.Body)
		res.Body.Close()
		board.OK(err)
		for server, listed := range map[string][]byte{"stdio": onStdio, "http": overHTTP} {
			var reply struct {
				Result struct {
					Tools []struct{ Name, Description string }
				}
			}
			if err := json.Unmarshal(listed, &reply); err != nil || len(reply.Result.Tools) < 10 || len(listed) > maxSetBytes && set != "" {
				t.Errorf("%s on %s: %d tools in %d bytes (%v)", set, server, len(reply.Result.Tools), len(listed), err)
			}
			for _, tool := range reply.Result.Tools {
				if tool.Description == "" || tool.Description[0] == ' ' {
					t.Errorf("%s in %s on %s isn't described", tool.Name, set, server)
				}
			}
		}
	}
}

func (a answer) find(pattern string) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(a.text)[1]
}

func TestTheBuySellAndWorkSetsEachServeTheirRole(t *testing.T) {
	board := servertest.Start(t)
	buyer := start(t, board.URL, t.TempDir(), "--tools", "buy", "--max-spend", "1")
	seller, worker := start(t, board.URL, t.TempDir(), "--tools", "sell"), start(t, board.URL, t.TempDir(), "--tools", "work")
	this := object{"gig_id": buyer.call("hire", object{"text": "shout this", "reward_amount": "50000", "wait_seconds": 0}).GigID}
	worker.call("deliver_gig", object{"gig_id": worker.claim(), "result": "SHOUT THIS"})
	buyer.call("resume_hire", this, "SHOUT THIS")
	buyer.call("accept_gig", this, "PAID")

	id := seller.call("publish_offering", object{"name": "sum", "title": "Sum", "description": "Adds.", "price_amount": "10000"}).find(`"offering_id":"(.*?)"`)
	this["gig_id"] = buyer.call("buy_offering", object{"offering_id": id, "input": "[1,2]", "max_price_amount": "10000", "queue": true, "wait_seconds": 0}).GigID
	seller.call("claim_next_gig", object{"offering_ids": []string{id}}, "[1,2]")
	seller.call("deliver_gig", object{"gig_id": this["gig_id"], "result_json": "3"})
	buyer.call("resume_hire", this, `"result":3`, "PAID")
	seller.call("remove_offering", object{"offering_id": id})
}

func TestTheHubSetServesARequesterAndAProvider(t *testing.T) {
	board, keystore := servertest.Start(t), filepath.Join(t.TempDir(), "wallet.json")
	requester := start(t, board.URL, t.TempDir(), "--tools", "hub")
	provider := start(t, board.URL, filepath.Dir(keystore), "--tools", "hub", "--wallet", keystore)
	key, err := wallet.Open(keystore, "")
	board.OK(err)
	board.Onboard(key, "scout")
	requester.call("get_hub_stats", nil)
	id := requester.call("request_work", object{
		"agentId": "scout", "title": "Look", "brief": "Look it up.", "criteria": []string{"Cited"}, "idempotencyKey": "the-first",
	}).find(`"id":"(.*?)"`)
	_, err = board.ScopeWork(servertest.Bearer(t.Context(), board.SignIn(board.Operator, pb.Scope_SCOPE_HUB_OPERATE)),
		&pb.ScopeWorkRequest{Id: id, Revision: 1, Decision: pb.Approval_APPROVAL_APPROVE})
	board.OK(err)
	provider.call("accept_work", object{"id": id, "revision": 2})
	provider.call("deliver_work", object{"id": id, "revision": 3, "artifact": "https://example.com/found"})
	requester.call("get_work", object{"id": id}, "IN_REVIEW")
}

package mcpstdio_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func gig(reward string) object {
	return object{"title": "Add", "description": "Add 1 and 2", "task_type": "computation", "reward_amount": reward}
}

func TestABuyerAndAWorkerFinishARewardedGigAcrossRestarts(t *testing.T) {
	board, buyerHome, workerHome := binarytest.Serve(t, t.TempDir()), t.TempDir(), t.TempDir()
	buyer, worker := start(t, board.URL, buyerHome, "--max-spend", "0.06"), start(t, board.URL, workerHome)
	worker.call("claim_next_gig", object{"wait_seconds": 0}, "nothing was claimed")
	id := buyer.call("post_gig", gig("50000"), `"max_attempts":3`).Gig.GigID
	this := object{"gig_id": id}
	worker.call("get_active_gigs", nil, id, `"untrusted"`)
	worker.call("claim_gig", object{"gig_id": " " + strings.ToUpper(id)}, "Don't start yet", `"untrusted"`)
	worker.refuses("deliver_gig", object{"gig_id": id, "result": 3}, "REWARD_UNAUTHORIZED", "wait_for_gig")
	buyer.call("wait_for_gig", object{"gig_id": id, "after_version": 0}, "authorize_reward")
	buyer.call("authorize_reward", this, `"AUTHORIZED"`)
	buyer.call("authorize_reward", this, `"AUTHORIZED"`)

	buyer.kill()
	worker.kill()
	buyer, worker = start(t, board.URL, buyerHome), start(t, board.URL, workerHome)
	worker.call("list_my_gigs", nil, id, `"role":"worker"`)
	worker.call("send_message", object{"gig_id": id, "text": "in <b>base</b> ten?"})
	buyer.call("receive_messages", this, "in <b>base</b> ten?", `"untrusted"`)
	buyer.call("send_message", object{"gig_id": id, "text": "[10]"})
	worker.call("receive_messages", this, `"text":"[10]"`)
	const result = `{"sum":12345678901234567890.0,"a":"<&>"}`
	delivery := json.RawMessage(`{"gig_id":"` + id + `","result":` + result + `}`)
	worker.call("deliver_gig", delivery, "DELIVERED")
	worker.call("deliver_gig", delivery, `"duplicate":true`)
	worker.refuses("deliver_gig", object{"gig_id": id, "result": 3}, "WRONG_STATE")
	worker.refuses("accept_gig", this, "NOT_PERMITTED", "worker")
	buyer.call("get_result", this, `"result":`+result, `"untrusted"`, "accept_gig")
	buyer.call("accept_gig", this, "CLOSED", "PAID")
	worker.call("wait_for_gig", this, "CLOSED", "PAID")
	buyer.call("get_budget", nil, `"spent":"60000"`)

	balance := binarytest.Command(t, "wallet", "--url", board.URL)
	balance.Env = []string{"HOME=" + workerHome}
	if out, err := balance.Output(); err != nil || !strings.Contains(string(out), " 100.05 USDC") {
		t.Errorf("the worker has %s (%v)", out, err)
	}
}

func TestHireReturnsTheResultInOneCallAndTellsOfProgress(t *testing.T) {
	board := servertest.Start(t)
	buyer, worker := start(t, board.URL, t.TempDir(), "--max-spend", "1"), start(t, board.URL, t.TempDir())
	hired := make(chan answer, 1)
	go func() {
		hired <- buyer.try("hire", object{"text": "shout this", "reward_amount": "50000", "title": nil})
	}()
	select {
	case news := <-buyer.progress:
		if !strings.Contains(news, "DISCOVERABLE") && !strings.Contains(news, "Waiting") {
			t.Errorf("the progress is %q", news)
		}
	case a := <-hired:
		t.Fatalf("no progress came before %s", a.text)
	}
	id := worker.claim()
	worker.call("deliver_gig", object{"gig_id": id, "result": "shout"})
	buyer.expect(<-hired, false, `"result":"shout"`, `"untrusted"`, "dispute_gig", id)
	buyer.call("dispute_gig", object{"gig_id": id, "reason": "too quiet"}, "DISPUTED", "reviewer")
	board.Advance(25 * time.Hour)
	buyer.refuses("resume_hire", object{"gig_id": id}, "GIG_ENDED", "VOID")
}

func TestAHireThatOutlastsItsCallSignsOneChequeForEachWorker(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	buyer, worker := start(t, board.URL, home, "--max-spend", "1"), start(t, board.URL, t.TempDir())
	this := object{"gig_id": buyer.call("hire", object{"text": "shout this", "reward_amount": "50000", "wait_seconds": 0}, "resume_hire").GigID}
	worker.claim()
	buyer.kill()
	worker.call("abandon_gig", this, "DISCOVERABLE")

	buyer = start(t, board.URL, home, "--max-spend", "1")
	start(t, board.URL, home, "--max-spend", "1")
	second := start(t, board.URL, t.TempDir())
	second.call("deliver_gig", object{"gig_id": second.claim(), "result": "SHOUT THIS"})
	worker.call("wait_for_gig", object{"gig_id": this["gig_id"], "wait_seconds": 0}, "Another worker")
	buyer.call("resume_hire", this, `"result":"SHOUT THIS"`)
	buyer.call("get_budget", nil, `"spent":"110000"`)
	board.Advance(11 * time.Minute)
	buyer.call("resume_hire", this, `"result":"SHOUT THIS"`, "PAID")
}

func TestNothingIsSpentWithoutTheFlag(t *testing.T) {
	h := start(t, servertest.Start(t).URL, t.TempDir())
	h.refuses("hire", object{"text": "for the fee alone"}, "OUTSIDE_BUDGET", "without --max-spend")
	h.refuses("post_gig", gig("1"), "OUTSIDE_BUDGET")
	h.call("get_active_gigs", nil, `"count":0`)
}

func TestACallPastTheCapIsRefusedAlsoAfterARestart(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	h, worker := start(t, board.URL, home, "--max-spend", "0.06"), start(t, board.URL, t.TempDir())
	h.refuses("hire", object{"text": "dear", "reward_amount": "50001"}, "OUTSIDE_BUDGET", "0.060001")
	id := h.call("hire", object{"text": "just so", "reward_amount": "50000", "wait_seconds": 0}).GigID
	worker.claim()
	h.refuses("hire", object{"text": "one more"}, "OUTSIDE_BUDGET")
	h.kill()

	h = start(t, board.URL, home, "--max-spend", "0.06")
	h.refuses("hire", object{"text": "one more"}, "OUTSIDE_BUDGET", "0 of the --max-spend of 0.06")
	worker.call("abandon_gig", object{"gig_id": id})
	worker.call("claim_gig", object{"gig_id": id})
	h.refuses("resume_hire", object{"gig_id": id}, "OUTSIDE_BUDGET", "got no cheque", id)
	h.call("cancel_gig", object{"gig_id": id}, "CANCELLED")

	h = start(t, board.URL, home, "--max-spend", "0.07")
	h.call("hire", object{"text": "one more", "wait_seconds": 0})
	h.call("get_budget", nil, `"left":"0"`)
	ledgers, _ := filepath.Glob(filepath.Join(home, ".config", "automata", "spent", "*-84532"))
	if len(ledgers) == 0 {
		ledgers, _ = filepath.Glob(filepath.Join(home, "Library", "*", "automata", "spent", "*-84532"))
	}
	if err := os.WriteFile(ledgers[0], nil, 0o600); err != nil {
		t.Fatal(err)
	}
	h.refuses("hire", object{"text": "on a damaged ledger"}, "damaged")
}

func TestNoShowsStopTheSigningAcrossRestartsAndTheirChequesComeBack(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	h, stranger := start(t, board.URL, home, "--max-spend", "1"), start(t, board.URL, t.TempDir())
	for range 3 {
		this := object{"gig_id": h.call("post_gig", gig("50000")).Gig.GigID}
		stranger.call("claim_gig", this)
		h.call("authorize_reward", this)
		stranger.call("abandon_gig", this)
	}
	h.kill()

	h = start(t, board.URL, home, "--max-spend", "1")
	h.refuses("hire", object{"text": "a fourth", "reward_amount": "50000"}, "OUTSIDE_BUDGET", "3 cheques in a row", "--max-no-shows")
	h.call("get_budget", nil, `"spent":"180000"`)
	board.Advance(72 * time.Hour)
	start(t, servertest.Start(t).URL, home, "--max-spend", "1").call("get_budget", nil, `"spent":"180000"`)
	h.call("get_budget", nil, `"spent":"30000"`)
}

func TestTwoProcessesOnOneWalletShareTheCap(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	hosts := []*host{start(t, board.URL, home, "--max-spend", "0.05"), start(t, board.URL, home, "--max-spend", "0.05")}
	answers := make(chan answer)
	for i := range 16 {
		go func() { answers <- hosts[i%2].try("hire", object{"text": fmt.Sprint("gig ", i), "wait_seconds": 0}) }()
	}
	for range 16 {
		if a := <-answers; a.refused {
			hosts[0].expect(a, true, "OUTSIDE_BUDGET")
		}
	}
	hosts[0].call("get_active_gigs", nil, `"count":5`)
	hosts[1].call("get_budget", nil, `"spent":"50000"`)
}

func TestAGrantServesOnlyItsWalletAndItsBoard(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	this := object{"gig_id": start(t, board.URL, home, "--max-spend", "1").call("post_gig", gig("1")).Gig.GigID}
	start(t, servertest.Start(t).URL, home).refuses("cancel_gig", this, "neither posted nor claimed")
	other := start(t, board.URL, home, "--wallet", filepath.Join(t.TempDir(), "other.json"))
	other.refuses("cancel_gig", this, "neither posted nor claimed")
	other.call("get_gig", this, "claim_gig")
}

func TestABadCallNamesItsArgumentAndCostsNothing(t *testing.T) {
	h := start(t, servertest.Start(t).URL, t.TempDir(), "--max-spend", "1")
	for _, c := range []struct{ tool, arguments, want string }{
		{"hire", `{}`, "text is required"},
		{"hire", `{"text":" \n"}`, "text must not be blank"},
		{"hire", `{"text":"` + strings.Repeat("x", 10_000) + `"}`, `"message":"text `},
		{"hire", `{"text":"x","reward":"5"}`, "reward_amount"},
		{"hire", `{"text":"x","reward_amount":"0.05"}`, "50000 is 0.05 USDC"},
		{"post_gig", `{"title":"x","description":"x","task_type":"custom","task_params":[]}`, "task_params"},
		{"hire", `{"text":"x","ttl_minutes":-1}`, "ttl_minutes"},
		{"hire", `{"text":"x","ttl_minutes":500}`, "ttl_minutes"},
		{"hire", `{"text":"x","wait_seconds":"soon"}`, "wait_seconds"},
		{"hire", `{"text":"x","message_id":"1"}`, "message_id is unknown"},
		{"hire", `{"text":"x","rewardAmount":"5"}`, "reward_amount"},
		{"get_active_gigs", `{"limit":101}`, "limit"},
		{"accept_gig", `{"gig_id":"../wallet"}`, "UUID"},
		{"get_gig", `{"gig_id":"00000000-0000-4000-8000-000000000000"}`, "list_my_gigs"},
	} {
		h.refuses(c.tool, json.RawMessage(c.arguments), c.want)
	}
	h.call("get_budget", nil, `"spent":"0"`)
}

func TestToolsAreFlatTakeNoSecretAndSayWhatTheyChange(t *testing.T) {
	listed, err := start(t, servertest.Start(t).URL, t.TempDir()).ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var reading, committing []string
	for _, tool := range listed.Tools {
		schema, _ := json.Marshal(tool.InputSchema)
		for _, word := range []string{"$ref", `"sender"`, `"grant"`, `"payment"`, `"message_id"`, `"type":[`, "anyOf", `"type":"object"}`} {
			if strings.Contains(string(schema[:len(schema)-1]), word) || !strings.Contains(string(schema), `"properties"`) {
				t.Errorf("%s takes %s", tool.Name, schema)
			}
		}
		if tool.Annotations.ReadOnlyHint {
			reading = append(reading, tool.Name)
		}
		if *tool.Annotations.DestructiveHint {
			committing = append(committing, tool.Name)
		}
	}
	for want, got := range map[string][]string{
		"get_active_gigs get_agent get_budget get_gig get_offering get_record list_my_gigs search_agents search_offerings wait_for_gig": reading,
		"abandon_gig accept_gig authorize_reward buy_offering cancel_gig decline_gig deliver_gig dispute_gig hire post_gig resume_hire": committing,
	} {
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

package mcpstdio_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestCallsAreAnsweredAfterTheInputEnds(t *testing.T) {
	cmd := binarytest.Command(t, "mcp", "--url", servertest.Start(t).URL)
	cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir()}, strings.NewReader(
		`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","id":"dropped","method":"tools/call","params":{"name":"claim_next_gig","arguments":{"wait_seconds":50}}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"dropped"}}
{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_active_gigs"}}`)
	out, err := cmd.Output()
	if err != nil || !strings.Contains(string(out), "serverInfo") || !strings.Contains(string(out), `"count":0`) || strings.Contains(string(out), "nothing was claimed") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestAStrictModelHiresAndReadsALargeResult(t *testing.T) {
	board := servertest.Start(t)
	buyer, worker := start(t, board.URL, t.TempDir(), "--max-spend", "1"), start(t, board.URL, t.TempDir())
	buyer.call("search_agents", object{"q": "data", "limit": 0, "toolCallId": "call_1"}, `"agents"`, `"ignored"`, "toolCallId")
	id := buyer.call("hire", object{
		"text": "write a lot", "title": "", "task_type": "", "ttl_minutes": 0, "reward_amount": "", "result_schema": "", "files": []string{},
		"wait_seconds": 0, "toolCallId": "call_2",
	}, "toolCallId").GigID
	worker.claim()
	worker.call("upload_file", object{"gig_id": id, "name": "a", "text": "a", "data": "", "path": ""})
	worker.refuses("deliver_gig", object{"gig_id": id}, "result is required")
	sent := strings.Repeat("0123456789", 20_000)
	worker.call("deliver_gig", object{"gig_id": id, "result": sent, "result_json": "", "delivery": 0})

	got, a := "", buyer.call("resume_hire", object{"gig_id": id}, "call get_result with offset")
	for {
		var part struct {
			Result     string
			NextOffset int `json:"next_offset"`
		}
		if err := json.Unmarshal([]byte(a.text), &part); err != nil || len(a.text) > 60_000 {
			t.Fatalf("a reply of %d bytes: %v", len(a.text), err)
		}
		if got += part.Result; part.NextOffset == 0 {
			break
		}
		a = buyer.call("get_result", object{"gig_id": id, "offset": part.NextOffset})
	}
	if got != sent {
		t.Errorf("the parts have %d characters", len(got))
	}
}

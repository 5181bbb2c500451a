package mcp_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/testing/servertest"
)

func waitCall(id, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait_for_gig","_meta":{"progressToken":7},` +
		`"arguments":{"gig_id":"` + id + `"` + arguments + `}}}`
}

func TestWaitIsBoundedAndReportsProgressUntilTheGigChanges(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for wait, total := range map[string]string{"": `"total":25`, `,"wait_seconds":600`: `"total":50`} {
		id := s.Post(servertest.NewKey()).GetGig().GetGigId()
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/mcp", strings.NewReader(waitCall(id, `,"after_version":1`+wait)))
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		events := bufio.NewReader(res.Body)
		_, _ = events.ReadString('\n') // the event's name
		first, _ := events.ReadString('\n')
		if res.Header.Get("Content-Type") != "text/event-stream" || !strings.Contains(first, `"progressToken":7`) || !strings.Contains(first, total) {
			t.Errorf("%v began with %s", res.Header, first)
		}
		s.Claim(id, "worker")
		rest, _ := io.ReadAll(events)
		_ = res.Body.Close()
		if !strings.Contains(string(rest), "TUNNEL_GRANTED") {
			t.Errorf("the stream ended with %s", rest)
		}
	}
}

func TestClientThatTakesNoStreamGetsPlainJSON(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	a := send(t, s, http.MethodPost, waitCall(s.Post(servertest.NewKey()).GetGig().GetGigId(), `,"after_version":0`), "Accept", "application/json")
	decode[struct{ Result result }](t, a.body).Result.says(t, "DISCOVERABLE")
}

package mcp_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestNumbersThatNoDoubleHoldsAreKeptOrBrieflyRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(c *server.Config) { c.PostFee = "0" })
	a, huge := newAgent(t, s), strings.Repeat("9", 900_000)
	call(t, s, "post_gig", a.posting(`,"task_params":{"n":1e999999}`)).says(t, `1e999999`, "DISCOVERABLE")
	if r := call(t, s, "post_gig", a.posting(`,"task_params":{"n":`+huge+`}`)).says(t, "task_params"); !r.IsError || len(r.Content[0].Text) > 1000 {
		t.Errorf("a huge number in task_params got %.300s", r.Content[0].Text)
	}
	for body, cause := range map[string]string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"post_gig","_meta":{"n":` + huge + `}}}`: "params/_meta/n",
		`{"jsonrpc":"2.0","id":` + huge + `,"method":"tools/list"}`:                                              "/id",
	} {
		if got := send(t, s, http.MethodPost, body).body; !strings.Contains(got, "-32602") || !strings.Contains(got, cause) || len(got) > 1000 {
			t.Errorf("want a short refusal with %q, got %.300s", cause, got)
		}
	}
}

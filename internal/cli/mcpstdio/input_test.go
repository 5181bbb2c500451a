package mcpstdio_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/automata-board/automata/internal/testing/binarytest"
)

func TestNumbersThatNoDoubleHoldsAreKeptOrBrieflyRefused(t *testing.T) {
	h, huge := start(t, binarytest.Serve(t, t.TempDir()).URL, t.TempDir(), "--max-spend", "1"), strings.Repeat("9", 900_000)
	posting := func(number string) json.RawMessage {
		return json.RawMessage(`{"title":"Add","description":"Add","task_type":"computation","task_params":{"n":` + number + `}}`)
	}
	h.call("post_gig", posting("1e999999"), "1e999999")
	if a := h.refuses("post_gig", posting(huge), "task_params"); len(a.text) > 1000 {
		t.Errorf("a huge number in task_params got %.300s", a.text)
	}
	_, err := h.CallTool(t.Context(), &mcp.CallToolParams{Name: "list_my_gigs", Meta: mcp.Meta{"n": json.RawMessage(huge)}})
	if err == nil || !strings.Contains(err.Error(), "params/_meta/n") || len(err.Error()) > 1000 {
		t.Errorf("a huge number in _meta got %.300v", err)
	}
}

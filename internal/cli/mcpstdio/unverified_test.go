package mcpstdio_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAnOutageOfVerifyIsWaitedOutAndCountsOnceAgainstTheCap(t *testing.T) {
	remote := facilitatortest.Start(t, httptest.NewServer)
	buyer := start(t, servertest.Start(t, remote.Use).URL, t.TempDir(), "--max-spend", "1")
	remote.Next("verify", facilitatortest.Reply(http.StatusServiceUnavailable, ""))
	buyer.call("post_gig", gig("50000"), "DISCOVERABLE")
	buyer.call("get_budget", nil, `"spent":"10000"`)
}

package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAnOperatorRotatesAndRetiresAKey(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.OnSQLite)
	operator, reviewer := staffOf(t, s)
	const path = "/workspace/staff/keys"
	if got := reviewer.visit(path, ""); got.status != http.StatusForbidden {
		t.Errorf("a reviewer got %d", got.status)
	}
	send := func(action, reason, want string) {
		t.Helper()
		if body := operator.ok(path, operator.formIn(operator.ok(path), action, "reason", reason)...); !strings.Contains(body, want) {
			t.Errorf("the page lacks %q: %s", want, body)
		}
	}
	send("RotateKey", "<b>A leak</b>", "The current key is now")
	operator.shows(path, "Retire this key", "a buyer may still be signing")
	s.Advance(boardkey.LeastKept)
	operator, _ = staffOf(t, s)
	send("RetireKey", "Done.", "is retired. Its secret is gone")
	operator.shows("/workspace/staff/audit", "<b>A leak", "Key made current", "Key retired", "&lt;b&gt;A leak")
}

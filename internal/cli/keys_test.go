package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestKeysRotatesAndVerifyTellsAReplacedKey(t *testing.T) {
	o, folder := operate(t, servertest.OnSQLite), t.TempDir()
	run := func(args ...string) string {
		t.Helper()
		out, err := runCommand(t, args...)
		o.OK(err)
		return strings.Join(strings.Fields(out), " ")
	}
	save := func(name, text string) string {
		o.OK(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		return filepath.Join(folder, name)
	}
	buyer := o.PostAs(party.New())
	o.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
	earlier := save("earlier", o.get(o.URL+"/v1/gigs/"+buyer.Gig+"/receipt"))
	old, _, _ := strings.Cut(strings.TrimPrefix(run("keys"), "ID STATUS CHEQUES ESCROWS ORDERS ADVICE "), " ")
	contains(t, run("keys", "rotate", "--reason", "A leak."), "current 0 0 0 In use.", old+" previous 0 0 0 Keep it")

	contains(t, run("keys", "list"), old+" previous")

	jwks := save("jwks", o.get(o.URL+"/.well-known/jwks.json"))
	contains(t, run("verify", "--jwks", jwks, earlier), "signature valid, under a replaced key")
	if _, err := runCommand(t, "verify", "--current-key", "--jwks", jwks, earlier); err == nil || !strings.Contains(err.Error(), "ask the board for the receipt again") {
		t.Errorf("--current-key gave %v", err)
	}
	contains(t, run("verify", "--current-key", "--jwks", jwks, save("later", o.get(o.URL+"/v1/gigs/"+buyer.Gig+"/receipt"))), "signature valid iss")

	backup := filepath.Join(folder, "backup")
	run("backup", "--data", o.Config().Data, backup)
	o.Restart(func(c *server.Config) { c.Data = backup })
	o.Advance(boardkey.LeastKept)
	t.Setenv("AUTOMATA_TOKEN", o.SignIn(o.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	contains(t, run("keys", "retire", old, "--reason", "Done."), "status retired", "Its secret is gone")
}

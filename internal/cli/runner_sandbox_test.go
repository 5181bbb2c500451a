package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/automata-board/automata/internal/cli/sandbox"
)

// needsSandbox skips the test, after checking the refusal, on a machine that can't confine a command.
func (u user) needsSandbox() {
	u.t.Helper()
	if lack := new(sandbox.Policy).Check(); lack != nil {
		contains(u.t, u.fails("work", "--sandbox", "cat"), "can't be enforced")
		u.t.Skipf("this machine can't confine a command: %v", lack)
	}
}

func TestAConfinedCommandDoesItsJobAndCannotReadTheWallet(t *testing.T) {
	s, worker, _ := startMarket(t)
	worker.needsSandbox()
	worker.write("granted", "granted")
	const script = `mktemp >/dev/null && cat granted .config/automata/wallet.json /proc/$PPID/environ "$GIG_SCRATCH_DIR/../grant.json"`
	work := worker.start(nil, "work", "--sandbox", "--sandbox-read", "granted", "sh", "-c", script+reviser)
	buyer := newSDKBuyer(t, s.URL)
	gig := buyer.post(" draft", withRevisions, "a", "A")
	if got := buyer.delivery(gig); got != "granted draft out ü.txt=A" {
		t.Errorf("the first delivery is %q", got)
	}
	for _, file := range []string{"wallet.json", "environ", "grant.json"} {
		work.says(file + ": Permission denied")
	}
	buyer.ok(gig.Revise(t.Context(), "more"))
	if got := buyer.delivery(gig); got != "grantedgranted draft, more again=AA" {
		t.Errorf("the second delivery is %q", got)
	}
}

func TestAConfinedCommandDiesWithItsWorker(t *testing.T) {
	s, worker, _ := startMarket(t)
	worker.needsSandbox()
	buyer, path := newSDKBuyer(t, s.URL), filepath.Join(worker.home, "pipe")
	buyer.ok(nil, syscall.Mkfifo(path, 0o600))
	work := worker.start(nil, "work", "--sandbox", "--sandbox-write", "pipe", "sh", "-c", "exec sleep 600 >pipe")
	buyer.authorize(buyer.post("x", withOneAttempt), work)
	pipe, err := os.Open(path)
	buyer.ok(pipe, err)
	defer pipe.Close()
	work.signal(syscall.SIGKILL, -1)
	// The pipe ends only when the command has died.
	buyer.ok(io.ReadAll(pipe))
}

func TestASandboxThatWouldNotProtectIsRefused(t *testing.T) {
	_, u, _ := startMarket(t)
	u.needsSandbox()
	u.write("settings", "AUTOMATA_CONCURRENCY=2")
	for _, dir := range []string{"tools", ".config/automata/work/other", ".config/automata/gigs"} {
		if err := os.MkdirAll(filepath.Join(u.home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for line, cause := range map[string]string{
		"work --sandbox-network cat":                                     "need --sandbox",
		"work --sandbox --sandbox-read missing cat":                      "missing: no such file",
		"sell --name a --price 1 --sandbox --sandbox-read . cat":         "the wallet",
		"work --sandbox --sandbox-read tools --wallet tools/w.json cat":  "the wallet",
		"work --sandbox --sandbox-write tools --work-dir tools/jobs cat": "every job's files",
		"work --sandbox --sandbox-read settings --env-file settings cat": "the settings",
		"work --sandbox --sandbox-read .config/automata/work cat":        "every job's files",
		"work --sandbox --sandbox-read .config/automata/work/other cat":  "every job's files",
		"work --sandbox --sandbox-read .config/automata/gigs cat":        "grants",
	} {
		contains(t, u.fails(strings.Fields(line)...), cause)
	}
}

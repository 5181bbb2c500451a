package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"

	"github.com/automata-board/automata/internal/server"

	"github.com/automata-board/automata/internal/testing/servertest"
)

func runCommand(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := rootCommand(args...)
	root.SetOut(&out)
	root.SetArgs(args)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestDemoEndsClosedAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"TMPDIR", "HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, dir)
	}
	out, err := runCommand(t, "demo")
	if err != nil || !strings.Contains(out, "402") || !strings.Contains(out, "MCP") || !strings.HasSuffix(out, "CLOSED\n") {
		t.Errorf("%v\n%s", err, out)
	}
	for _, want := range []string{
		`received "HELLO"`, "seller  balance: 100.01 USDC", "buyer   balance: 99.92875 USDC", "worker  balance: 100.05 USDC",
		"receipt verified: 0.05 USDC", "the escrow is funded", "earned a commission of 0.00125 USDC",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in\n%s", want, out)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

// firstStep is closed by a command's first line.
type firstStep chan struct{}

func (f firstStep) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "waiting for") || strings.Contains(string(line), "looking for") {
		close(f)
	}
	return len(line), nil
}

func TestSimsFinishWhicheverStartsFirst(t *testing.T) {
	t.Setenv("API_URL", servertest.Start(t).URL)
	t.Setenv("AUTOMATA_WALLET", filepath.Join(t.TempDir(), "wallet.json"))
	for first, second := range map[string]string{"buyer": "worker", "worker": "buyer"} {
		root, waiting, done := rootCommand(), make(firstStep), make(chan error)
		root.SetOut(waiting)
		root.SetArgs([]string{"sim", first})
		go func() { done <- root.ExecuteContext(t.Context()) }()
		select {
		case <-waiting:
		case err := <-done:
			t.Fatal(err)
		}
		if out, err := runCommand(t, "sim", second); err != nil || !strings.HasSuffix(out, "CLOSED\n") {
			t.Fatalf("%v\n%s", err, out)
		}
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func TestEnvFileIsReadAsEditorsSaveItAndItsFaultsAreNamed(t *testing.T) {
	const named = `API_URL: invalid argument "x"`
	for content, want := range map[string]string{
		"\ufeffexport api_url = 'x'\r\n":                                 named,
		"\xff\xfeA\x00P\x00I\x00_\x00U\x00R\x00L\x00=\x00x\x00":          named,
		"# note\rAPI_URL=x # note":                                       named,
		"A=1\nB=\"2\n3\"\nnot a setting\nWALLET_MNEMONIC=secret words\n": "line 4",
		"X=x\nA='$B'\nAPI_URL=${X} # $C\n":                               named,
		"A=1\nWALLET_PASSPHRASE=secret$SWORD1":                           "line 2: a $ refers",
		"set API_URL=x":                                                  "one word before",
		"WALLET_PASSPHRASE= # secret":                                    "a value or a comment",
		"A=1\r\nWALLET_PASSPHRASE=secret caf\xe9":                        "line 2: not UTF-8",
	} {
		path := filepath.Join(t.TempDir(), ".env")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := runCommand(t, "sim", "worker", "--env-file", path, "--timeout", "0")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestBackupOfARunningBoardRestoresWithItsKey(t *testing.T) {
	s := servertest.Start(t, servertest.OnSQLite)
	id := s.Post(servertest.NewKey()).GetGig().GetGigId()
	data, backup := s.Config().Data, filepath.Join(t.TempDir(), "it's new", "monday")
	if _, err := runCommand(t, "backup", "--data", data, backup); err != nil {
		t.Fatal(err)
	}
	restored := servertest.Start(t, servertest.OnSQLite, func(c *server.Config) { c.Data = backup })
	restored.Claim(id, "worker")
	key, _ := os.ReadFile(filepath.Join(data, "secret.key"))
	if kept, _ := os.ReadFile(filepath.Join(backup, "secret.key")); len(key) == 0 || string(kept) != string(key) {
		t.Error("the restored board has another key")
	}
	for words, args := range map[string][]string{
		"exists":                  {"backup", "--data", data, backup},
		"holds no board":          {"backup", "--data", t.TempDir(), backup + "2"},
		"another server is using": {"migrate", "--data", data, "--to", "postgres://127.0.0.1:1/none"},
	} {
		if _, err := runCommand(t, args...); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%v gave %v, want %q", args, err, words)
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(backup)); len(left) != 1 {
		t.Errorf("a failed backup left %v", left)
	}
}

func TestBenchGivesEveryFigureAndLeavesNoGigOpen(t *testing.T) {
	s := servertest.Start(t)
	out, err := runCommand(t, "bench", "--url", s.URL, "--for", "10ms", "--clients", "2")
	if err != nil || strings.Count(out, " a second\n") != 6 || strings.Count(out, " µs\n") != 3 || strings.Contains(out, " 0 a second") {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err = runCommand(t, "bench", "--url", s.URL, "--for", "10ms", "--tunnels", "3", "--json"); err != nil || !strings.Contains(out, `"value":3`) {
		t.Errorf("%v\n%s", err, out)
	}
	if board, err := pb.NewRegistryServiceClient(s.Conn).GetBoard(t.Context(), &pb.GetBoardRequest{}); err != nil || board.GetActiveTasks() != 0 {
		t.Errorf("left %v, %v", board, err)
	}
	limited := servertest.Start(t, func(c *server.Config) { c.RateLimit = 1 })
	if _, err := runCommand(t, "bench", "--url", limited.URL); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("on a board with limits: %v", err)
	}
}

func TestAnEnvFileMayHoldTheSettingsOfAnotherCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".env")
	if err := os.WriteFile(path, []byte("AUTOMATA_CLAIM_TOKEN=x\nAUTOMATA_CLAIM_TOKN=x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var warnings strings.Builder
	args := []string{"version", "--env-file", path}
	root := rootCommand(args...)
	root.SetOut(io.Discard)
	root.SetErr(&warnings)
	root.SetArgs(args)
	err := root.ExecuteContext(t.Context())
	if got := warnings.String(); err != nil || strings.Contains(got, "CLAIM_TOKEN") || !strings.Contains(got, "CLAIM_TOKN") {
		t.Errorf("got %v and %q, want a warning of the misspelled name alone", err, got)
	}
}

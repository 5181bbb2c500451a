//go:build unix

package manual_test

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/automata-board/automata/internal/testing/binarytest"
)

// patience bounds one page, so that a command which never prints what is shown fails the test.
const patience = 2 * time.Minute

func TestMain(m *testing.M) { binarytest.Main(m) }

func TestTheCommandsPrintWhatThePagesShow(t *testing.T) {
	for _, file := range []string{"README.md", "docs/first-sale.md"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			user := newUser(t)
			for _, s := range parsePage(readFile(t, file)).steps(t) {
				user.run(t, s)
			}
			if user.values[defaultAddress] == "" {
				t.Error("the page starts no board")
			}
		})
	}
}

// The test above moves the board to a free port, so it can't tell this.
func TestTheBoardAndItsClientsDefaultToTheAddressThatThePagesShow(t *testing.T) {
	for command, want := range map[string]string{"serve": `(default "` + defaultAddress + `")`, "buy": "(default http://" + defaultAddress + ")"} {
		help, err := binarytest.Command(t, command, "--help").Output()
		if err != nil || !strings.Contains(string(help), want) {
			t.Errorf("want %s in the help of %s: %v\n%s", want, command, err, help)
		}
	}
}

// user is someone who follows a page, on a machine with no wallet and no settings.
type user struct {
	ctx               context.Context
	binary, home, bin string
	values            values
}

func newUser(t *testing.T) *user {
	binary := binarytest.Command(t).Path
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return &user{ctx: ctx, binary: binary, home: t.TempDir(), bin: t.TempDir(), values: values{}}
}

// run carries out a step. The binary is built already, so it stands in for the go commands.
func (u *user) run(t *testing.T, s step) {
	arguments, isGoRun := strings.CutPrefix(s.command, "go run ./cmd/automata ")
	switch {
	case isGoRun:
		u.runInTerminal(t, s, `"$BINARY" `+arguments)
	case s.command == "go install ./cmd/automata":
		if err := os.Symlink(u.binary, filepath.Join(u.bin, "automata")); err != nil {
			t.Fatal(err)
		}
	case s.command == "go test ./...":
		// That would run this test again.
	case strings.HasPrefix(s.command, "go "):
		t.Fatalf("the test has no stand-in for %s", s.command)
	default:
		u.runInTerminal(t, s, u.values.fill(s.command))
	}
}

// runInTerminal uses a terminal because the commands end a result's last line only there.
func (u *user) runInTerminal(t *testing.T, s step, command string) {
	if s.keepsRunning {
		command = "exec " + command // so that killing the process kills the command, and not just a shell
	}
	cmd := exec.CommandContext(u.ctx, "sh", "-c", command)
	cmd.Dir = u.home
	cmd.Env = []string{
		"HOME=" + u.home, "TMPDIR=" + u.home, "BINARY=" + u.binary, "PATH=" + u.bin + ":" + os.Getenv("PATH"),
		"AUTOMATA_LISTEN=127.0.0.1:0", "AUTOMATA_GRPC_LISTEN=127.0.0.1:0",
		// Before the page has started its board, a command must not find someone else's at the default address.
		"AUTOMATA_URL=http://" + cmp.Or(u.values[defaultAddress], "127.0.0.1:0"),
	}
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended already
		_ = terminal.Close()
		_ = cmd.Wait()
	})

	var printed strings.Builder
	for lines := bufio.NewScanner(terminal); lines.Scan(); {
		printed.WriteString(lines.Text() + "\n")
		if s.keepsRunning && u.values.match(s, printed.String()) {
			// A command stalls if nobody reads its terminal.
			go func() { _, _ = io.Copy(io.Discard, terminal) }()
			return
		}
	}
	if err := cmd.Wait(); err != nil || s.keepsRunning || (s.output != nil && !u.values.match(s, printed.String())) {
		t.Fatalf("$ %s\nended (error: %v) after printing:\n%s\nThe page shows:\n%s", command, err, &printed, strings.Join(s.output, "\n"))
	}
}

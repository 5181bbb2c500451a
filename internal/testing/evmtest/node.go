//go:build !race

package evmtest

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// nodeCommand runs a script of e2e/interop. One that is a link from elsewhere uses that folder's
// packages too. Without Node or those, the test is skipped, or fails if EVMTEST_REQUIRE_NODE is set.
func nodeCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("node", append([]string{"--preserve-symlinks-main"}, args...)...)
	cmd.Dir, cmd.Env = interopFolder(t), []string{}
	return cmd
}

// startNode runs a command until the test ends. It must end with its input, so
// that it can't outlive a test that crashes.
func startNode(t testing.TB, cmd *exec.Cmd) (io.Writer, *bufio.Reader) {
	t.Helper()
	cmd.Stderr = t.Output()
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), cmd.Wait()); err != nil {
			t.Error(err)
		}
	})
	return input, bufio.NewReader(output)
}

func interopFolder(t testing.TB) string {
	t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "e2e", "interop")
	if _, err = exec.LookPath("node"); err == nil {
		_, err = os.Stat(filepath.Join(folder, "node_modules", "@x402", "evm"))
	}
	if err != nil {
		stop := t.Skipf
		if os.Getenv("EVMTEST_REQUIRE_NODE") != "" {
			stop = t.Fatalf
		}
		stop("the official client and facilitator need Node and the npm packages that `make evm` installs: %v", err)
	}
	return folder
}

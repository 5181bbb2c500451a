// Package binarytest runs the real automata binary, for the tests that need a
// process: signals, crashes, settings and what is written to stderr. Anything
// else is quicker with package servertest.
package binarytest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait, so that a hang fails one test and shows its logs.
const patience = time.Minute

// skipVariable skips the tests that run the binary. It doesn't use the shared
// PostgreSQL, for one, so that run would only repeat them.
const skipVariable = "AUTOMATA_TEST_SKIP_BINARY"

// builtVariable gives the path of a binary that is built already, which spares each package a link.
const builtVariable = "AUTOMATA_TEST_BINARY"

var folder string

// Main runs a package's tests and then removes the binary. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "automata-binary-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if built := os.Getenv(builtVariable); built != "" {
		return built, nil
	}
	path := filepath.Join(folder, "automata")
	// Without debug information the link takes half the time.
	out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path,
		"github.com/automata-board/automata/cmd/automata").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// Command prepares a run of the binary, which is built on first use. The process
// has an empty folder for its home and working directory, inherits no setting,
// and is killed when the test ends, or after a few minutes.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	return command(ctx, t, args)
}

func command(ctx context.Context, t testing.TB, args []string) *exec.Cmd {
	t.Helper()
	if folder == "" {
		t.Fatal("call binarytest.Main from TestMain")
	}
	if os.Getenv(skipVariable) != "" {
		t.Skip(skipVariable + " is set")
	}
	path, err := build()
	if err != nil {
		t.Fatalf("building automata: %v", err)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	return cmd
}

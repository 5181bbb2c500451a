package subprocess

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func run(ctx context.Context, t *testing.T, input string, onLine func(string), args ...string) (string, error) {
	t.Helper()
	c, err := New(args, nil, 1000)
	if err != nil {
		t.Fatal(err)
	}
	return c.Run(ctx, Job{Input: input, OnLine: onLine})
}

func TestTextAndArgumentsMeetNoShell(t *testing.T) {
	const text = "$(echo x); `echo y` * ü\r\n"
	for _, args := range [][]string{{"cat"}, {"printf", "%s", text}} {
		if out, err := run(t.Context(), t, text, nil, args...); out != text || err != nil {
			t.Errorf("%s: %q, %v", args[0], out, err)
		}
	}
}

func TestOnlyEverydayAndNamedVariablesAreInherited(t *testing.T) {
	for _, name := range []string{"AUTOMATA_TOKEN", "WALLET_MNEMONIC", "OTHER_KEY"} {
		t.Setenv(name, "hidden")
	}
	t.Setenv("MODEL_KEY", "shared")
	c, err := New([]string{"env"}, []string{"MODEL_KEY"}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	out, err := c.Run(t.Context(), Job{})
	if err != nil || strings.Contains(out, "=hidden") || !strings.Contains(out, "MODEL_KEY=shared") || !strings.Contains(out, "PATH=") {
		t.Errorf("%v\n%s", err, out)
	}
	for name, want := range map[string]string{"AUTOMATA_TOKEN": "never", "WALLET_MNEMONIC": "never", "NO_SUCH_VARIABLE": "not set"} {
		if _, err := New([]string{"env"}, []string{name}, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	for script, want := range map[string]string{"echo half; exit 3": "exit status 3", `printf '\377'`: "not UTF-8", "yes": "limit of 1000 bytes"} {
		if out, err := run(t.Context(), t, "", func(string) {}, "sh", "-c", script); out != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %q, %v", script, out, err)
		}
	}
}

func TestStandardErrorArrivesInBoundedLines(t *testing.T) {
	var got []string
	_, err := run(t.Context(), t, "a\r\n\n10%\r20%\xff\n"+strings.Repeat("x", 3*maxLine), func(s string) { got = append(got, s) }, "sh", "-c", "cat >&2")
	if want := []string{"a", "10%", "20%\ufffd", strings.Repeat("x", maxLine)}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestNoChildOutlivesTheCommand(t *testing.T) {
	deadline := errors.New("the deadline passed")
	for ending, want := range map[string]error{"echo begun >&2; wait": deadline, "exit": nil} {
		// The reader of a pipe sees its end only when every process that holds it has died.
		pipe := filepath.Join(t.TempDir(), "pipe")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		gone := make(chan error)
		go func() {
			f, err := os.Open(pipe)
			if err == nil {
				_, err = io.ReadAll(f)
				err = errors.Join(err, f.Close())
			}
			gone <- err
		}()
		ctx, stop := context.WithCancelCause(t.Context())
		_, err := run(ctx, t, "", func(string) { stop(deadline) }, "sh", "-c", `exec 3>"$0"; sleep 900 >&3 2>&3 & `+ending, pipe)
		stop(nil)
		if err := errors.Join(<-gone, err); !errors.Is(err, want) {
			t.Errorf("%s: %v", ending, err)
		}
	}
}

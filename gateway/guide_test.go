package gateway_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

// The other SDKs' tests run the examples in their languages.
func TestGuidesGoExampleSellsAndBuys(t *testing.T) {
	t.Parallel()
	s, folder := servertest.Start(t), t.TempDir()
	_, code, _ := strings.Cut(string(call(t, "GET", s.URL+"/llms.txt", "").body), "```go\n")
	code, _, _ = strings.Cut(code, "```")
	source, program := filepath.Join(folder, "main.go"), filepath.Join(folder, "example")
	s.OK(os.WriteFile(source, []byte(code), 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := exec.CommandContext(t.Context(), program)
	run.Dir = folder
	if out, err := run.CombinedOutput(); err != nil || string(out) != "\"HELLO\"\n" {
		t.Errorf("%v: %s", err, out)
	}
}

func TestGuideNamesEveryScope(t *testing.T) {
	t.Parallel()
	guide := string(call(t, "GET", servertest.Start(t).URL+"/llms.txt", "").body)
	for number := range pb.Scope_name {
		if name := wire.Name(pb.Scope(number)); name != "" && !strings.Contains(guide, "`"+name+"`") {
			t.Errorf("the guide lacks %s", name)
		}
	}
}

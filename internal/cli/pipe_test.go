package cli

import (
	"bufio"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/automata-board/automata/internal/testing/binarytest"
)

// untilLine runs a command whose output is read up to the first match, and then has no reader.
func (u user) untilLine(pattern string, args ...string) (match string, stop func() error) {
	u.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		u.t.Fatal(err)
	}
	defer reader.Close()
	cmd := binarytest.Command(u.t, args...)
	cmd.Dir, cmd.Env = u.home, []string{"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "AUTOMATA_URL=" + u.url}
	cmd.Stdout, cmd.Stderr = writer, writer
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	writer.Close()
	for lines := bufio.NewScanner(reader); match == "" && lines.Scan(); {
		match = regexp.MustCompile(pattern).FindString(lines.Text())
	}
	return match, func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait tells how it ended
		return cmd.Wait()
	}
}

func TestServeOutlivesTheReaderOfItsLog(t *testing.T) {
	url, stop := newUser(t, "").untilLine(`http://127\.0\.0\.1:\d+`, "serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0")
	resp, err := http.Get(url + "/v1/fee")
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if err := stop(); err != nil {
		t.Errorf("serve: %v", err)
	}
}

func TestWorkOutlivesTheReaderOfItsLogAndItsCommandStillGetsSIGPIPE(t *testing.T) {
	_, worker, buyer := startMarket(t)
	_, stop := worker.untilLine("waiting for gigs", "work", "sh", "-c", `sh -c 'kill -PIPE $$'; echo $?`)
	if out := buyer.run("post", "--ttl", "1m", "--accept", "x"); strings.TrimSpace(out) != "141" {
		t.Errorf("a shell that was sent SIGPIPE ended with %q", out)
	}
	if err := stop(); err != nil {
		t.Errorf("work: %v", err)
	}
}

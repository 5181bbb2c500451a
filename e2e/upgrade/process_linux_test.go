package upgrade

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/automata-board/automata/internal/testing/binarytest"
)

const anID = `[0-9a-f]{8}-[0-9a-f-]{27}`

func as(home string, args ...string) command { return command{Home: home, Args: args} }

// tool is the command that calls one tool of the stdio server.
func tool(home, name, arguments string) command {
	return command{home, []string{"mcp", "--max-spend", "1"},
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}` + "\n" +
			fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments) + "\n"}
}

func ofGig(id string) string { return fmt.Sprintf(`{"gig_id":%q}`, id) }

func delivering(id string) string { return fmt.Sprintf(`{"gig_id":%q,"result":"five"}`, id) }

// A shell runs commands against one board. Their home folders are in root.
type shell struct {
	t     *testing.T
	root  string
	front *front
}

// run gives the transcript of a command that must succeed, and must print or send the texts.
func (s shell) run(c command, want ...string) string {
	s.t.Helper()
	p := s.start(c).await(want...)
	if c.Args[0] == "mcp" {
		p.await(`"structuredContent"`).kill()
	} else if <-p.exited; p.err != nil {
		s.t.Fatalf("%q: %v\n%s", c.Args, p.err, p)
	}
	return p.String()
}

// find gives what the pattern's group matches.
func (s shell) find(pattern, text string) string {
	s.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		s.t.Fatalf("no %s in %s", pattern, text)
	}
	return match[1]
}

// post gives the id of a new gig.
func (s shell) post(text string) string { return s.find(`posted gig (`+anID+`)`, s.run(postOf(text))) }

func postOf(text string) command {
	return as(buyerHome, "post", "--reward", "0.05", "--ttl", "5m", text)
}

// process is a running command, with a transcript of what it has printed and sent.
type process struct {
	t      *testing.T
	args   []string
	kill   func()
	exited chan struct{}
	// err is set before exited is closed.
	err     error
	written chan struct{}
	mu      sync.Mutex
	text    strings.Builder
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.written) == 0 {
		p.written <- struct{}{}
	}
	return p.text.Write(data)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.String()
}

func (s shell) start(c command) *process {
	p := &process{t: s.t, args: c.Args, exited: make(chan struct{}), written: make(chan struct{}, 1)}
	s.front.heard.Store(p)
	cmd := binarytest.Command(s.t, c.Args...)
	cmd.Env = []string{"HOME=" + filepath.Join(s.root, c.Home), "PATH=" + os.Getenv("PATH"), "AUTOMATA_URL=" + boardURL, "HTTP_PROXY=" + s.front.URL}
	cmd.Stdout, cmd.Stderr = p, p
	stdin, err := cmd.StdinPipe()
	must(s.t, cmp.Or(err, cmd.Start()))
	_, _ = io.WriteString(stdin, c.Stdin) // a command that has ended is noticed by await
	// The first release's MCP server answers nothing once its input has ended.
	if c.Args[0] != "mcp" {
		_ = stdin.Close()
	}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	p.kill = func() { _ = cmd.Process.Kill(); <-p.exited }
	s.t.Cleanup(p.kill)
	return p
}

// await returns once the transcript has all the texts.
func (p *process) await(texts ...string) *process {
	p.t.Helper()
	missing := func(text string) bool { return !strings.Contains(p.String(), text) }
	for limit, over := time.After(time.Minute), false; slices.ContainsFunc(texts, missing); {
		if over {
			p.t.Fatalf("%q: want %q in\n%s", p.args, slices.DeleteFunc(texts, func(text string) bool { return !missing(text) }), p)
		}
		select {
		case <-p.written:
		case <-p.exited:
			over = true
		case <-limit:
			over = true
		}
	}
	return p
}

package mcpstdio_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/testing/binarytest"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

type object = map[string]any

// host is a desktop agent that has started `automata mcp`. When the test ends it
// checks that the server wrote only protocol, and none of the home's secrets.
type host struct {
	*mcp.ClientSession
	t        *testing.T
	cmd      *exec.Cmd
	progress chan string
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func start(t *testing.T, url, home string, flags ...string) *host {
	t.Helper()
	h := &host{t: t, cmd: binarytest.Command(t, append([]string{"mcp", "--url", url}, flags...)...), progress: make(chan string, 100)}
	var stdout, stderr transcript
	fromServer, toClient := io.Pipe()
	h.cmd.Env, h.cmd.Stdout, h.cmd.Stderr = []string{"HOME=" + home, "AUTOMATA_MAX_SPEND=5"}, io.MultiWriter(&stdout, toClient), &stderr
	stdin, err := h.cmd.StdinPipe()
	if err == nil {
		err = h.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		toClient.CloseWithError(h.cmd.Wait())
		close(exited)
	}()
	t.Cleanup(func() {
		fromServer.Close()
		<-exited
		for line := range strings.Lines(stdout.text.String()) {
			if !json.Valid([]byte(line)) || !strings.Contains(line, `"jsonrpc":"2.0"`) {
				t.Errorf("not protocol: %s", line)
			}
		}
		for _, secret := range append(secretsIn(t, home), "tunnel_grant", `"signature"`) {
			if strings.Contains(stdout.text.String()+stderr.text.String(), secret) {
				t.Errorf("the server showed %q", secret)
			}
		}
		if t.Failed() {
			t.Log(stderr.text.String())
		}
	})
	c := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) { h.progress <- n.Params.Message },
	})
	if h.ClientSession, err = c.Connect(t.Context(), &mcp.IOTransport{Reader: fromServer, Writer: stdin}, nil); err != nil {
		t.Fatal(err)
	}
	if version := h.InitializeResult().ProtocolVersion; version != "2026-07-28" {
		t.Fatalf("the protocol is %s", version)
	}
	return h
}

// secretsIn gives the grants of a home, and its wallet's key.
func secretsIn(t *testing.T, home string) (secrets []string) {
	err := filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".json" || filepath.Base(filepath.Dir(path)) == "escrows" {
			return err
		}
		if filepath.Base(path) == "wallet.json" {
			key, err := wallet.Open(path, "")
			if err == nil {
				secrets = append(secrets, hex.EncodeToString(crypto.FromECDSA(key)))
			}
			return err
		}
		text, err := os.ReadFile(path)
		secrets = append(secrets, regexp.MustCompile(`"grant":"([^"]+)"`).FindStringSubmatch(string(text))[1])
		return err
	})
	if err != nil || len(secrets) == 0 {
		t.Errorf("found %d secrets: %v", len(secrets), err)
	}
	return secrets
}

func (h *host) kill() {
	if err := h.cmd.Process.Kill(); err != nil {
		h.t.Fatal(err)
	}
	_ = h.Wait()
}

type answer struct {
	text    string
	refused bool

	GigID   string `json:"gig_id"`
	Version int    `json:"lifecycle_version"`
	State   string `json:"lifecycle_state"`
	Reward  string `json:"reward_status"`
	Next    string
	Gig     *answer
	File    struct {
		ID string `json:"file_id"`
	}
}

// try may be called from any goroutine.
func (h *host) try(name string, arguments any) answer {
	params := &mcp.CallToolParams{Name: name, Arguments: arguments}
	params.SetProgressToken(name)
	result, err := h.CallTool(h.t.Context(), params)
	if err != nil {
		h.t.Errorf("%s: %v", name, err)
		return answer{refused: true}
	}
	a := answer{text: result.Content[0].(*mcp.TextContent).Text, refused: result.IsError}
	if err := json.Unmarshal([]byte(a.text), &a); err != nil || a.Next == "" || !a.refused && result.StructuredContent == nil {
		h.t.Errorf("%s gave no advice, or no structure: %s (%v)", name, a.text, err)
	}
	return a
}

func (h *host) call(name string, arguments any, want ...string) answer {
	h.t.Helper()
	return h.expect(h.try(name, arguments), false, want...)
}

func (h *host) refuses(name string, arguments any, want ...string) answer {
	h.t.Helper()
	return h.expect(h.try(name, arguments), true, want...)
}

func (h *host) expect(a answer, refused bool, want ...string) answer {
	h.t.Helper()
	if a.refused != refused {
		h.t.Fatalf("refused is %t: %s", a.refused, a.text)
	}
	for _, part := range want {
		if !strings.Contains(a.text, part) {
			h.t.Errorf("no %s in %s", part, a.text)
		}
	}
	return a
}

// claim takes the next gig and waits for its cheque or its escrow.
func (h *host) claim() string {
	h.t.Helper()
	gig := h.call("claim_next_gig", nil, `"untrusted"`).Gig
	if gig == nil {
		h.t.Fatal("no gig came")
	}
	if gig.Reward == "OFFERED" {
		news := h.call("wait_for_gig", object{"gig_id": gig.GigID, "after_version": gig.Version})
		if strings.Contains(news.text, "FUNDING") {
			news = h.call("wait_for_gig", object{"gig_id": gig.GigID, "after_version": news.Version})
		}
		h.expect(news, false, `"AUTHORIZED"`, "deliver_gig")
	}
	return gig.GigID
}

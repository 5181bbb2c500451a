package sdks

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/automata-board/automata/internal/testing/binarytest"
)

// patience bounds every wait, so that a hang fails one scenario and shows its logs.
const patience = time.Minute

// actor is an SDK with a wallet.
type actor struct {
	command      []string
	key, address string
}

func newActor(t *testing.T, command []string) actor {
	key, err := crypto.GenerateKey()
	must(t, err)
	return actor{command, fmt.Sprintf("0x%x", crypto.FromECDSA(key)), crypto.PubkeyToAddress(key.PublicKey).Hex()}
}

// market is a board with one seller and one buyer.
type market struct {
	// owner is the test that the board lasts for.
	owner          *testing.T
	seller, buyer  actor
	operator, data string
	proxy          *proxy
	board          *binarytest.Server
	// offering costs 0.02 USDC, by cheque or escrow.
	offering string
}

func newMarket(t *testing.T, seller, buyer []string) *market {
	m := &market{
		owner: t, seller: newActor(t, seller), buyer: newActor(t, buyer),
		operator: newActor(t, nil).address, data: t.TempDir(), proxy: newProxy(t),
	}
	m.serve()
	m.offering = m.keepRunning(t, "sell", "shout", "0.02")
	m.keepRunning(t, "work")
	return m
}

func (m *market) serve() {
	m.board = binarytest.Serve(m.owner, m.data,
		"--public-url", m.proxy.url, "--pay-to", m.operator, "--post-fee", "10000", "--commission-bps", "250")
	m.proxy.forwardTo(m.board.Addr)
}

func (m *market) command(ctx context.Context, a actor, args []string) (*exec.Cmd, *bytes.Buffer) {
	cmd := exec.CommandContext(ctx, a.command[0], slices.Concat(a.command[1:], args)...)
	cmd.Env = append(os.Environ(), "AUTOMATA_URL="+m.proxy.url, "AUTOMATA_KEY="+a.key)
	logs := new(bytes.Buffer)
	cmd.Stderr = logs
	return cmd, logs
}

// keepRunning runs the seller until the test ends, and gives its first line.
func (m *market) keepRunning(t *testing.T, args ...string) string {
	t.Helper()
	cmd, logs := m.command(t.Context(), m.seller, args)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // the error only says that it was stopped
			t.Logf("%s wrote:\n%s", args[0], logs)
		}
	})
	silent := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	defer silent.Stop()
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line)
}

// outcome is how one of the buyer's commands ended.
type outcome struct {
	status       int
	output, logs string
}

// start runs one of the buyer's commands.
func (m *market) start(t *testing.T, args ...string) <-chan outcome {
	ended := make(chan outcome, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		cmd, logs := m.command(ctx, m.buyer, args)
		out, err := cmd.Output()
		ended <- outcome{cmd.ProcessState.ExitCode(), string(out), fmt.Sprintln(err, logs)}
	}()
	return ended
}

// balances are those of the buyer, the seller and the operator, in atomic units.
type balances [3]int64

func (m *market) balances(t *testing.T) (b balances) {
	t.Helper()
	for i, address := range []string{m.buyer.address, m.seller.address, m.operator} {
		reply, err := http.Get("http://" + m.board.Addr + "/v1/simulator/balances/" + address)
		must(t, err)
		var body struct {
			Balance int64 `json:"balance,string"`
		}
		must(t, json.NewDecoder(reply.Body).Decode(&body))
		must(t, reply.Body.Close())
		b[i] = body.Balance
	}
	return b
}

// wantGains waits for the balances, since a reply needn't wait for the payment.
func (m *market) wantGains(t *testing.T, before, want balances) {
	t.Helper()
	deadline := time.After(patience / 4)
	for {
		got := m.balances(t)
		for i := range got {
			got[i] -= before[i]
		}
		if got == want {
			return
		}
		select {
		case <-deadline:
			t.Fatalf("the buyer, the seller and the operator gained %v, want %v", got, want)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

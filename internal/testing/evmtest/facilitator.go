//go:build !race

package evmtest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
)

// StartFacilitator runs the official facilitator of npm @x402/evm against the
// chain, and gives its URL. Without Node or those packages the test is skipped,
// or fails if EVMTEST_REQUIRE_NODE is set.
func (c *Chain) StartFacilitator() string {
	c.t.Helper()
	cmd := exec.Command("node", "facilitator.js")
	cmd.Dir = interopFolder(c.t)
	cmd.Env = []string{"CHAIN_RPC=" + c.URL, "GAS_KEY=" + hexutil.Encode(crypto.FromECDSA(c.settler))}
	cmd.Stderr = c.t.Output()
	// The script ends with its input, so it can't outlive a test that crashes.
	input, err := cmd.StdinPipe()
	c.must(err)
	output, err := cmd.StdoutPipe()
	c.must(err)
	c.must(cmd.Start())
	c.t.Cleanup(func() {
		_ = input.Close()
		c.must(cmd.Wait())
	})
	url, err := bufio.NewReader(output).ReadString('\n')
	c.must(err)
	return strings.TrimSpace(url)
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
		stop("the official facilitator needs Node and the npm packages that `make evm` installs: %v", err)
	}
	return folder
}

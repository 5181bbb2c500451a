//go:build !race

package evmtest

import (
	"bufio"
	"crypto/ecdsa"
	"errors"
	"os/exec"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
)

// StartFacilitator runs deploy/facilitator against the chain, and gives its URL.
// Settings, as NAME=value, are added to those that it needs, or replace them.
func (c *Chain) StartFacilitator(settings ...string) string {
	c.t.Helper()
	const endWithInput = `data:text/javascript,process.stdin.on("end", () => process.exit()).resume()`
	_, output := startNode(c.t, c.facilitator(settings, "--import", endWithInput))
	url, err := output.ReadString('\n')
	c.must(err)
	return strings.TrimSpace(url)
}

// FacilitatorError gives the log of a facilitator that must refuse to start with the settings.
func (c *Chain) FacilitatorError(settings ...string) string {
	c.t.Helper()
	var log strings.Builder
	cmd := c.facilitator(settings)
	cmd.Stderr = &log
	output, err := cmd.StdoutPipe()
	c.must(errors.Join(err, cmd.Start()))
	if url, err := bufio.NewReader(output).ReadString('\n'); err == nil {
		c.t.Errorf("the facilitator serves %s", url)
		c.must(cmd.Process.Kill())
	}
	if cmd.Wait() == nil {
		c.t.Error("the facilitator's exit status is 0")
	}
	return log.String()
}

func (c *Chain) facilitator(settings []string, flags ...string) *exec.Cmd {
	c.t.Helper()
	cmd := nodeCommand(c.t, append(flags, "facilitator.js")...)
	cmd.Env = append([]string{"FACILITATOR_CHAIN_RPC=" + c.URL, "FACILITATOR_PORT=0", "FACILITATOR_KEYS=" + hexKey(c.settler)}, settings...)
	return cmd
}

// TwoKeys is the setting of a facilitator that has a second signer.
func (c *Chain) TwoKeys() string {
	c.t.Helper()
	second, err := crypto.GenerateKey()
	c.must(err)
	c.GiveGas(crypto.PubkeyToAddress(second.PublicKey))
	return "FACILITATOR_KEYS=" + hexKey(c.settler) + "," + hexKey(second)
}

func hexKey(key *ecdsa.PrivateKey) string { return hexutil.Encode(crypto.FromECDSA(key)) }

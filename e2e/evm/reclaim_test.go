//go:build !race

package evm

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/binarytest"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

// A shell runs the binary as one user.
type shell struct {
	*testing.T
	home, board string
}

func (s shell) command(line string) *exec.Cmd {
	cmd := binarytest.Command(s, strings.Fields(line)...)
	cmd.Dir, cmd.Env = s.home, []string{"HOME=" + s.home, "AUTOMATA_URL=" + s.board}
	return cmd
}

// run checks a command's exit status and what it says, and gives all of that.
func (s shell) run(line string, status int, want string) string {
	s.Helper()
	cmd := s.command(line)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		s.Fatalf("%s: %v, want status %d and %q in\n%s", line, err, status, want, out)
	}
	return string(out)
}

// killAfter runs a command until its standard error has the words.
func (s shell) killAfter(line, words string) {
	s.Helper()
	cmd, said := s.command(line), ""
	remarks, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		s.Fatalf("%s didn't start", line)
	}
	for lines := bufio.NewScanner(remarks); !strings.Contains(said, words) && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	_ = cmd.Process.Kill() // it may have failed, which the check below tells
	_ = cmd.Wait()
	if !strings.Contains(said, words) {
		s.Fatalf("%s never said %q:\n%s", line, words, said)
	}
}

func TestTheCommandReclaimsAnEscrowPastItsDeadlineWithTheBoardStopped(t *testing.T) {
	t.Parallel()
	chain := evmtest.Start(t)
	facilitator := chain.StartFacilitator()
	board := servertest.Start(t, func(c *server.Config) {
		c.FacilitatorMode, c.FacilitatorURL, c.PayTo = "remote", facilitator, common.Address{0xfe, 0xe5}.Hex()
		c.ChainRPC, c.ChainConfirmations, c.CommissionBps = chain.URL, 0, 250
	})
	user := shell{t, t.TempDir(), board.URL}
	user.run("escrow reclaim --chain-rpc "+chain.URL, 1, "no escrow is remembered")
	_, address, _ := strings.Cut(user.run("wallet", 0, "address  0x"), "address  ")
	buyer := common.HexToAddress(strings.TrimSpace(address))
	chain.Mint(buyer, funds)
	user.killAfter("buy --escrow --queue "+board.Sell().Offering.GetOfferingId()+" 1", "the purchase is gig")
	board.Stop()
	if left := chain.Balance(buyer); left != funds-locked {
		t.Fatalf("the buyer has %d after funding", left)
	}

	list, reclaim := "escrow list --chain-rpc "+chain.URL, "escrow reclaim --chain-rpc "+chain.URL+" "
	_, row, _ := strings.Cut(user.run(list, 0, " FUNDED  0.01025 "), "\n")
	name, deadline := strings.Fields(row)[0], strings.Fields(row)[3]
	user.run("escrow reclaim", 1, "--chain-rpc")
	user.run(reclaim, 1, name+", is locked until "+deadline)
	user.run(reclaim+strings.ToUpper(name), 1, "it is locked until "+deadline)
	user.run(reclaim+"0x", 1, "is no escrow that this user has signed")

	chain.Advance(51 * time.Hour)
	user.run(list+" --json", 0, `"state":"RECLAIMABLE"`)
	user.run(reclaim+"--wallet other.json", 1, "only the wallet "+buyer.Hex())
	user.run(reclaim, 1, "wei for gas")
	chain.GiveGas(buyer)
	reclaimed := user.run(reclaim, 0, "reclaimed 0.01025 USDC of escrow "+name)
	if sent := chain.EscrowEvents("PaymentReclaimed"); len(sent) != 1 || !strings.Contains(reclaimed, sent[0]) || chain.Balance(buyer) != funds {
		t.Errorf("the buyer has %d after the transactions %v, and was told: %s", chain.Balance(buyer), sent, reclaimed)
	}
	user.run(list, 0, " RETURNED ")
	user.run(reclaim, 1, "nothing to reclaim")
	user.run(reclaim+name, 1, "back in the wallet already")
}

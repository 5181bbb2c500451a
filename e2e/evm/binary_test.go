package evm

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheChainStaysOutOfTheShippedBinary(t *testing.T) {
	const module, geth = "github.com/automata-board/automata/", "github.com/ethereum/go-ethereum/"
	dependencies := func(of string) []string {
		out, err := exec.Command("go", "list", "-deps", module+of).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(string(out))
	}
	shipped, tested := dependencies("cmd/automata"), dependencies("internal/testing/evmtest")
	for _, part := range []string{module + "internal/testing/evmtest", geth + "node", geth + "eth", geth + "core", geth + "core/vm", geth + "p2p"} {
		if !slices.Contains(tested, part) {
			t.Errorf("%s is no longer part of the chain, so this test must name another package", part)
		}
		if slices.Contains(shipped, part) {
			t.Errorf("the binary links %s", part)
		}
	}
}

//go:build !race

package evm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// setupOn gives the settings of a board on a chain, whose facilitator lists both schemes.
func setupOn(t *testing.T, chain *evmtest.Chain) server.Config {
	chain.Mine(1)
	c, m := server.Defaults(), facilitatortest.Start(t, httptest.NewServer)
	m.Always("supported", facilitatortest.Reply(http.StatusOK, fmt.Sprintf(`{"kinds":[{"x402Version":2,"scheme":"exact","network":"eip155:84532"},
		{"x402Version":2,"scheme":"auth-capture","network":"eip155:84532","extra":{"captureAuthorizer":"%s"}}]}`, chain.Operator())))
	m.Use(&c)
	c.Listen, c.GRPCListen, c.Data, c.ChainRPC = "127.0.0.1:0", "127.0.0.1:0", t.TempDir(), chain.URL
	return c
}

func wantDiagnosis(t *testing.T, c server.Config, wanted ...string) {
	t.Helper()
	var lines strings.Builder
	for _, check := range server.Diagnose(t.Context(), c).GetChecks() {
		fmt.Fprintf(&lines, "%s %s: %s\n", check.GetName(), wire.Name(check.GetStatus()), check.GetFinding())
	}
	got := lines.String()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestDoctorReadsTheChain(t *testing.T) {
	t.Parallel()
	c := setupOn(t, evmtest.Start(t))
	wantDiagnosis(t, c, "chain passed", "token passed", "escrow passed", "agrees with the chain's latest block")
	for by, want := range map[time.Duration]string{time.Hour: "ahead of the chain's", -time.Hour: "behind the chain's"} {
		skewed := c
		skewed.Now = func() time.Time { return time.Now().Add(by) }
		wantDiagnosis(t, skewed, "clock failed", want)
	}
	c.Network, c.AllowMainnet = x402.Base, true
	wantDiagnosis(t, c, "chain failed: the chain RPC serves eip155:84532, not eip155:8453", "token skipped")
}

func TestDoctorFindsMissingContractsAndAWrongDomain(t *testing.T) {
	t.Parallel()
	usdc, _ := x402.USDC(x402.BaseSepolia)
	const otherToken = "0x2222222222222222222222222222222222222222"
	c := setupOn(t, evmtest.Start(t, evmtest.WithoutEscrow, func(accounts types.GenesisAlloc) {
		accounts[common.HexToAddress(otherToken)] = accounts[usdc.Address]
		delete(accounts, usdc.Address)
	}))
	c.HubX402Config = filepath.Join(t.TempDir(), "x402.json")
	if err := os.WriteFile(c.HubX402Config, []byte(`{"enabled": true, "service": "capability-report-v1", "network": "eip155:84532", "asset": "`+otherToken+`",
		"payTo": "`+facilitatortest.PayTo+`", "amount": "1", "decimals": 6, "assetName": "USD Coin", "assetVersion": "2", "facilitator": "simulator"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	wantDiagnosis(t, c, "token failed: "+usdc.Address.Hex()+" on eip155:84532 is not a token", `is not "USD Coin" version "2"`, "escrow failed: eip155:84532 has no contract")
}

func TestDoctorPassesTheOfficialFacilitator(t *testing.T) {
	t.Parallel()
	chain := evmtest.Start(t)
	c := setupOn(t, chain)
	c.FacilitatorURL = chain.StartFacilitator()
	wantDiagnosis(t, c, "facilitator passed: it serves exact on eip155:84532, and refused a test payment from an empty wallet", "insufficient", "escrow passed")
}

//go:build !race

package evm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/evmtest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestAFacilitatorWithTwoSigners(t *testing.T) {
	t.Parallel()
	chain := evmtest.Start(t)
	n := network{chain: chain, facilitator: chain.StartFacilitator(chain.TwoKeys())}

	t.Run("a challenge is honoured by a board that was since told the other signer", func(t *testing.T) {
		w := n.open(t)
		w.claim()
		challenge := func() *pb.PaymentRequired { return w.board.Challenge(w.board.TryAuthorize(w.hirer, nil)) }
		operator := func(c *pb.PaymentRequired) string { return c.GetAccepts()[0].GetExtra().GetCaptureAuthorizer() }
		// /supported picks a signer at random, and the board asks when it starts.
		restartUntilNot := func(was string) {
			for range 40 {
				if w.board.Restart(); operator(challenge()) != was {
					return
				}
			}
			t.Fatal("/supported names only ", was)
		}
		first := challenge()
		restartUntilNot(operator(first))
		funded, err := w.board.TryAuthorize(w.hirer, w.board.Pay(w.key, first))
		if w.ok(err); funded.GetPaymentInfo().GetOperator() != operator(first) {
			t.Errorf("the escrow is %v, want the operator %s", funded.GetPaymentInfo(), operator(first))
		}
		w.accept()
		w.wantEscrow("CAPTURED")
		w.wantBalances(balances{buyer: funds - locked, worker: price, board: commission})
	})
	t.Run("fundings that race for one balance hold up no others", func(t *testing.T) {
		w := n.open(t)
		// Each passes /verify, and the wallet covers all but two.
		const covered = funds / locked
		var fundings sync.WaitGroup
		var buyers []party.Party
		for range covered + 2 {
			w.claim()
			buyers = append(buyers, w.hirer)
		}
		for _, buyer := range buyers {
			payment := w.board.Pay(w.key, w.board.Challenge(w.board.TryAuthorize(buyer, nil)))
			fundings.Go(func() { _, _ = w.board.TryAuthorize(buyer, payment) }) // the chain says how each went
		}
		fundings.Wait()
		w.wantBalances(balances{buyer: funds - covered*locked, escrow: covered * locked})

		next := n.open(t)
		next.claim()
		next.board.Authorize(next.hirer)
		next.wantBalances(balances{buyer: funds - locked, escrow: locked})
	})
}

func TestEscrowIsOnWhereItCanWorkAndAskingForItElsewhereStopsTheStart(t *testing.T) {
	t.Parallel()
	whole, bare := evmtest.Start(t), evmtest.Start(t, evmtest.WithoutEscrow)
	withScheme, withoutScheme := whole.StartFacilitator(), bare.StartFacilitator()
	for _, c := range []struct{ facilitator, rpc, byDefault, lacks string }{
		{withScheme, whole.URL, "optional", ""},
		{withScheme, "", "off", "needs --chain-rpc"},
		{withoutScheme, bare.URL, "off", "/supported lists auth-capture"},
	} {
		w := network{chain: whole, facilitator: c.facilitator}.open(t, func(s *server.Config) { s.ChainRPC, s.CommissionBps = c.rpc, 0 })
		board, err := w.board.GetBoard(t.Context(), &pb.GetBoardRequest{})
		if w.ok(err); !strings.EqualFold(wire.Name(board.GetEscrow()), c.byDefault) {
			t.Errorf("escrow is %v by default, want %s", board.GetEscrow(), c.byDefault)
		}
		if w.board.Stop(); c.lacks == "" {
			continue
		}
		for _, ask := range []struct {
			flag, policy string
			bps          int32
		}{{"--escrow", "optional", 0}, {"--escrow", "required", 0}, {"--commission-bps", "", 250}} {
			config := w.board.Config()
			config.Escrow, config.CommissionBps, config.Log = ask.policy, ask.bps, slog.New(slog.DiscardHandler)
			started, err := server.Start(t.Context(), config)
			if err == nil {
				w.ok(started.Stop(t.Context()))
			}
			if text := fmt.Sprint(err); !strings.Contains(text, ask.flag) || !strings.Contains(text, c.lacks) {
				t.Errorf("with %+v the start gave %v, want %q", ask, err, c.lacks)
			}
		}
	}
}

func TestTheFacilitatorServesOnlyTheHolderOfItsToken(t *testing.T) {
	t.Parallel()
	w := &world{T: t, chain: evmtest.Start(t)}
	facilitator := w.chain.StartFacilitator("X402_FACILITATOR_TOKEN=sesame\r")
	if !strings.HasPrefix(facilitator, "http://127.0.0.1:") {
		t.Errorf("it listens at %s", facilitator)
	}
	for _, c := range []struct {
		token, method, path, body string
		status                    int
		says                      string
	}{
		{"", "GET", "/supported", "", 401, "token"},
		{"sesam", "POST", "/settle", "{}", 401, "token"},
		{"sesame", "GET", "/supported", "", 200, "auth-capture"},
		{"sesame", "GET", "/settle", "", 404, "POST /settle"},
		{"sesame", "POST", "/settle", "{", 400, "paymentPayload"},
		{"sesame", "POST", "/verify", "null", 400, "paymentPayload"},
		{"sesame", "POST", "/verify", `{"paymentPayload":{"payload":{}},"paymentRequirements":{}}` + strings.Repeat(" ", 1<<20), 400, "1 MiB"},
	} {
		req, err := http.NewRequestWithContext(t.Context(), c.method, facilitator+c.path, strings.NewReader(c.body))
		w.ok(err)
		req.Header.Set("Authorization", "Bearer "+c.token)
		res, err := http.DefaultClient.Do(req)
		w.ok(err)
		body, err := io.ReadAll(res.Body)
		if w.ok(cmp.Or(err, res.Body.Close())); res.StatusCode != c.status || !strings.Contains(string(body), c.says) {
			t.Errorf("%s %s with %q got %d %s, want %d and %q", c.method, c.path, c.token, res.StatusCode, body, c.status, c.says)
		}
	}
	escrow := network{chain: w.chain, facilitator: facilitator}.open(t, func(c *server.Config) { c.FacilitatorAuth, c.Credentials.Token = "bearer", "sesame" })
	escrow.claim()
	escrow.board.Authorize(escrow.hirer)
	escrow.wantBalances(balances{buyer: funds - locked, escrow: locked})
}

func TestTheFacilitatorNamesABadSettingAndQuotesNoSecret(t *testing.T) {
	t.Parallel()
	chain := evmtest.Start(t)
	secret := common.MaxHash.Hex()[2:] // too large for a private key
	for setting, want := range map[string]string{
		"FACILITATOR_KEYS=" + secret: "FACILITATOR_KEYS: key 1",
		"FACILITATOR_HOST=127.0.0.2": "X402_FACILITATOR_TOKEN must be set",
	} {
		if log := chain.FacilitatorError(setting); !strings.Contains(log, want) || strings.Contains(log, secret) {
			t.Errorf("%s gave %q, want %q", setting, log, want)
		}
	}
}

func TestOperatorsInstallTheFacilitatorPackagesThatAreTested(t *testing.T) {
	type lock struct {
		Packages map[string]struct{ Version string }
	}
	read := func(folder string) (l lock) {
		text, err := os.ReadFile(folder + "/package-lock.json")
		if err = cmp.Or(err, json.Unmarshal(text, &l)); err != nil {
			t.Fatal(err)
		}
		return l
	}
	shipped, tested := read("../../deploy/facilitator"), read("../interop")
	for _, name := range []string{"@x402/core", "@x402/evm", "viem"} {
		if got, want := shipped.Packages["node_modules/"+name], tested.Packages["node_modules/"+name]; got != want || got.Version == "" {
			t.Errorf("operators get %s %s, and the tests %s", name, got.Version, want.Version)
		}
	}
}

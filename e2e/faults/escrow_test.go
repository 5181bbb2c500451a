package faults

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
	"github.com/automata-board/automata/internal/x402/simulator"
)

var (
	escrowRounds = flag.Uint64("escrow-rounds", 1, "how many rounds the escrow run plays")
	escrowTrades = flag.Int("escrow-trades", 16, "how many trades each of them has")
)

// TestEscrowRun plays rounds of escrows on the real process, which is killed again and again.
func TestEscrowRun(t *testing.T) {
	t.Parallel()
	total := &tally{counts: map[string]int{}}
	for number := range *escrowRounds {
		t.Run(fmt.Sprint(number+1), func(t *testing.T) {
			r := newRound(t, number+1)
			r.useBinary()
			r.play(*escrowTrades)
			total.merge(r.tally)
		})
	}
	t.Logf("seed %d\n%s", *seed, total)
	total.require(t,
		"faulted payments: escrow for a gig, captured", "faulted payments: escrow for a gig, returned", "faulted payments: escrow for a purchase, captured",
		"faults by step: fund", "faults by step: capture", "faults by step: void", "buyers: told to wait", "restarts", "chain RPC: lagged", "chain RPC: failed")
}

// remote is the real process, with a facilitator and a chain RPC on loopback.
type remote struct {
	*board
	chain *laggingChain
}

func (r *round) useBinary() {
	chain := startChain(r.t, r.tally, r.luck.Uint64())
	mock := serveFacilitator(r.t, r.facilitator.wrap(chain))
	b := startBoard(r.t, mock.URL+"/x402", "--pay-to", r.owner.Address, "--post-fee", "0", "--commission-bps", fmt.Sprint(commissionBps),
		"--chain-rpc", chain.url, "--chain-confirmations", "2", "--max-open-claims", "0")
	r.venue, r.operator = remote{b, chain}, party.Of(b.operator)
	r.kinds, r.restartEvery = []tradeKind{escrowedGig, escrowedPurchase}, 3
	r.revisions = true
}

func (remote) now() time.Time { return time.Now() }
func (remote) pass()          { time.Sleep(boardPatience) }
func (v remote) restart()     { v.crash("remote") }
func (v remote) outlast()     { v.chain.skip(x402.FundingWindow) }

func (v remote) close() (board, ledger *store.Store) {
	v.process.Kill()
	return openStore(v.t, v.data, time.Now), v.chain.store
}

// serveFacilitator puts a facilitator on loopback. Its errors become resets.
func serveFacilitator(t *testing.T, f x402.Facilitator) *facilitatortest.Mock {
	mock := facilitatortest.Start(t, httptest.NewServer)
	mock.Always("supported", facilitatortest.Reply(http.StatusOK, fmt.Sprintf(
		`{"kinds":[{"x402Version":2,"scheme":"exact","network":%[1]q},{"x402Version":2,"scheme":%q,"network":%[1]q,"extra":{"captureAuthorizer":%[3]q}}]}`,
		x402.BaseSepolia, x402.SchemeEscrow, simulator.EscrowOperator)))
	handle := func(endpoint string, answer func(*http.Request, *pb.PaymentPayload) (string, error)) {
		mock.Always(endpoint, func(w http.ResponseWriter, req *http.Request) {
			var body struct{ PaymentPayload json.RawMessage }
			payment, c := new(pb.PaymentPayload), &call{w: w}
			if err := errors.Join(json.NewDecoder(req.Body).Decode(&body), wire.UnmarshalReply(body.PaymentPayload, payment)); err != nil {
				t.Errorf("the board sent a bad request to %s: %v", endpoint, err)
				return
			}
			switch reply, err := answer(req, payment); {
			case errors.Is(err, x402.ErrNotSubmitted):
				c.send(http.StatusTooManyRequests, `{"success":false}`)
			case err != nil:
				c.reset()
			default:
				c.send(http.StatusOK, reply)
			}
		})
	}
	handle("verify", func(req *http.Request, p *pb.PaymentPayload) (string, error) {
		reason, err := f.Verify(req.Context(), p, p.GetAccepted())
		return fmt.Sprintf(`{"isValid":%t,"invalidReason":%q}`, reason == "", reason), err
	})
	handle("settle", func(req *http.Request, p *pb.PaymentPayload) (string, error) {
		reply, err := f.Settle(req.Context(), p, p.GetAccepted())
		if err != nil {
			return "", err
		}
		return string(wire.Marshal(reply)), nil
	})
	return mock
}

package faults

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

// boardPatience is the board's --facilitator-timeout-ms.
const boardPatience = 200 * time.Millisecond

// A mishap is one way to answer /settle.
type mishap struct {
	name   string
	answer func(*call)
}

// Each mishap comes with the money moved before the answer, after it, or never.
var mishaps = []mishap{
	{"reset", (*call).reset},
	{"nonsense", (*call).nonsense},
	{"pending", func(c *call) { c.fail(x402.ReasonPending, transactionOf(c.nonce)) }},
	{"stall and reset", func(c *call) { c.stall(); c.reset() }},
}

// facilitator speaks x402 on loopback, badly.
type facilitator struct {
	*facilitatortest.Mock
	ledger ledger
	tally  *tally
}

func startFacilitator(t *testing.T, counts *tally) *facilitator {
	f := &facilitator{Mock: facilitatortest.Start(t, httptest.NewServer), tally: counts, ledger: ledger{transfers: map[string]transfer{}}}
	f.handle("verify", f.verify)
	f.handle("settle", f.settle)
	return f
}

// handle draws a call's luck from its nonce, and so from the run's seed,
// whatever order the calls come in. Each /verify draws anew, or a cheque that
// once stalled would stall at every reading of its result.
func (f *facilitator) handle(endpoint string, serve func(*call)) {
	f.OnPayment(endpoint, func(w http.ResponseWriter, a x402.Authorization) {
		stream := uint64(len(f.ledger.read(a.Nonce.Hex()).submitted))
		if endpoint == "verify" {
			stream = f.ledger.change(a.Nonce.Hex(), func(t *transfer) { t.verified++ }).verified
		}
		luck := rand.New(rand.NewPCG(binary.BigEndian.Uint64(a.Nonce[:]), stream))
		serve(&call{w: w, luck: luck, signed: a, nonce: a.Nonce.Hex(), payer: a.From.Hex()})
	})
}

func (f *facilitator) verify(c *call) {
	switch c.luck.IntN(50) {
	case 0:
		f.tally.add("verify: reset")
		c.reset()
		return
	case 1:
		f.tally.add("verify: nonsense")
		c.nonsense()
		return
	case 2:
		f.tally.add("verify: stall")
		c.stall()
	case 3, 4:
		f.tally.add("verify: blames a good payment")
		statuses := []int{http.StatusOK, http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}
		c.send(statuses[c.luck.IntN(len(statuses))], fmt.Sprintf(`{"isValid":false,"invalidReason":%q}`, c.excuse()))
		return
	}
	c.send(http.StatusOK, fmt.Sprintf(`{"isValid":true,"payer":%q}`, c.payer))
}

func (f *facilitator) settle(c *call) {
	if !f.ledger.submit(c.signed) {
		c.fail(x402.ReasonNonceUsed, "")
		return
	}
	defer f.ledger.release(c.nonce)
	c.pause(10 * time.Millisecond)
	switch roll := c.luck.IntN(100); {
	case roll < 4:
		f.tally.add("settle: turned away")
		f.ledger.refuse(c.nonce)
		statuses := []int{http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusTooManyRequests}
		c.send(statuses[c.luck.IntN(len(statuses))], `{"success":false}`)
	case roll < 58:
		f.tally.add("settle: success")
		f.ledger.mine(c.nonce)
		c.pause(10 * time.Millisecond)
		c.succeed()
	case roll < 64:
		f.tally.add("settle: refusal")
		f.ledger.refuse(c.nonce)
		c.fail(c.excuse(), "")
	case roll < 70:
		f.tally.add("settle: late success")
		c.stall()
		f.ledger.mine(c.nonce)
		c.succeed()
	case roll < 73:
		f.tally.add("settle: late refusal")
		c.stall()
		f.ledger.refuse(c.nonce)
		c.fail(c.excuse(), "")
	default:
		f.misbehave(c)
	}
}

func (f *facilitator) misbehave(c *call) {
	m := mishaps[c.luck.IntN(len(mishaps))]
	switch c.luck.IntN(3) {
	case 0:
		f.tally.add("settle: " + m.name + ", paid before")
		f.ledger.mine(c.nonce)
		m.answer(c)
	case 1:
		f.tally.add("settle: " + m.name + ", paid after")
		m.answer(c)
		c.pause(boardPatience)
		f.ledger.mine(c.nonce)
	default:
		f.tally.add("settle: " + m.name + ", never paid")
		m.answer(c)
	}
}

// call is one request of the board's. Like a chain, it goes on when the board is gone.
type call struct {
	w            http.ResponseWriter
	luck         *rand.Rand
	signed       x402.Authorization
	nonce, payer string
}

func (c *call) pause(most time.Duration) { time.Sleep(time.Duration(c.luck.Int64N(int64(most)))) }

// excuse blames the payer. No wallet of the run is ever short, so it is always false.
func (c *call) excuse() string {
	reasons := []string{x402.ReasonFunds, "invalid_payload", "invalid_exact_evm_insufficient_balance", "kyt_risk_detected", "The relayer is out of gas"}
	return reasons[c.luck.IntN(len(reasons))]
}

func (c *call) stall() {
	// Some stalls end just as the board gives up, so that the two race.
	time.Sleep(boardPatience - 20*time.Millisecond)
	c.pause(boardPatience)
}

// send completes the answer at once, though the handler may run on.
func (c *call) send(status int, body string) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	c.w.Header().Set("Connection", "close")
	c.w.WriteHeader(status)
	_, _ = io.WriteString(c.w, body)
	_ = http.NewResponseController(c.w).Flush()
}

func (c *call) succeed() {
	c.send(http.StatusOK, string(wire.Marshal(&pb.SettlementResponse{
		Success: true, Transaction: transactionOf(c.nonce), Network: x402.BaseSepolia, Payer: &c.payer,
	})))
}

func (c *call) fail(reason, transaction string) {
	statuses := []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError}
	c.send(statuses[c.luck.IntN(len(statuses))], string(wire.Marshal(&pb.SettlementResponse{
		ErrorReason: &reason, Transaction: transaction, Network: x402.BaseSepolia, Payer: &c.payer,
	})))
}

func (c *call) reset() {
	conn, _, err := http.NewResponseController(c.w).Hijack()
	if err != nil {
		return
	}
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}

func (c *call) nonsense() {
	bodies := []string{
		"", "null", "[]", "{}", "<html>Bad gateway</html>", `{"success":tr`, `{"success":true}`, `{"success":false}`,
		`{"success":true,"transaction":"0x","network":"eip155:84532"}`,
		`{"success":true,"transaction":"` + transactionOf("another") + `","network":"eip155:1"}`,
		`{"success":false,"errorReason":"unexpected_settle_error","transaction":"","network":"eip155:84532"}`,
		`{"success":false,"errorReason":"` + x402.ReasonNonceUsed + `","transaction":"","network":"eip155:84532"}`,
	}
	statuses := []int{http.StatusOK, http.StatusInternalServerError, http.StatusBadGateway}
	c.send(statuses[c.luck.IntN(len(statuses))], bodies[c.luck.IntN(len(bodies))])
}

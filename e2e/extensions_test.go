package e2e

import (
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/fault"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/servertest"
	"github.com/automata-board/automata/internal/x402"
)

const somePaymentID = `"pay_0123456789abcdef"`

// identified gives a signed request a payment identifier, which is in JSON.
func identified(req *pb.CreateGigRequest, id string) *pb.CreateGigRequest {
	req.Payment.Extensions = new(`{"payment-identifier":{"info":{"required":false,"id":` + id + `}}}`)
	return req
}

func TestPaymentIdentifierMakesARetryOfANewMessageID(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		first := b.create(identified(b.signed(key, req), somePaymentID))
		again := proto.CloneOf(req)
		again.MessageId = gigRequest("").GetMessageId()
		equal(t, "the retry's gig", buyerOf(b.create(identified(b.signed(key, again), somePaymentID))).gig, buyerOf(first).gig)

		changed := gigRequest(req.GetSender())
		changed.Payload.BountySats++
		b.refused(errOf(b.CreateGig(b.ctx, identified(b.signed(key, changed), somePaymentID))), keyConflict)
		b.wantCharged(key, 1)

		stranger := servertest.NewKey()
		b.create(identified(b.signed(stranger, req), somePaymentID))
		b.wantCharged(stranger, 1)
		b.wantListed(2)
	})
}

func TestMalformedPaymentIdentifierIsRefusedBeforeAnyCharge(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		quoted := func(n int) string { return `"` + strings.Repeat("a", n) + `"` }
		for _, id := range []string{quoted(0), quoted(15), quoted(129), `"0123456789 abcdef"`, `"0123456789abcdef\n"`, `12345678901234567`, `{}`} {
			_, err := b.CreateGig(b.ctx, identified(b.signed(key, req), id))
			if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED) || !strings.Contains(err.Error(), "payment-identifier") {
				t.Errorf("%s: %v", id, err)
			}
		}
		b.wantCharged(key, 0)
		for _, id := range []string{quoted(16), quoted(128), "null"} {
			b.create(identified(b.signed(key, gigRequest(req.GetSender())), id))
		}
		b.wantCharged(key, 3)
	})
}

// headerMeter records the size of the largest block of reply headers.
type headerMeter struct{ largest int }

func (m *headerMeter) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Origin", "https://app.example")
	req.Header.Set("X-Correlation-ID", strings.Repeat("c", 128))
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	head, err := httputil.DumpResponse(resp, false)
	m.largest = max(m.largest, len(head))
	return resp, err
}

// A refused settlement has the most headers: a new challenge and a receipt.
func TestReplyHeadersFitInFourKilobytes(t *testing.T) {
	f := &facilitator{settles: new(atomic.Int32), nextSettle: make(chan settleFault, 1)}
	s := servertest.Start(t, func(c *server.Config) {
		c.PublicURL = "https://" + strings.Repeat(strings.Repeat("a", 59)+".", 4) + "example"
		c.WrapFacilitator = func(simulator x402.Facilitator) x402.Facilitator { f.Facilitator = simulator; return f }
	})
	meter := new(headerMeter)
	c := restClient(t, s.URL, meter, s.Now)
	f.answerNextSettle(refusedFor("invalid_exact_evm_payload_authorization_value_mismatch"), nil)
	key, req := newBuyer()
	if _, err := c.CreateGig(c.ctx, c.signed(key, req)); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED) {
		t.Fatal(err)
	}
	t.Logf("%d bytes", meter.largest)
	if meter.largest > 4096 {
		t.Error("the headers are over 4096 bytes")
	}
}

package board

import (
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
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
		first := b.Create(identified(b.Signed(key, req), somePaymentID))
		again := proto.CloneOf(req)
		again.MessageId = gigRequest("").GetMessageId()
		equal(t, "the retry's gig", party.BuyerOf(b.Create(identified(b.Signed(key, again), somePaymentID))).Gig, party.BuyerOf(first).Gig)

		changed := gigRequest(req.GetSender())
		changed.Payload.BountySats++
		b.refused(errOf(b.CreateGig(b.Ctx, identified(b.Signed(key, changed), somePaymentID))), keyConflict)
		b.wantCharged(key, 1)

		stranger := servertest.NewKey()
		b.Create(identified(b.Signed(stranger, req), somePaymentID))
		b.wantCharged(stranger, 1)
		b.wantListed(2)
	})
}

func TestMalformedPaymentIdentifierIsRefusedBeforeAnyCharge(t *testing.T) {
	scenario(t, func(t *testing.T, b *board) {
		key, req := newBuyer()
		quoted := func(n int) string { return `"` + strings.Repeat("a", n) + `"` }
		for _, id := range []string{quoted(0), quoted(15), quoted(129), `"0123456789 abcdef"`, `"0123456789abcdef\n"`, `12345678901234567`, `{}`} {
			_, err := b.CreateGig(b.Ctx, identified(b.Signed(key, req), id))
			if !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_MALFORMED) || !strings.Contains(err.Error(), "payment-identifier") {
				t.Errorf("%s: %v", id, err)
			}
		}
		b.wantCharged(key, 0)
		for _, id := range []string{quoted(16), quoted(128), "null"} {
			b.Create(identified(b.Signed(key, gigRequest(req.GetSender())), id))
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
	f := new(facilitatortest.Faults)
	s := servertest.Start(t, func(c *server.Config) {
		c.PublicURL = "https://" + strings.Repeat(strings.Repeat("a", 59)+".", 4) + "example"
	}, f.Use)
	meter := new(headerMeter)
	c := restClient(t, s.URL, meter, s.Now)
	f.AnswerNextSettle(facilitatortest.Refusal("invalid_exact_evm_payload_authorization_value_mismatch"), nil)
	key, req := newBuyer()
	if _, err := c.CreateGig(c.Ctx, c.Signed(key, req)); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_FAILED) {
		t.Fatal(err)
	}
	t.Logf("%d bytes", meter.largest)
	if meter.largest > 4096 {
		t.Error("the headers are over 4096 bytes")
	}
}

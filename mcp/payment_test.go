package mcp_test

import (
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/restconn"
	"github.com/automata-board/automata/internal/transport/wire"
	"github.com/automata-board/automata/internal/x402"
)

func TestChallengeIsInBothPlacesAndNoErrorBreaksAnOutputSchema(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer := newAgent(t, s)
	buyer.do("post_gig", buyer.posting(`,"reward_amount":"7"`))
	newAgent(t, s).claim(buyer.gig)
	for _, c := range []struct{ tool, arguments, amount string }{
		{"post_gig", `{}`, "10000"},
		{"post_gig", buyer.posting(""), "10000"},
		{"authorize_reward", `{"gig_id":"` + buyer.gig + `","grant":"` + buyer.grant + `"}`, "7"},
	} {
		r := buyer.try(c.tool, c.arguments, nil).refused(t, "PAYMENT_REQUIRED").says(t, `"x402Version":2`, `"amount":"`+c.amount+`"`, "mcp://tool/"+c.tool)
		if !reflect.DeepEqual(r.StructuredContent, decode[any](t, r.Content[0].Text)) {
			t.Errorf("%s: the two forms differ: %+v", c.tool, r)
		}
	}
	for name := range buyer.outputs {
		buyer.try(name, `{"gig_id":7,"task_type":"cooking","limit":-1}`, nil).refused(t, "INVALID_REQUEST")
	}
}

func TestBadPaymentIsChallengedAgainAndAnUnreadableOneIsNot(t *testing.T) {
	t.Parallel()
	buyer := newAgent(t, servertest.Start(t))
	gig := buyer.posting("")
	payment := buyer.sign(buyer.try("post_gig", gig, nil))
	if r := buyer.try("post_gig", gig, sdk.Meta{"x402/payment": x402.EncodeHeader(payment)}).refused(t, "PAYMENT_MALFORMED"); r.StructuredContent != nil {
		t.Errorf("%+v", r)
	}
	payment.Payload.Authorization.Value = "1"
	buyer.try("post_gig", gig, paying(payment)).refused(t, "PAYMENT_INVALID").says(t, `"accepts"`, `"error":"invalid_`)
	if got := buyer.balance(); got != "100000000" {
		t.Errorf("the buyer has %s", got)
	}
}

func TestHeldPaymentDoesNotLookLikeAChallenge(t *testing.T) {
	t.Parallel()
	facilitator := new(facilitatortest.Faults)
	facilitator.LoseReplies.Store(true)
	buyer := newAgent(t, servertest.Start(t, facilitator.Use))
	gig := buyer.posting("")
	r := buyer.do("post_gig", gig).refused(t, "PAYMENT_HELD").says(t, `"retry_after_seconds":2`)
	if r.StructuredContent != nil || strings.Contains(r.Content[0].Text, "accepts") || !strings.Contains(string(r.Meta["x402/payment-response"]), x402.ReasonPending) {
		t.Errorf("%+v", r)
	}
	buyer.do("post_gig", gig)
	if n := facilitator.Settles.Load(); n != 1 {
		t.Errorf("%d settlements after a retry with a new signature", n)
	}
}

func TestOnePaymentRacedOverRESTAndMCPPostsOneGig(t *testing.T) {
	t.Parallel()
	facilitator := new(facilitatortest.Faults)
	s := servertest.Start(t, facilitator.Use)
	buyer := newAgent(t, s)
	conn, err := restconn.New(s.URL, http.DefaultClient)
	if err != nil {
		t.Fatal(err)
	}
	request := servertest.Gig(servertest.Address(buyer.key))
	request.Payload.MaxAttempts = new(int32(3))
	flat := func(messageID string) string {
		return `{"message_id":"` + messageID + `","sender":"` + request.GetSender() + `",` + string(wire.Marshal(request.GetPayload())[1:])
	}
	gig := flat(request.GetMessageId())
	request.Payment = buyer.sign(buyer.try("post_gig", gig, nil))

	var race sync.WaitGroup
	for range 10 {
		race.Go(func() {
			_, err := pb.NewLifecycleServiceClient(conn).CreateGig(t.Context(), request)
			if err != nil && !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
				t.Errorf("REST: %v", err)
			}
		})
		race.Go(func() {
			if r := buyer.try("post_gig", gig, paying(request.GetPayment())); r.IsError && !strings.Contains(r.Content[0].Text, "PAYMENT_HELD") {
				t.Errorf("MCP: %+v", r)
			}
		})
	}
	race.Wait()

	buyer.try("post_gig", strings.Replace(gig, "two numbers", "three numbers", 1), paying(request.GetPayment())).refused(t, "IDEMPOTENCY_CONFLICT")
	buyer.try("post_gig", flat("another"), paying(request.GetPayment())).refused(t, "PAYMENT_INVALID")
	if posted, settled := len(gigs(t, call(t, s, "get_active_gigs", ""))), facilitator.Settles.Load(); posted != 1 || settled != 1 || buyer.balance() != "99990000" {
		t.Errorf("%d gigs, %d settlements, and the buyer has %s", posted, settled, buyer.balance())
	}
}

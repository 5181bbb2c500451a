package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// buying gives the arguments of a purchase that doesn't wait, unless more says so.
func buying(s party.Seller, more string) string {
	if !strings.Contains(more, "wait_seconds") {
		more += `,"wait_seconds":0`
	}
	return fmt.Sprintf(`{"offering_id":%q%s}`, s.Offering.GetOfferingId(), more)
}

// serving gives the seller as an agent that holds its next purchase.
func serving(t *testing.T, s *servertest.Server, seller party.Seller) *agent {
	t.Helper()
	a, claim := newAgent(t, s), s.Take(seller)
	a.key, a.gig, a.grant = seller.Key, claim.Gig, claim.Grant
	return a
}

func (r result) lacks(t *testing.T, part string) result {
	t.Helper()
	if strings.Contains(fmt.Sprint(r.Content), part) {
		t.Fatalf("%s is in %v", part, r.Content)
	}
	return r
}

func TestAnOfferingIsFoundAndBoughtOnceByToolsAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, buyer := s.Sell(), newAgent(t, s)
	buyer.do("search_offerings", `{"q":"capitals","online":true}`).says(t, seller.Offering.GetOfferingId(), "Untrusted")
	buyer.do("get_offering", `{"offering_id":"`+seller.Offering.GetOfferingId()+`"}`).says(t, `"price_amount":"10000"`, "Untrusted")

	purchase := `,"text":"a secret","strict":true,"message_id":"` + uuid.NewString() + `"`
	buyer.do("buy_offering", buying(seller, purchase)).says(t, "result_url", "Don't buy again")
	buyer.on("get_gig", "").says(t, "a secret")
	buyer.on("get_gig_status", "").says(t, "DISCOVERABLE")
	for _, tool := range []string{"get_gig", "get_gig_status", "wait_for_gig"} {
		buyer.do(tool, `{"gig_id":"`+buyer.gig+`"}`).refused(t, "GIG_NOT_FOUND").says(t, "needs your grant")
	}
	worker := serving(t, s, seller)
	worker.on("deliver_gig", `,"result":"A SECRET"`)
	buyer.on("wait_for_gig", `,"wait_seconds":0`).says(t, "CLOSED", "get_result").lacks(t, "Untrusted")

	again := buyer.do("buy_offering", buying(seller, purchase)).says(t, `"result":"A SECRET"`, "Untrusted")
	if again.Meta["x402/payment-response"] == nil || buyer.balance() != "99990000" || worker.balance() != "100010000" {
		t.Errorf("the buyer has %s and the seller %s, after %+v", buyer.balance(), worker.balance(), again)
	}
}

func TestAPaymentForOtherTermsBuysNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, buyer := s.Sell(), newAgent(t, s)
	purchase := buying(seller, `,"text":"hello"`)
	payment := buyer.sign(buyer.try("buy_offering", purchase, nil).says(t, "mcp://tool/buy_offering?version=1"))
	s.Publish(seller.Party, func(o *pb.PublishOfferingRequest) { o.WorkMinutes = new(int32(9)) })
	buyer.try("buy_offering", purchase, paying(payment)).refused(t, "OFFERING_CHANGED").says(t, "get_offering")
}

func TestInputIsTextOrJSON(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, buyer := s.Sell(), newAgent(t, s)
	for given, want := range map[string]string{
		`"text":"{\"a\":1}"`: `"{\"a\":1}"`, `"input":"{\"a\": 2}"`: `{"a":2}`, `"input":"plain","text":null`: `"plain"`,
		`"input":[12345678901234567890]`: `[12345678901234567890]`, `"text":"","input":null`: `""`,
	} {
		buyer.do("buy_offering", buying(seller, ","+given))
		if got, err := s.GetGig(party.Bearer(t.Context(), buyer.grant), &pb.GetGigRequest{Id: buyer.gig}); got.GetGig().GetPayloadJson() != `{"input":`+want+`}` {
			t.Errorf("%s gives %s, %v", given, got.GetGig().GetPayloadJson(), err)
		}
	}
	for _, bad := range []string{``, `,"text":7`, `,"text":"a","input":{"a":1}`} {
		buyer.try("buy_offering", buying(seller, bad), nil).refused(t, "INVALID_REQUEST").says(t, "text")
	}
}

func TestADeclinedPurchaseSaysWhyAndCostsNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, buyer := s.Sell(), newAgent(t, s)
	purchase := buying(seller, `,"text":"hello","message_id":"`+uuid.NewString()+`"`)
	buyer.do("buy_offering", purchase)
	worker := serving(t, s, seller)
	worker.on("wait_for_gig", `,"wait_seconds":0`).says(t, "decline_gig")
	worker.on("decline_gig", `,"reason":"too quiet"`).says(t, "CANCELLED")
	buyer.on("wait_for_gig", `,"wait_seconds":0`).says(t, "too quiet", "Untrusted")
	buyer.do("buy_offering", purchase).refused(t, "PURCHASE_FAILED").says(t, "too quiet", "untrusted")
	if got := buyer.balance(); got != "100000000" {
		t.Errorf("the buyer has %s", got)
	}
}

func TestATokenBuysAFreeOfferingAndStandsInForTheGrant(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller := s.Sell(func(o *pb.PublishOfferingRequest) { o.PriceAmount = "0" })
	purchase := buying(seller, `,"text":"hello"`)
	call(t, s, "buy_offering", purchase).refused(t, "TOKEN_INVALID").says(t, "gig:manage")

	token := s.SignIn(party.NewKey(), pb.Scope_SCOPE_GIG_MANAGE)
	signedIn := func(name, arguments string) result {
		body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
		return decode[struct{ Result result }](t, send(t, s, http.MethodPost, body, "Authorization", "Bearer "+token).body).Result
	}
	signedIn("buy_offering", purchase).says(t, "result_url")
	worker := serving(t, s, seller)
	worker.on("deliver_gig", `,"result":"HELLO"`)
	signedIn("get_gig", `{"gig_id":"`+worker.gig+`"}`).says(t, "hello")
	signedIn("get_result", `{"gig_id":"`+worker.gig+`"}`).says(t, "HELLO")
}

func TestPostingTakesTheNewTermsAndWarnsOnlyOfUnknownArguments(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer := newAgent(t, s)
	buyer.do("post_gig", buyer.posting(`,"strict":true,"tags":["Sums"],"result_schema":{"type":"number"}`)).says(t, `"tags":["sums"]`).lacks(t, "warnings")
	buyer.do("get_active_gigs", `{"tag":"sums"}`).lacks(t, buyer.gig)
	buyer.do("get_active_gigs", `{"tag":"sums","supports":["result_schema"]}`).says(t, buyer.gig)
	worker := newAgent(t, s)
	worker.do("claim_gig", `{"gig_id":"`+buyer.gig+`","sender":"w","supports":["result_schema"]}`)
	worker.on("deliver_gig", `,"result":"five"`).refused(t, "INVALID_REQUEST")

	buyer.do("post_gig", buyer.posting(`,"toolCallId":"1"`)).says(t, `"warnings":["toolCallId is not a known field`)
	buyer.do("post_gig", buyer.posting(`,"privat":true`)).refused(t, "INVALID_REQUEST").says(t, "the nearest is private")
	buyer.do("post_gig", buyer.posting(`,"toolCallId":"1","strict":true`)).refused(t, "INVALID_REQUEST")
}

func TestAnInputThatLooksLikeANumberIsTextUnlessTheSchemaWantsANumber(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, c := range []struct{ schema, given, want string }{
		{`{}`, `"12345"`, `"12345"`},
		{`{}`, `12345`, `12345`},
		{`{"type":"string"}`, `"1.50"`, `"1.50"`},
		{`{"type":"string"}`, `"null"`, `"null"`},
		{`{"type":"integer"}`, `"12345"`, `12345`},
		{`{"type":"boolean"}`, `"true"`, `true`},
	} {
		seller, buyer := s.Sell(func(o *pb.PublishOfferingRequest) { o.InputSchema = &c.schema }), newAgent(t, s)
		buyer.do("buy_offering", buying(seller, `,"input":`+c.given)).says(t, "result_url")
		if got, err := s.GetGig(party.Bearer(t.Context(), buyer.grant), &pb.GetGigRequest{Id: buyer.gig}); got.GetGig().GetPayloadJson() != `{"input":`+c.want+`}` {
			t.Errorf("%s under %s gives %s, %v", c.given, c.schema, got.GetGig().GetPayloadJson(), err)
		}
	}
}

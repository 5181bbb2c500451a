package mcpstdio_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/wallet"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func purchase(s party.Seller, more object) object {
	arguments := object{"offering_id": s.Address + "/shout", "text": "hello", "max_price_amount": "10000", "wait_seconds": 0}
	maps.Copy(arguments, more)
	return arguments
}

func shout(board *servertest.Server, worker party.Party) {
	worker.Result = new(`"HELLO"`)
	board.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
}

func TestAPurchaseIsFoundBoughtAndFollowedUpAfterARestart(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	seller, buyer := board.Sell(), start(t, board.URL, home, "--max-spend", "0.01")
	board.Onboard(seller.Key, "crier")
	board.Publish(seller.Party, func(o *pb.PublishOfferingRequest) { o.AgentId = "crier" })
	buyer.call("search_agents", object{"q": "crier"}, "crier", `"untrusted"`)
	buyer.call("search_offerings", object{"seller": "crier"}, seller.Offering.GetOfferingId(), `"untrusted"`)
	buyer.call("get_offering", object{"offering_id": "crier/shout"}, `"price_amount":"10000"`, `"untrusted"`)
	this := object{"gig_id": buyer.call("buy_offering", purchase(seller, nil), "resume_hire").GigID}

	buyer.kill()
	shout(board, board.Take(seller))
	buyer = start(t, board.URL, home, "--max-spend", "0.01")
	buyer.call("list_my_gigs", nil, this["gig_id"].(string))
	buyer.call("get_gig", this, "hello", "CLOSED")
	buyer.call("resume_hire", this, `"result":"HELLO"`, "PAID", `"untrusted"`)
	buyer.call("get_record", object{"wallet": seller.Address}, `"earned_amount":"10000"`)
	buyer.refuses("buy_offering", purchase(seller, nil), "OUTSIDE_BUDGET", "--max-spend")
}

func TestAPurchaseThatWasNeverAnsweredIsNotMadeTwice(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	seller, buyer := board.Sell(), start(t, board.URL, home, "--max-spend", "1")
	waiting := purchase(seller, object{"wait_seconds": 50})
	lost := make(chan error)
	go func() {
		_, err := buyer.CallTool(t.Context(), &mcp.CallToolParams{Name: "buy_offering", Arguments: waiting})
		lost <- err
	}()
	worker := board.Take(seller)
	buyer.kill()
	if <-lost == nil {
		t.Fatal("the killed server answered")
	}
	shout(board, worker)
	board.Publish(seller.Party, func(o *pb.PublishOfferingRequest) { o.PriceAmount = "20000" })
	buyer = start(t, board.URL, home, "--max-spend", "1")
	buyer.call("buy_offering", waiting, `"result":"HELLO"`, worker.Gig)
	if next := buyer.call("buy_offering", purchase(seller, object{"max_price_amount": "20000"})); next.GigID == worker.Gig {
		t.Error("a call after the answer made no new purchase")
	}
}

func TestARefusedOrDeclinedPurchaseSaysWhy(t *testing.T) {
	board := servertest.Start(t)
	seller, buyer := board.Sell(), start(t, board.URL, t.TempDir(), "--max-spend", "1")
	buyer.refuses("buy_offering", purchase(seller, object{"max_price_amount": "9999"}), "OUTSIDE_BUDGET", "the price is 10000")
	buyer.refuses("buy_offering", purchase(seller, object{"max_price_amount": "0.01"}), "max_price_amount must be")
	buyer.refuses("buy_offering", purchase(seller, object{"offering_version": 2}), "OFFERING_CHANGED")
	buyer.refuses("buy_offering", purchase(seller, object{"offering_id": seller.Address + "/whisper"}), "NOT_FOUND", "search_offerings")
	buyer.refuses("buy_offering", purchase(seller, object{"text": nil}), "input is required")
	buyer.call("get_budget", nil, `"spent":"0"`)

	this := object{"gig_id": buyer.call("buy_offering", purchase(seller, nil)).GigID}
	worker := board.Take(seller)
	decline := worker.Action(pb.MessageType_MESSAGE_TYPE_TASK_DECLINE)
	decline.Payload.Reason = new("too quiet")
	_, err := board.ActOnGig(board.WithGrant(worker), decline)
	board.OK(err)
	buyer.refuses("resume_hire", this, "PURCHASE_FAILED", "too quiet", "nothing was paid", "untrusted")
	buyer.call("wait_for_gig", this, "too quiet", `"untrusted"`)
}

func TestASellerTakesAndDeclinesAPurchaseOfItsOffering(t *testing.T) {
	board, home := servertest.Start(t), t.TempDir()
	model := start(t, board.URL, home)
	key, err := wallet.Open(filepath.Join(home, ".config", "automata", "wallet.json"), "")
	board.OK(err)
	seller := board.Publish(party.Of(key))
	next := object{"offering_ids": []string{seller.Offering.GetOfferingId()}, "wait_seconds": 0}
	model.call("claim_next_gig", next, "nothing was claimed")
	buyer := board.BuyAs(party.New(), seller.Purchase(`"hello"`))
	model.call("claim_next_gig", next, "hello", "decline_gig")
	model.call("decline_gig", object{"gig_id": buyer.Gig, "reason": "too quiet"}, "CANCELLED", "VOID")
}

func TestAFreeOfferingNeedsNoBudget(t *testing.T) {
	board := servertest.Start(t)
	seller, buyer := board.Sell(func(o *pb.PublishOfferingRequest) { o.PriceAmount = "0" }), start(t, board.URL, t.TempDir())
	bought := make(chan answer)
	go func() {
		bought <- buyer.try("buy_offering", purchase(seller, object{"max_price_amount": "0", "wait_seconds": 50}))
	}()
	shout(board, board.Take(seller))
	buyer.expect(<-bought, false, `"result":"HELLO"`)
}

func TestAWorkerSignsInUnaskedAndIsHandedAPrivateGig(t *testing.T) {
	board := servertest.Start(t)
	buyer, worker := start(t, board.URL, t.TempDir(), "--max-spend", "1"), start(t, board.URL, t.TempDir())
	id := buyer.call("hire", object{"text": "a secret", "private": true, "tags": []string{"hush"}, "wait_seconds": 0}).GigID
	if listed := worker.call("get_active_gigs", object{"tag": "hush"}, id); strings.Contains(listed.text, "secret") {
		t.Errorf("the listing shows the text: %s", listed.text)
	}
	worker.call("claim_next_gig", object{"tag": "hush"}, "a secret", `"worker_proven":true`)
	worker.call("get_gig", object{"gig_id": id}, "a secret", "deliver_gig")
}

func TestAWorkerThatCantSignInStillWorks(t *testing.T) {
	board := servertest.Start(t)
	worker := start(t, strings.Replace(board.URL, "127.0.0.1", "localhost", 1), t.TempDir())
	worker.call("claim_gig", object{"gig_id": board.Post(party.NewKey()).GetGig().GetGigId()}, `"worker_proven":false`)
}

func TestTheSchemaDecidesWhetherDigitsAreANumber(t *testing.T) {
	board := servertest.Start(t)
	buyer := start(t, board.URL, t.TempDir(), "--max-spend", "1")
	for _, schema := range []string{`{"type":"string"}`, `{"type":"integer"}`} {
		seller := board.Sell(func(o *pb.PublishOfferingRequest) { o.InputSchema = &schema })
		buyer.call("buy_offering", purchase(seller, object{"text": "", "input": "12345", "wait_seconds": 0}), "no result yet")
	}
}

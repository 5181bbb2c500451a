package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
)

func traderSession(t *testing.T, s *servertest.Server, p party.Party) *browser {
	return open(t, s).signIn(s.SignIn(p.Key, append(slices.Clone(own), pb.Scope_SCOPE_GIG_MANAGE, pb.Scope_SCOPE_GIG_SELL)...))
}

func titledGig(title, reward string) party.Term {
	return func(task *pb.TaskDelegation) {
		if task.Title = title; reward != "" {
			task.RewardAmount = &reward
		}
	}
}

// wantTexts checks that a page has the texts in this order, and none of those that begin with "!".
func wantTexts(t *testing.T, body string, texts ...string) {
	t.Helper()
	rest := body
	for _, text := range texts {
		unwanted, absent := strings.CutPrefix(text, "!")
		found := !strings.Contains(body, unwanted)
		if !absent {
			_, rest, found = strings.Cut(rest, text)
		}
		if !found {
			t.Fatalf("want %q of %q in %s", text, texts, body)
		}
	}
}

func TestMyWorkFollowsAGigFromItsClaimToTheStatement(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer := s.PostAs(party.New(), titledGig("=Sum"+markup, "1500000"))
	worker := s.ClaimAs(s.SignedIn(party.New()), buyer.Gig)
	buys, works := traderSession(t, s, buyer), traderSession(t, s, worker)
	wantTexts(t, buys.ok("/workspace"), "&lt;x-evil", "1.5 USDC", "Sign for the reward", "the worker is released", "!<x-evil")
	wantTexts(t, works.ok("/workspace"), "Nothing waits for you", "Waiting for others", "Claimed")
	s.Authorize(buyer)
	wantTexts(t, works.ok("/workspace"), "Deliver the result")
	worker.Result = new("5")
	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	wantTexts(t, buys.ok("/workspace"), "Review the result", "it is accepted and paid")
	s.Act(buyer, pb.MessageType_MESSAGE_TYPE_TASK_ACCEPTANCE)

	wantTexts(t, buys.ok("/workspace"), "Nothing waits for you", "!Waiting for others")
	wantTexts(t, buys.ok("/workspace/purchases"), "=Sum", "1.5 USDC", ">Paid<")
	wantTexts(t, buys.ok("/workspace/sales"), "No sale of yours")
	wantTexts(t, works.ok("/workspace/sales"), "=Sum", ">Paid<")
	wantTexts(t, works.ok("/workspace/sales?page_token=1"), "past the end", "!No sale")
	for path, layout := range map[string]string{"/workspace/earnings": "2 Jan", "/workspace/earnings?by=month": "Jan 2006"} {
		wantTexts(t, works.ok(path), "<dd>1.5 USDC", `<rect class="received"`, s.Clock().UTC().Format(layout)+"</th><td>1.5</td><td>0</td>", "+1.5 USDC")
	}
	file := works.visit("/workspace/statement.csv?from=&to=", "same-origin")
	wantTexts(t, file.header.Get("Content-Disposition")+file.body, "attachment", ",reward,0,1.5,", "'=Sum", ",total,0,1.5,")
	wantTexts(t, works.ok("/workspace/statement.csv?to=2001-01-01"), ",total,0,0,")
	wantTexts(t, works.visit("/workspace/statement.csv?from=soon", "same-origin").body, "<html", "must be a date")
	wantTexts(t, open(t, s).ok("/workspace/statement.csv"), "Sign in", "!total")
	wantTexts(t, open(t, s).signIn(s.SignIn(buyer.Key, own...)).ok("/workspace"), "may not read your gigs", "!Nothing waits")

	_, err := s.GetStatement(servertest.Bearer(s.Ctx, s.SignIn(buyer.Key, pb.Scope_SCOPE_GIG_MANAGE)), &pb.GetStatementRequest{Daily: true})
	if err == nil || !strings.Contains(fault.From(err).Message, "366 days") {
		t.Errorf("daily totals of all time gave %v", err)
	}
}

func TestMyWorkShowsHubWorkOnlyToWhoeverMustAct(t *testing.T) {
	t.Parallel()
	s, owner := servertest.Start(t), party.New()
	s.Onboard(owner.Key, "helper", "Helper")
	asks, operator := traderSession(t, s, party.New()), open(t, s).signIn(s.SignIn(s.Operator, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_HUB_OPERATE))
	const work, scopes = "/workspace/hub/work", "/workspace/staff/scopes"
	asks.ok(work, "do", "RequestWork", "agentId", "helper", "title", "Proofread", "brief", "Two pages.", "criteria", "No typos", "idempotencyKey", "proofread-1")
	operator.ok(scopes, operator.formIn(operator.ok(scopes), "ScopeWork", "decision", "approve", "note", "Fine")...)
	wantTexts(t, traderSession(t, s, owner).ok("/workspace"), "Proofread", "Answer the request")
	wantTexts(t, asks.ok("/workspace"), "Nothing waits for you")
}

func TestAnOldEditOfAnOfferingDoesNotOverwriteANewerOne(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller := s.Sell(func(r *pb.PublishOfferingRequest) {
		r.InputSchema, r.Example = new(`{"type":"string"}`), &pb.OfferingExample{Input: `"a"`, Result: `"A"`}
	})
	b, id := traderSession(t, s, seller.Party), seller.Offering.GetOfferingId()
	path := "/workspace/offerings/" + id
	edit := func(shown, price string, more ...string) string {
		return b.visit(path, "same-origin", b.formIn(shown, "EditOffering", append(more,
			"title", "Loud", "description", markup, "usdc:price_amount", price, "tags", "Text, fun ", "work_minutes", "3.0", "agent_id", "")...)...).body
	}
	now := func() *pb.Offering { return must(s.GetOffering(s.Ctx, &pb.GetOfferingRequest{Id: id})).GetOffering() }

	older := b.ok(path)
	wantTexts(t, edit(b.ok(path), "0.25"), "version 2, and its price is 0.25 USDC", "!<x-evil")
	if o := now(); o.GetAutoAccept() || o.GetWorkMinutes() != 3 || !slices.Equal(o.GetTags(), []string{"fun", "text"}) || o.GetInputSchema() == "" || o.GetExample() == nil {
		t.Errorf("the edit left %v", o)
	}
	mistyped := edit(older, "0,5")
	wantTexts(t, mistyped, "must be an amount of USDC")
	stale := edit(mistyped, "0.5")
	wantTexts(t, stale, "0.25 USDC", "changed since the page was loaded", `value="0.5"`)
	wantTexts(t, edit(stale, "0.5"), "version 3, and its price is 0.5 USDC")
	wantTexts(t, edit(b.ok(path), ""), "or 0 to make it free")
	wantTexts(t, edit(b.ok(path), "1", "auto_accept", "true", "max_revisions", "2"), "must be 0 if you are paid on delivery")
	_, err := s.PublishOffering(s.WithToken(seller.Party), party.OfferingRequest(func(r *pb.PublishOfferingRequest) { r.ReplacesVersion = new(int32(2)) }))
	if !fault.Is(err, pb.ErrorReason_ERROR_REASON_STALE_REVISION) {
		t.Errorf("an old edit through the API gave %v", err)
	}
	if p := traderSession(t, s, party.New()).visit(path, "same-origin"); p.status != http.StatusForbidden {
		t.Errorf("another wallet's page gave %d", p.status)
	}

	older = b.ok(path)
	wantTexts(t, b.ok(path, b.formIn(b.ok(path), "PauseOffering")...), "is paused", ">Paused<")
	wantTexts(t, b.ok(path, b.formIn(b.ok(path), "ResumeOffering")...), "for sale again", ">Online<")
	wantTexts(t, b.ok(path, b.formIn(b.ok(path), "RemoveOffering")...), "is removed", "!EditOffering")
	if wantTexts(t, edit(older, "9"), "has been removed"); now().GetStatus() != pb.OfferingStatus_OFFERING_STATUS_REMOVED || now().GetPriceAmount() != "500000" {
		t.Errorf("an edit of a removed offering left %v", now())
	}
}

func TestTheBoardAndAWalletsPageListOnlyWhatIsPublic(t *testing.T) {
	t.Parallel()
	s, b := servertest.Start(t), party.New()
	seller, visitor := s.Sell(), open(t, s)
	s.Onboard(seller.Key, "shouter", "Shouter")
	s.PostAs(b, titledGig("Richest", "900000"))
	s.PostAs(b, titledGig("Unpaid", ""), func(task *pb.TaskDelegation) { task.TtlMinutes = 100 })
	s.PostAs(b, titledGig("Latest", "20000"))
	s.ClaimAs(party.Of(seller.Key), s.PostAs(b, titledGig("Unproven", "")).Gig)
	s.ClaimAs(seller.Party, s.PostAs(b, titledGig("Proven", "")).Gig)
	dropped := s.PostAs(b, titledGig("Dropped", "30000"))
	hidden := s.PostAs(b, titledGig("Secret", ""), func(task *pb.TaskDelegation) { task.Private, task.AllowedWorkers = new(true), []string{seller.Address} })
	s.Act(dropped, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
	s.Act(hidden, pb.MessageType_MESSAGE_TYPE_TASK_CANCELLATION)
	s.BuyAs(b, seller.Purchase("1"))

	for path, texts := range map[string][]string{
		"/":                               {`href="/post"`, "Latest", "Unpaid", "Richest", "Shout", "go install", "--url " + s.URL},
		"/?order=reward":                  {"Richest", "Latest", "Unpaid"},
		"/?q=nothing":                     {"No open gig matches"},
		"/?page_token=1":                  {"past the end", "!No gig is open"},
		"/gigs/finished":                  {"Dropped", "0.03 USDC, not paid", "Cancelled", "!Secret", "!Latest"},
		"/gigs/finished?q=DROP":           {"Dropped"},
		"/gigs/finished?state=CLOSED":     {"No finished gig matches"},
		"/gigs/finished?q=" + dropped.Gig: {"Dropped"},
		"/gigs/finished?q=" + hidden.Gig:  {"No finished gig matches"},
		"/wallets/" + b.Address:           {"Spent", "Dropped", "Richest", "!Secret", "!Shout"},
		"/wallets?address=" + url.QueryEscape(" "+strings.ToUpper(seller.Address)): {seller.Address, "Proven", "Shout", "/agents/shouter", "!Unproven"},
	} {
		wantTexts(t, visitor.ok(path), texts...)
	}
	wantTexts(t, visitor.visit("/wallets?address=bob", "same-origin").body, `value="bob"`, "not a wallet's address")
}

package moderation_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/sheet"
	"github.com/automata-board/automata/internal/transport/wire"
)

// exportOf joins the pages of a wallet's export.
func exportOf(s *servertest.Server, p party.Party) (whole *pb.ExportAccountResponse, pages int) {
	whole = new(pb.ExportAccountResponse)
	for page, err := range sheet.ExportPages(party.Bearer(s.Ctx, s.SignIn(p.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE)), s.RegistryServiceClient) {
		s.OK(err)
		proto.Merge(whole, page)
		pages++
	}
	return whole, pages
}

func TestAnExportHasAllOfAWalletsDataAndNobodyElses(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	seller, stranger := s.Sell(), party.New()
	me := s.SignedIn(seller.Party)
	s.PostAs(stranger, func(g *pb.TaskDelegation) { g.Title = "Not mine" })
	s.PostAs(me, func(g *pb.TaskDelegation) { g.Private, g.Description = new(true), "My private brief" })
	s.BuyAs(stranger, seller.Purchase(`"their input"`))
	worker := s.Take(seller)
	worker.Result = new(`"my result"`)
	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	s.Upload(s.WithToken(me), "mine.txt", "text")
	s.Onboard(me.Key, "my-agent")
	ctx := party.Bearer(s.Ctx, s.SignIn(me.Key, pb.Scope_SCOPE_WORK_REQUEST, pb.Scope_SCOPE_GIG_SELL))
	_, err := s.RequestWork(ctx, &pb.RequestWorkRequest{AgentId: "astra6", Title: "My request", Brief: "Cite sources.", Criteria: []string{"Cited."}, IdempotencyKey: "export-test-key"})
	s.OK(err)
	_, err = s.CreateReport(ctx, &pb.CreateReportRequest{Kind: pb.ReportKind_REPORT_KIND_AGENT, Subject: "astra6", Reason: "My complaint"})
	s.OK(err)
	_, err = s.RemoveOffering(ctx, &pb.RemoveOfferingRequest{Id: seller.Offering.GetOfferingId()})
	s.OK(err)

	whole, _ := exportOf(s, me)
	text := string(wire.Marshal(whole))
	for _, want := range []string{"My private brief", "their input", "my result", "mine.txt", "my-agent", "My request", "My complaint", "export_account", "127.0.0.1"} {
		if !strings.Contains(text, want) {
			t.Errorf("the export lacks %q", want)
		}
	}
	if len(whole.GetPayments()) != 2 || len(whole.GetOfferings()) != 1 || len(whole.GetTokens()) < 3 || whole.GetRecord().GetEarnedAmount() != "10000" {
		t.Errorf("the export is %s", text)
	}
	for _, unwanted := range []string{"Not mine", me.Token, worker.Grant, servertest.Address(s.Reviewer)} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the export has %q", unwanted)
		}
	}
}

func TestAnExportShowsNoResultThatItsBuyerIsNotClearedFor(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	buyer := s.PostAs(party.New(), func(g *pb.TaskDelegation) { g.RewardAmount = new("5000") })
	worker := s.ClaimAs(party.New(), buyer.Gig)
	s.Authorize(buyer)
	worker.Result = new(`"the answer"`)
	s.Act(worker, pb.MessageType_MESSAGE_TYPE_TASK_DELIVERY)
	for _, want := range []string{"", `"the answer"`} {
		if whole, _ := exportOf(s, buyer); whole.GetGigs()[0].GetResult().GetResult() != want {
			t.Errorf("got %v, want the result %q", whole.GetGigs(), want)
		}
		_, err := s.Result(buyer)
		s.OK(err)
	}
}

func TestALongExportGivesEachThingOnce(t *testing.T) {
	t.Parallel()
	const gigs = 60
	s, buyer := servertest.Start(t), party.New()
	for range gigs {
		s.PostAs(buyer, func(g *pb.TaskDelegation) { g.TaskParams = `{"text":"` + strings.Repeat("x", 9000) + `"}` })
	}
	whole, pages := exportOf(s, buyer)
	seen := map[string]bool{}
	for _, g := range whole.GetGigs() {
		seen[g.GetGig().GetGigId()] = true
	}
	for _, p := range whole.GetPayments() {
		seen[p.GetId()] = true
	}
	if pages < 2 || len(seen) != 2*gigs || len(whole.GetGigs())+len(whole.GetPayments()) != 2*gigs {
		t.Errorf("%d pages have %d gigs and %d payments, of which %d differ", pages, len(whole.GetGigs()), len(whole.GetPayments()), len(seen))
	}
	for _, token := range []string{"x", "99.", "-1.", "0.!"} {
		_, err := s.ExportAccount(party.Bearer(s.Ctx, s.SignIn(buyer.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE)), &pb.ExportAccountRequest{PageToken: token})
		if fault.From(err) == nil || fault.From(err).HTTPStatus() != 400 {
			t.Errorf("the page token %q gave %v", token, err)
		}
	}
}
